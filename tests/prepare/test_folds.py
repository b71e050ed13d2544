"""Folds, against plain loops over the rows."""

import numpy as np
import pytest

from samples import claims, prepared, write_csv
from wauc.data.dataset import SPLITS
from wauc.data.splitting.folds import TEST, identical_rows, inseparable, stratified_folds
from wauc.errors import InputError

ROWS = claims(1000)


def folded(tmp_path, rows, folds=5, **settings):
    settings |= {"path": str(write_csv(tmp_path / "a.csv", rows)), "label": "fraud"}
    return prepared(tmp_path / "study", settings, folds=folds)


def parts_of(data, name="rows"):
    return [*(data.validation(name, fold) for fold in range(data.folds)), data.array("test", name)]


def test_every_row_is_held_out_once_and_each_class_is_shared_evenly(tmp_path):
    data = folded(tmp_path, ROWS)
    assert sorted(np.concatenate(parts_of(data))) == list(range(1000))
    assert [len(part) for part in parts_of(data)] == pytest.approx([170] * 5 + [150], abs=2)
    assert np.ptp([part.mean() for part in parts_of(data, "y")]) < 0.01
    assert list(np.concatenate(parts_of(data)[:-1])) == list(data.array("val", "rows"))
    for fold in range(5):
        others = [part for at, part in enumerate(parts_of(data)[:-1]) if at != fold]
        assert sorted(data.training("rows", fold)) == sorted(np.concatenate(others))


def test_identical_rows_and_groups_stay_together(tmp_path):
    # Rows 1000 and on repeat the first 100, under other clients.
    clients = [f"c{row // 4}" for row in range(1100)]
    rows = [[*row, client] for row, client in zip([*ROWS, *ROWS[1:101]], ["client", *clients], strict=True)]
    data = folded(tmp_path, rows, group="client")
    for key in (lambda row: row % 1000, lambda row: row // 4):
        keys = [set(key(part)) for part in parts_of(data)]
        assert sum(map(len, keys)) == len(set.union(*keys))
    assert np.ptp([part.mean() for part in parts_of(data, "y")]) < 0.05
    assert data.warnings == []


def test_a_common_value_is_spread_and_chained_groups_stay_apart():
    rows = np.append(np.zeros(300), np.arange(700) // 2 + 1.0)[:, None]
    folds = stratified_folds(inseparable(identical_rows(rows.T)), np.arange(1000) % 10 == 0, 5, 0.15, 0)
    assert set(folds[:300]) == {TEST, 0, 1, 2, 3, 4}
    assert list(folds[300::2]) == list(folds[301::2])
    chained = (np.arange(700) + 1) // 2
    assert list(inseparable(identical_rows(rows[300:].T), chained)) == list(chained)


def test_folds_run_forward_in_time(tmp_path):
    rows = [ROWS[0], *ROWS[:0:-1]]
    data, days = folded(tmp_path, rows, time="filed"), np.array([row[3] for row in rows[1:]])
    assert data.folds == 5
    for fold in range(5):
        assert max(days[data.training("rows", fold)]) < min(days[data.validation("rows", fold)])
    assert max(days[data.array("val", "rows")]) < min(days[data.array("test", "rows")])


def test_too_few_groups_give_fewer_folds_or_a_clear_stop(tmp_path):
    def with_groups(count):
        sites = [f"s{row % count}" for row in range(1000)]
        return [[*row, site] for row, site in zip(ROWS, ["site", *sites], strict=True)]

    with pytest.raises(InputError, match="Bring more rows or groups"):
        folded(tmp_path, with_groups(2), group="site")
    assert folded(tmp_path, with_groups(4), group="site").folds == 3


@pytest.mark.parametrize("folds", [1, 5])
def test_no_held_out_rand_row_has_a_twin_in_training(folds, tmp_path):
    data = prepared(tmp_path, {}, "randhie", folds=folds)
    for fold in range(folds):
        trained, held, test = (
            {row.tobytes() for row in rows}
            for rows in (data.training("x", fold), data.validation("x", fold), data.array("test", "x"))
        )
        assert not trained & (held | test)
    assert [data.array(split, "y").mean() for split in SPLITS[1:]] == pytest.approx(
        [data.everything("y").mean()] * 2, abs=0.002
    )
