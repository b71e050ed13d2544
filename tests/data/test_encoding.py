"""The features that each style of encoding makes, and derived columns."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from wauc.data.columns import Category, Date, Number
from wauc.data.derived import fit_derived
from wauc.data.encoding import Encoding
from wauc.data.schema import Schema
from wauc.data.typed import join_columns

STYLES = ["one-hot", "splines", "native", "native-or-rates", "rates"]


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
    positives = labels.sum()
    aucs = (rankdata(features, axis=0)[labels == 1].mean(axis=0) - (positives + 1) / 2) / (len(labels) - positives)
    assert np.abs(aucs - 0.5).max() < 0.06


def test_rates_are_shrunk_log_odds():
    schema, rows, labels = typed_rows(2000, 0)
    encoding, _ = Schema(schema.columns[3:]).fit_encoding("rates", join_columns([rows[:, 3]]), labels)
    of_category = labels[rows[:, 3] == rows[0, 3]]
    overall = labels.mean()
    rate = (of_category.sum() + 5 * overall) / (len(of_category) + 5)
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
