import json

import numpy as np
import pytest

from samples import claims, costs_of, open_study, prepared, write_csv
from wauc.data.dataset import SPLITS, Dataset
from wauc.errors import InputError

ROWS = claims(600)


def prepare_rows(tmp_path, rows, costs="0.9", **settings):
    settings |= {"path": str(write_csv(tmp_path / "a.csv", rows)), "label": "fraud"}
    data = prepared(tmp_path / "study", settings, costs=costs)
    return data, costs_of(open_study(tmp_path / "study", settings, costs=costs), data)[0]


def plus(name, values):
    return [[*row, value] for row, value in zip(ROWS, [name, *values], strict=True)]


def test_stratified_splits_share_out_every_row_once(tmp_path):
    data, _ = prepare_rows(tmp_path, ROWS)
    assert sorted(np.concatenate([data.array(split, "rows") for split in SPLITS])) == list(range(600))
    assert np.ptp([data.array(split, "y").mean() for split in SPLITS]) < 0.02
    assert [ROWS[1 + row][4] == "yes" for row in data.array("test", "rows")] == list(data.array("test", "y"))
    assert any("age (55 missing)" in note for note in data.notes)


def test_groups_stay_whole_and_are_no_feature(tmp_path):
    data, _ = prepare_rows(tmp_path, plus("client", [f"c{row % 90}" for row in range(600)]), group="client")
    clients = [set(data.array(split, "rows") % 90) for split in SPLITS]
    assert sum(map(len, clients)) == 90
    assert "client" not in json.dumps(data.schema.to_json()["columns"])


def test_time_splits_train_on_the_past(tmp_path):
    rows = [ROWS[0], *ROWS[:0:-1]]
    data, _ = prepare_rows(tmp_path, rows, time="filed")
    train, val, test = ([rows[1 + row][3] for row in data.array(split, "rows")] for split in SPLITS)
    assert max(train) < min(val) <= max(val) < min(test)
    assert len(train) == pytest.approx(420, abs=5)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (plus("ticket", range(1000, 1600)), "'ticket' looks like an id"),
        (plus("code", [f"k{row}" for row in range(600)]), "'code' looks like an id"),
        (ROWS[:100], "too few positives"),
    ],
)
def test_what_spoils_a_result_is_warned_of(rows, warning, tmp_path):
    assert any(warning in given for given in prepare_rows(tmp_path, rows)[0].warnings)


def test_sound_data_gets_no_warning(tmp_path):
    assert prepare_rows(tmp_path, claims(2000))[0].warnings == []


def test_amounts_known_only_afterwards_are_no_feature(tmp_path):
    known, costs = prepare_rows(tmp_path, ROWS, "miss=0.5*Amount, alarm=10")
    amounts = np.array([float(ROWS[1 + row][0]) for row in known.array("train", "rows")])
    assert np.median(costs.values) == pytest.approx(np.median(amounts / (amounts + 20)), abs=1e-3)
    assert "amount" in json.dumps(known.schema.to_json()["columns"])
    assert "amount" not in json.dumps(
        prepare_rows(tmp_path, ROWS, "miss=amount,alarm=10,known=no")[0].schema.to_json()["columns"]
    )
    blanks = sum(row[ROWS[0].index("age")] == "" for row in ROWS)
    assert f"age: {blanks} rows with a blank amount" in prepare_rows(tmp_path, ROWS, "miss=age,alarm=10")[1].describe()


def test_a_later_format_is_refused(tmp_path):
    data, _ = prepare_rows(tmp_path, ROWS)
    (data.folder / "meta.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="Upgrade wauc"):
        Dataset.open(data.folder)


def test_users_files_are_never_replaced_by_prepared_data(tmp_path):
    (tmp_path / "study/data/mine").mkdir(parents=True)
    (tmp_path / "study/data/mine/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds files of yours"):
        prepare_rows(tmp_path, ROWS)
    assert (tmp_path / "study/data/mine/notes.txt").exists()
