"""`wauc.compare` and its model, on synthetic claims."""

import sys

import numpy as np
import pandas as pd
import pytest

import wauc
from comparing import CLAIMS, held_out, winner
from deployed import compare_without_details
from samples import SMALL_TREES
from studies import run
from wauc.errors import InputError


def lost(rows, flagged, miss, alarm):
    return np.where(rows.fraud == "yes", miss * ~flagged, alarm * flagged).sum()


@pytest.mark.parametrize(
    ("method", "costs"),
    [
        ("gbdt", "uniform(0.5,1)"),
        ("catboost", "miss=200..500,alarm=60"),
        ("forest", "miss=0.1*amount,alarm=40"),
        ("logistic", "miss=0.1*amount,alarm=40,known=no"),
        ("tabm", "0.8"),
        ("sklearn.naive_bayes:GaussianNB", "0.8"),
        ("sklearn.svm:LinearSVC", "0.8"),
    ],
)
@pytest.mark.slow
def test_a_saved_model_saves_on_the_test_rows_just_what_the_verdict_says(method, costs, tmp_path):
    # In five epochs, a network needs more than half of the rows.
    folds = 5 if method == "tabm" else 2
    report = compare_without_details(
        CLAIMS, "fraud", costs, methods=[method], trials=1, epochs=5, folds=folds, refit=False
    )
    report.model.save(tmp_path / "model")
    rows, row = held_out(CLAIMS, tmp_path, costs, folds), winner(report)
    flagged = wauc.load_model(tmp_path / "model").predict(rows).decision.to_numpy() == 1
    prices = {"uniform(0.5,1)": (0.75, 0.25), "miss=200..500,alarm=60": (350, 60), "0.8": (0.8, 0.2)}
    miss, alarm = prices.get(costs, (0.1 * rows.amount, 40))
    constant = min(lost(rows, np.full(len(rows), flags_all), miss, alarm) for flags_all in (False, True))
    assert row.deployed_saved == pytest.approx(1 - lost(rows, flagged, miss, alarm) / constant)
    assert f"saves {row.deployed_saved:.1%}" in report.verdict.split(". ")[0]
    assert row.savings == pytest.approx(row.share_saved)
    assert "known=no" in costs or row.auc > 0.75
    assert "test rows included" not in report.verdict


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "frod"}, "Did you mean 'fraud'"),
        ({"methods": ["catbost"]}, "Did you mean 'catboost'"),
        ({"costs": "beta(0,1)"}, "both shapes"),
        ({"folds": 10**6}, "study.folds: must be less than or equal to 100"),
        ({"set": {"sweep.search": "optuna"}}, "sweep.search: this needs a study"),
        ({"set": {"sweep.time_limit": 5}}, "sweep.time_limit: this needs a study"),
        ({"set": {"sweep.storage": "kept"}}, "sweep.storage: this needs a study"),
        ({"set": {"tracking.uri": "sqlite:///a.db"}}, "tracking.uri: this needs a study"),
        ({"time_budget": 0}, "sweep.time_budget: must be greater than 0"),
        ({"methods": ["sklearn.linear_model:Ridge"]}, "gives no scores"),
        ({"frame": CLAIMS[:0]}, "has no rows"),
        ({"frame": pd.concat([CLAIMS, CLAIMS.age], axis=1)}, "two columns named 'age'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        wauc.compare(**{"frame": CLAIMS, "label": "fraud"} | options)


@pytest.mark.slow
def test_it_needs_no_orchestration_and_trees_score_without_torch(tmp_path):
    CLAIMS[:500].to_parquet(tmp_path / "a.parquet")
    start = "import sys, pandas, wauc; from sklearn.naive_bayes import GaussianNB; "
    start += "rows = pandas.read_parquet('a.parquet'); "
    end = "; assert not {%s} & set(sys.modules)"
    methods = "gbdt,forest,catboost,__main__:GaussianNB,ensemble"
    train = (
        f"wauc.compare(rows, 'fraud', methods={methods!r}, trials=1, folds=2, set={SMALL_TREES}).model.save('model')"
    )
    output = run(sys.executable, "-c", start + train + end % "'ray', 'mlflow', 'dvc'", cwd=tmp_path)
    assert output.index("trials done") < output.index("ensemble") < output.index("It was chosen by")
    run(sys.executable, "-c", start + "wauc.load_model('model').predict(rows)" + end % "'torch'", cwd=tmp_path)
    with pytest.raises(InputError, match="something other than a model"):
        wauc.load_model(tmp_path / "model").save(tmp_path)
