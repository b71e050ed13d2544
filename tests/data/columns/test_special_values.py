"""Codes such as -9, and spikes such as 0, get their own band and their own features."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import wauc
from wauc.data.columns import Number
from wauc.data.columns.special_values import find_codes
from wauc.data.encoding import Encoding
from wauc.data.splitting.folds import FoldRows
from wauc.data.typed import join_columns

ROWS = 3000
AMOUNTS = {
    "months": lambda random: random.integers(0, 90, ROWS),
    "debt": lambda random: random.lognormal(7, 1, ROWS).round(),
    "arrears": lambda random: random.integers(0, 6, ROWS),
    "score": lambda random: random.integers(300, 850, ROWS),
    "change": lambda random: random.normal(0, 5, ROWS).round(2),
    "degrees": lambda random: random.normal(8, 6, ROWS).round(),
    "percentile": lambda random: random.integers(0, 100, ROWS),
    "price": lambda random: random.choice([9.99, 19.99, 49.99, 99.99], ROWS),
}


def column_with(name, special, risk=0.8):
    """Values and labels. The risk rises with the amount, and 4% of the rows have each special value."""
    random = np.random.default_rng(0)
    values = AMOUNTS[name](random).astype(float)
    chances = 0.05 + 0.2 * values.argsort().argsort() / ROWS
    for value in special:
        rows = random.random(ROWS) < 0.04
        values[rows] = value
        chances[rows] = risk
    return values, random.random(ROWS) < chances


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        *((name, []) for name in AMOUNTS),
        ("months", [-1]),
        ("months", [-9, 998, 999]),
        ("months", [365243]),
        ("debt", [-9, -8, -7]),
        ("debt", [999, 9999999]),
        ("arrears", [-1, 96, 98]),
        ("score", [0]),
        ("change", [-999.9, -9]),
    ],
)
def test_just_the_codes_are_found(name, codes):
    assert find_codes(*column_with(name, codes), None) == codes


@pytest.mark.parametrize(("name", "value"), [("debt", 999), ("months", 365243), ("score", 0)])
def test_what_may_be_an_amount_keeps_its_place_in_a_monotone_order(name, value):
    assert find_codes(*column_with(name, [value]), None, is_monotone=True) == []


def test_a_code_with_its_neighbours_risk_or_only_in_the_test_rows_is_none():
    assert find_codes(*column_with("months", [-9], risk=0.06), None) == []
    values, labels = column_with("months", [-9])
    column, _ = Number("months").fit(values, labels, FoldRows([], [], test=values == -9))
    assert column.codes == []


@pytest.mark.parametrize("name", ["months", "debt", "change"])
def test_a_spike_at_zero_has_a_band_in_the_order(name):
    values, labels = column_with(name, [0])
    (bands,) = Number(name).steps(0, values, labels, "bands", 1)
    band_of_row = bands(values).sum(axis=1)
    assert set(values[np.isin(band_of_row, band_of_row[values == 0])]) == {0}


@pytest.mark.parametrize("style", ["one-hot", "splines"])
def test_a_linear_model_can_give_a_code_its_own_risk(style):
    values, labels = column_with("months", [-1])
    steps = Number("months", codes=[-1]).steps(0, values, labels, style, 1)
    reloaded = Encoding.from_json(Encoding(steps).to_json())
    features = np.column_stack([reloaded(join_columns([values])), np.ones(ROWS)])
    slopes, *_ = np.linalg.lstsq(features, values == -1)
    assert features @ slopes == pytest.approx(np.where(values == -1, 1, 0), abs=1e-4)


@pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")
def test_a_monotone_scorecard_shows_its_codes_and_scores_by_them(tmp_path):
    values, labels = column_with("months", [-9, 999])
    rows = pd.DataFrame({"months": values, "bad": labels})
    report = wauc.compare(rows, "bad", "miss=4,alarm=1", methods="scorecard", folds=2, monotone="months=+")
    assert "the codes of months (-9, 999) stand outside that order" in report.verdict
    report.model.save(tmp_path)
    chances = wauc.load_model(tmp_path).predict(pd.DataFrame({"months": [-9, 999, *range(90)]})).chance
    assert chances[:2].tolist() == pytest.approx([0.8, 0.8], abs=0.12)
    assert chances[2] < 0.12
    assert chances[2:].is_monotonic_increasing

    points = report.details["scorecard"].set_index("band").points
    of_codes = points[""] + points[["code -9", "code 999"]].to_numpy()
    assert of_codes == pytest.approx(20 / np.log(2) * logit(chances[:2].to_numpy()), abs=0.05)
