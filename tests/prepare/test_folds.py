"""Folds and encodings, against plain loops over the rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from samples import claims, prepared, write_csv
from wauc.data.columns import Category, Date, Number
from wauc.data.dataset import SPLITS
from wauc.data.derived import fit_derived
from wauc.data.encoding import Encoding
from wauc.data.schema import Schema
from wauc.data.splitting.folds import TEST, inseparable, stratified_folds, twins
from wauc.data.typed import join_columns
from wauc.errors import InputError

ROWS = claims(1000)
STYLES = ["one-hot", "splines", "native", "native-or-rates", "rates"]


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
    folds = stratified_folds(inseparable(twins(rows.T)), np.arange(1000) % 10 == 0, 5, 0.15, 0)
    assert set(folds[:300]) == {TEST, 0, 1, 2, 3, 4}
    assert list(folds[300::2]) == list(folds[301::2])
    chained = (np.arange(700) + 1) // 2
    assert list(inseparable(twins(rows[300:].T), chained)) == list(chained)


def test_folds_run_forward_in_time(tmp_path):
    rows = [ROWS[0], *ROWS[:0:-1]]
    data, days = folded(tmp_path, rows, time="filed"), np.array([row[3] for row in rows[1:]])
    assert data.folds == 5
    for fold in range(5):
        assert max(days[data.training("rows", fold)]) < min(days[data.validation("rows", fold)])
    assert max(days[data.array("val", "rows")]) < min(days[data.array("test", "rows")])


def test_too_few_groups_give_fewer_folds_or_a_clear_stop(tmp_path):
    def with_groups(count):
        return [
            [*row, name] for row, name in zip(ROWS, ["site", *(f"s{it % count}" for it in range(1000))], strict=True)
        ]

    with pytest.raises(InputError, match="Bring more rows or groups"):
        folded(tmp_path, with_groups(2), group="site")
    assert folded(tmp_path, with_groups(4), group="site").folds == 3


@pytest.mark.parametrize("folds", [1, 5])
def test_no_held_out_rand_row_has_a_twin_in_training(folds, tmp_path):
    data = prepared(tmp_path, {}, "randhie", folds=folds)
    for fold in range(folds):
        trained, held, test = (
            {row.tobytes() for row in it}
            for it in (data.training("x", fold), data.validation("x", fold), data.array("test", "x"))
        )
        assert not trained & (held | test)
    assert [data.array(split, "y").mean() for split in SPLITS[1:]] == pytest.approx(
        [data.everything("y").mean()] * 2, abs=0.002
    )


def typed_rows(count, seed):
    random = np.random.default_rng(seed)
    amounts = np.where(random.random(count) < 0.1, np.nan, random.lognormal(0, 2, count))
    columns = [
        amounts,
        random.uniform(19_000, 20_000, count),
        random.integers(3, size=count),
        random.integers(800, size=count),
    ]
    kinds = [Number("amount"), Date("day"), *(Category(name, list(map(str, range(800)))) for name in "ab")]
    return Schema(kinds), np.column_stack(columns), (random.random(count) < 0.3).astype(np.int8)


@pytest.mark.parametrize("style", STYLES)
def test_a_stored_encoding_gives_each_row_the_same_features_alone(style):
    schema, rows, labels = typed_rows(2000, 0)
    encoding, features = schema.fit_encoding(style, join_columns(rows.T), labels, derive=True)
    stored = Encoding.from_json(json.loads(json.dumps(encoding.to_json(), allow_nan=False)))
    rows = join_columns(np.vstack([typed_rows(30, 1)[1], [np.nan] * 4, [1e300, -1e6, 700, 799]]).T)
    np.testing.assert_array_equal(np.vstack([stored(rows[[at]]) for at in range(len(rows))]), encoding(rows))
    assert features.shape == (2000, stored.width)
    assert not np.isinf(encoding(rows)).any()
    assert np.isnan(encoding(rows)).any() == (style not in ("one-hot", "splines"))
    assert len(encoding.categorical) == {"native": 2, "native-or-rates": 1}.get(style, 0)


@pytest.mark.parametrize("style", STYLES)
def test_no_training_feature_gives_away_a_label_of_pure_noise(style):
    schema, rows, labels = typed_rows(2000, 0)
    features = np.nan_to_num(schema.fit_encoding(style, join_columns(rows.T), labels)[1])
    assert max(abs(roc_auc_score(labels, it) - 0.5) for it in features.T) < 0.06


def test_rates_are_shrunk_log_odds():
    schema, rows, labels = typed_rows(2000, 0)
    encoding, _ = Schema(schema.columns[3:]).fit_encoding("rates", join_columns([rows[:, 3]]), labels)
    own, overall = labels[rows[:, 3] == rows[0, 3]], labels.mean()
    rate = (own.sum() + 5 * overall) / (len(own) + 5)
    expected = np.log(rate / (1 - rate) * (1 - overall) / overall)
    assert encoding(join_columns([np.array([rows[0, 3], np.nan])]))[:, 0] == pytest.approx([expected, 0], abs=1e-6)


def test_a_price_out_of_line_for_its_product_becomes_a_column():
    random = np.random.default_rng(0)
    product, quantity = random.integers(50, size=3000), random.lognormal(3, 1.5, 3000)
    value = quantity * random.lognormal(0, 1, 50)[product] * random.lognormal(0, 0.2, 3000)
    columns = [Category("product", list(map(str, range(50)))), *map(Number, ("quantity", "value", "noise"))]
    rows = [product + 0.0, quantity, value, random.random(3000)]
    ratio, deviation, *_ = fit_derived(columns, rows)
    price = pd.Series(np.log(quantity / value))
    np.testing.assert_allclose(ratio(rows), price, atol=1e-12)
    np.testing.assert_allclose(deviation(rows), price - price.groupby(product).transform("median"), atol=1e-12)
    assert np.isnan(deviation(np.array([[np.nan, 1, 1, 1]]).T))
