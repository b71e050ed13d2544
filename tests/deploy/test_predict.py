"""What `predict` gives, on synthetic claims."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wauc
from deployed import compare_without_details, trained_model
from fraud_team import GIVEN, QUICK, TEST, claims
from wauc.costs import cost_set
from wauc.errors import InputWarning
from wauc.report.plots import winner as detail_figures


@pytest.mark.slow
def test_the_chance_is_calibrated_and_is_what_the_rule_and_the_plot_use(comparisons):
    # One epoch holds all 400 trees, which are far too sure of themselves.
    options = {"methods": "gbdt", "trials": 1, "folds": 2, "epochs": 1, "refit": False, "test": TEST}
    model, fresh = trained_model(GIVEN, "fraud", "0.8", **options), claims(20_000, 5)
    scored = model.predict(fresh)
    low = scored.score < 0.01
    assert scored.score[low].mean() < fresh.fraud[low].mean() / 5
    assert scored.chance[low].mean() == pytest.approx(fresh.fraud[low].mean(), rel=0.3)
    assert list(scored.decision) == list(scored.chance > 0.2)

    (axes,) = detail_figures._calibration(comparisons[0], comparisons[0].winner).axes
    plotted, chances = axes.containers[0].lines[0].get_xdata(), np.sort(model.predict(TEST).chance)
    # The first point is the mean chance of the lowest rows.
    assert np.abs(np.cumsum(chances) / np.arange(1, 3001) - plotted[0]).min() < 1e-7


@pytest.mark.parametrize("method", ["gbdt", "catboost", "forest", "logistic"])
@pytest.mark.slow
def test_a_blank_where_training_had_none_is_a_typical_value(method):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"Age": random.integers(18, 80, 1001), "Plan": random.choice(list("aaab"), 1001)})
    frame["y"] = random.random(1001) < expit((26 - frame.Age) / 3 + 2 * (frame.Plan == "b"))
    model = trained_model(frame, "y", **QUICK | {"methods": method})
    with pytest.warns(InputWarning, match="Age: 2 rows with a blank where training had none.*Plan: 1 row with a blank"):
        blank = model.predict(pd.DataFrame({"Age": [None, None], "Plan": ["a", None]})).score
    typical, youngest = model.predict(pd.DataFrame({"Age": [frame.Age.median(), 18], "Plan": "a"})).score
    assert list(blank) == pytest.approx([typical] * 2)
    assert typical < 0.1 < 0.5 < youngest


@pytest.mark.parametrize(
    ("costs", "mean"),
    [(cost_set("beta(8,2)"), 0.8), (cost_set("miss=90,alarm=10", size=5), 0.9), (np.array([0.6, 0.7, 0.95]), 0.75)],
)
def test_a_cost_set_or_an_array_is_one_comparison_and_decides_at_its_mean(costs, mean, tmp_path):
    given = GIVEN[["Risk", "Branch", "fraud"]][:1000]
    report = compare_without_details(given, "fraud", costs, **QUICK)
    assert (len(report.results), len(report.models)) == (1, 1)
    report.model.save(tmp_path / "model")
    model = wauc.load_model(tmp_path / "model", costs=costs)
    for scored in (model.predict(TEST), model.predict(TEST, costs)):
        assert scored.chance[scored.decision == 1].min() == pytest.approx(1 - mean, abs=0.005)
    assert len(compare_without_details(given, "fraud", [costs, "0.5"], **QUICK).models) == 2
