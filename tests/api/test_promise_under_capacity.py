"""Weighted rows and parts of days, from `compare` to `predict` and `monitor`, on synthetic logs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wauc
from comparing import winner

QUICK = {"methods": ["logistic"], "trials": 1, "folds": 2}
COSTS = "miss=100,alarm=10"
THREE_ACTIONS = {"0": {"ok": 0, "review": 4, "stop": 30}, "1": {"ok": 100, "review": 30, "stop": 0}}


def log(seed, first, days, size=200, offset=-3.2):
    random = np.random.default_rng(seed)
    x, day = random.normal(size=days * size), first + np.repeat(np.arange(days), size)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"x": x, "when": when, "y": (random.random(len(x)) < expit(offset + 1.6 * x)) * 1})


def thinned(rows, kept):
    rows = rows.assign(w=np.where(rows.y, 1, 1 / kept))
    return rows[np.random.default_rng(0).random(len(rows)) < 1 / rows.w]


def test_thinned_negatives_are_charged_for_the_capacity_that_they_take():
    given, later = thinned(log(0, 0, 100, 1000, -6), 0.04), log(1, 100, 200, 1000, -6)
    sample = thinned(later, 0.04)
    report = wauc.compare(given, "y", COSTS, time="when", weight="w", capacity="4 per day", test=sample, **QUICK)
    flagged = report.model.predict(later).decision == 1
    assert winner(report).precision == pytest.approx(later.y[flagged].mean(), abs=0.07)
    assert winner(report).flagged == pytest.approx(flagged.mean(), rel=0.2)

    found = wauc.monitor(report.model, sample.assign(decision=report.model.predict(sample).decision))
    assert found.precision == pytest.approx(later.y[flagged].mean(), abs=0.07)
    assert not any("drift" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    ("made_by", "costs", "capacity"),
    [("file", COSTS, "2 per day"), ("groups", THREE_ACTIONS, "review=3/day, stop=2/day")],
)
def test_a_part_of_each_day_gets_that_part_of_its_quota(made_by, costs, capacity):
    rows, options = log(0, 0, 100), {"capacity": capacity} | QUICK
    if made_by == "groups":
        rows = rows.assign(customer=np.random.default_rng(1).integers(3000, size=len(rows)))
        report = wauc.compare(rows, "y", costs, time="when", group="customer", **options)
    else:
        report = wauc.compare(rows[rows.index % 5 > 0], "y", costs, test=rows[::5], **options)
    row, delivered = winner(report), wauc.monitor(report.model, log(1, 100, 100))
    assert row.flagged == pytest.approx(delivered.flagged, rel=0.1)
    assert row.deployed_saved_low < delivered.share_saved.value < row.deployed_saved_high


def counted(rows):
    return rows.groupby(list(rows)).size().rename("n").reset_index()


def test_a_table_of_counts_gives_the_figures_and_intervals_of_its_rows():
    given, later = (log(seed, 0, 100)[["x", "y"]].round(1) for seed in (0, 1))
    options = {"weight": "n", "capacity": "3%", "segment": "x", "refit": False} | QUICK
    report = wauc.compare(counted(given), "y", COSTS, test=counted(later), **options)
    of_rows, of_counts, row = (
        wauc.monitor(report.model, later),
        wauc.monitor(report.model, counted(later)),
        winner(report),
    )
    assert of_counts.flagged == row.flagged == pytest.approx(0.03)
    assert of_counts.saved.value == pytest.approx(of_rows.saved.value, rel=0.05)
    widths = [of_counts.saved.high - of_counts.saved.low, row.deployed_gain_high - row.deployed_gain_low]
    assert widths == pytest.approx([of_rows.saved.high - of_rows.saved.low] * 2, rel=0.15)


def test_a_split_table_of_counts_promises_what_its_rows_do():
    rows = log(0, 0, 100).assign(day=np.arange(20_000) // 200)[["x", "day", "y"]].round()
    options = {"capacity": "8 per day"} | QUICK
    report = wauc.compare(counted(rows), "y", COSTS, weight="n", **options)
    of_counts, of_rows = winner(report), winner(wauc.compare(rows, "y", COSTS, **options))
    assert of_counts.flagged == pytest.approx(0.04, rel=0.05)
    assert of_counts.deployed_gain_low < wauc.monitor(report.model, rows).saved.value < of_counts.deployed_gain_high
    widths = [row.deployed_gain_high - row.deployed_gain_low for row in (of_counts, of_rows)]
    assert widths[0] == pytest.approx(widths[1], rel=0.25)


def test_whole_weights_of_a_sample_are_not_taken_for_observations():
    rows = log(0, 0, 20)[["x", "y"]].assign(n=np.arange(4000) % 3 + 50)
    model = wauc.compare(rows, "y", COSTS, weight="n", **QUICK).model
    later = log(1, 20, 20)[["x", "y"]].assign(n=rows.n)
    weighted, plain = (wauc.monitor(model, given).saved for given in (later, later.drop(columns="n")))
    assert weighted.high - weighted.low == pytest.approx(plain.high - plain.low, rel=0.05)
