"""`wauc.compare` and its model, on synthetic claims."""

import json
import re
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import wauc
from samples import claims_frame, prepared
from studies import run
from wauc.data.costs import resolve_costs
from wauc.errors import InputError
from wauc.report.formats import as_latex
from wauc.report.grids import comparison_grids
from wauc.report.results import METRICS, Result

CLAIMS, FRESH = claims_frame(1500), claims_frame(300, seed=1)
QUICK = {"methods": ["logistic"], "trials": 1}


def winner(report):
    return report.results[report.results.winner].iloc[0]


def held_out(frame, tmp_path, costs="0.9"):
    frame.to_csv(tmp_path / "a.csv", index=False)
    data = prepared(tmp_path / "study", {"path": str(tmp_path / "a.csv"), "label": "fraud"}, costs=costs, folds=5)
    return frame.iloc[data.array("test", "rows")]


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
def test_a_saved_model_saves_on_the_test_rows_just_what_the_verdict_says(method, costs, tmp_path):
    report = wauc.compare(CLAIMS, "fraud", costs, methods=[method], trials=1, epochs=5, refit=False)
    report.model.save(tmp_path / "model")
    rows, row = held_out(CLAIMS, tmp_path, costs), winner(report)
    flagged = wauc.load_model(tmp_path / "model").predict(rows).decision.to_numpy() == 1
    prices = {"uniform(0.5,1)": (0.75, 0.25), "miss=200..500,alarm=60": (350, 60), "0.8": (0.8, 0.2)}
    miss, alarm = prices.get(costs, (0.1 * rows.amount, 40))
    constant = min(lost(rows, np.full(len(rows), it), miss, alarm) for it in (False, True))
    assert row.deployed_saved == pytest.approx(1 - lost(rows, flagged, miss, alarm) / constant)
    assert f"saves {row.deployed_saved:.1%}" in report.verdict.split(". ")[0]
    assert row.savings == pytest.approx(row.share_saved)
    assert "known=no" in costs or row.auc > 0.75
    assert "test rows included" not in report.verdict


def test_the_ensemble_is_weighted_and_is_refitted_after_the_figures_are_fixed(tmp_path):
    options = {"methods": "gbdt,logistic,ce,ensemble", "trials": 2, "epochs": 4}
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    report, tested = (wauc.compare(CLAIMS, "fraud", "0.8", refit=it, **options) for it in (True, False))
    assert (torch.get_rng_state().equal(state), torch.get_num_threads()) == (True, threads)
    pd.testing.assert_frame_equal(report.results, tested.results)
    weights = json.loads(winner(report).settings)["weights"]
    assert sum(weights) == pytest.approx(1, abs=0.01)
    assert [member.weight for member in report.model.members] == pytest.approx(weights, abs=1e-3)
    assert "by log-loss on out-of-fold scores (5 folds)" in report.verdict
    assert "learnt from all 1,500 rows, the test rows included" in report._repr_html_()
    predicted = report.model.predict(FRESH.set_index(FRESH.index[::-1] + 1000))
    assert list(predicted.index) == list(range(1299, 999, -1))
    assert list(predicted) == ["score", "decision"]
    assert 0 < np.abs(predicted.score.to_numpy() - tested.model.predict(FRESH).score.to_numpy()).mean() < 0.05


def test_only_the_refit_sees_the_test_rows(tmp_path):
    rows = held_out(CLAIMS, tmp_path)
    # A nearest neighbour knows by heart just the rows that it has seen.
    options = {
        "methods": ["near"],
        "set": {"recipes.near": {"method": "sklearn.neighbors:KNeighborsClassifier", "space": {"n_neighbors": 1}}},
    }
    models = [wauc.compare(CLAIMS, "fraud", refit=it, **options).model for it in (True, False)]
    right = [np.mean((model.predict(rows).score > 0.5) == (rows.fraud == "yes")) for model in models]
    assert right[0] == 1
    assert right[1] < 0.9


class Drifting(LogisticRegression):
    """Its scores move when it sees every row."""

    def fit(self, X, y):
        super().fit(X, y)
        self.intercept_ += 3 * (len(X) == len(CLAIMS))
        return self


def test_a_refit_that_leaves_its_calibration_is_not_deployed():
    report = wauc.compare(CLAIMS, "fraud", methods=[f"{__name__}:Drifting"])
    assert "the model that was tested is deployed" in report.verdict
    assert report.model.predict(CLAIMS).score.mean() == pytest.approx((CLAIMS.fraud == "yes").mean(), abs=0.02)


def test_test_rows_change_no_choice(tmp_path):
    changed = CLAIMS.copy()
    changed.loc[held_out(CLAIMS, tmp_path).index, ["amount", "région"]] = [[1e6 + at, f"a{at}"] for at in range(225)]
    options = {"methods": "gbdt,logistic,forest,ensemble", "trials": 1, "epochs": 4, "refit": False}
    before, after = (wauc.compare(frame, "fraud", "0.8", **options) for frame in (CLAIMS, changed))
    assert list(before.results.auc) != list(after.results.auc)
    pd.testing.assert_frame_equal(*(it.results[["val_objective", "settings", "winner"]] for it in (before, after)))
    pd.testing.assert_frame_equal(before.model.predict(FRESH), after.model.predict(FRESH))


def test_noise_is_not_credited_with_what_the_amounts_alone_save():
    random = np.random.default_rng(0)
    noise = CLAIMS.assign(fraud=random.permutation(CLAIMS.fraud), amount=random.lognormal(4, 1.5, len(CLAIMS)))
    report = wauc.compare(noise, "fraud", "miss=amount,alarm=30", **QUICK)
    assert winner(report).deployed_saved > 0.2
    assert winner(report).vs_no_model_low <= 0 <= winner(report).vs_no_model_high
    assert "the model adds nothing" in report.verdict
    real = wauc.compare(claims_frame(6000), "fraud", "miss=0.05*amount,alarm=10", **QUICK)
    assert winner(real).vs_no_model_high < 0
    assert "adds nothing" not in real.verdict


def test_the_verdict_names_the_flag_for_a_known_cost_and_the_rows_that_carry_it():
    assert "`wauc predict --costs`" in wauc.compare(CLAIMS, "fraud", **QUICK).verdict.split(". ")[1]
    verdicts = [
        wauc.compare(CLAIMS.assign(loss=it), "fraud", "miss=loss,alarm=30", **QUICK).verdict
        for it in (100, CLAIMS.amount**3 / 1e10)
    ]
    assert ["A few rows carry" in it for it in verdicts] == [False, True]
    assert not any("--costs" in it for it in verdicts)


def test_a_time_budget_too_small_for_all_still_gives_a_model():
    report = wauc.compare(CLAIMS, "fraud", "0.8", methods="gbdt,catboost,ensemble", time_budget=0.001)
    assert list(report.results.trials) == [1, 0, 0]
    assert list(report.results["flags"][:2]) == ["cut short by the time budget", "out of time"]
    assert "the methods got: gbdt 1 trial in" in report.verdict
    assert "refit on all rows did not finish" in report.verdict
    assert report.model.predict(FRESH).score.nunique() > 20


def test_a_time_budget_goes_to_the_method_that_pays(monkeypatch):
    """On a clock that a trial's every fold moves on by a second."""
    from sklearn.dummy import DummyClassifier

    now = [0.0]
    monkeypatch.setattr(time, "time", lambda: 1e9 + now[0])
    for estimator in (DummyClassifier, LogisticRegression):
        monkeypatch.setattr(
            estimator, "fit", lambda *given, fit=estimator.fit: now.append(now.pop() + 1) or fit(*given)
        )
    space = {"random_state": {"low": 0, "high": 10**6}}
    recipes = {"dummy": {"method": "sklearn.dummy:DummyClassifier", "space": space}}
    recipes["linear"] = {"method": "sklearn.linear_model:LogisticRegression", "space": space}
    report = wauc.compare(
        CLAIMS, "fraud", methods="dummy,linear,ensemble", time_budget=60, set={"recipes": recipes, "sweep.cpus": 1}
    )
    assert 50 <= now[0] <= 60
    assert report.results.trials[0] == 1
    assert report.results.trials[1] >= 8
    assert all(member.refitted for member in report.model.members)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "frod"}, "Did you mean 'fraud'"),
        ({"methods": ["catbost"]}, "Did you mean 'catboost'"),
        ({"costs": "beta(0,1)"}, "both shapes"),
        ({"folds": 10**6}, "study.folds: must be less than or equal to 100"),
        ({"set": {"sweep.search": "optuna"}}, "so they need a study"),
        ({"time_budget": 0}, "sweep.time_budget: must be greater than 0"),
        ({"methods": ["sklearn.linear_model:Ridge"]}, "gives no scores"),
        ({"frame": CLAIMS[:0]}, "has no rows"),
        ({"frame": pd.concat([CLAIMS, CLAIMS.age], axis=1)}, "two columns named 'age'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        wauc.compare(**{"frame": CLAIMS, "label": "fraud"} | options)


def test_it_needs_no_orchestration_and_trees_score_without_torch(tmp_path):
    CLAIMS.to_parquet(tmp_path / "a.parquet")
    start = "import sys, pandas, wauc; from sklearn.naive_bayes import GaussianNB; "
    start += "rows = pandas.read_parquet('a.parquet'); "
    end = "; assert not {%s} & set(sys.modules)"
    methods = "gbdt,forest,catboost,__main__:GaussianNB,ensemble"
    train = f"wauc.compare(rows, 'fraud', methods={methods!r}, trials=1, folds=2).model.save('model')"
    output = run(sys.executable, "-c", start + train + end % "'ray', 'mlflow', 'dvc'", cwd=tmp_path)
    assert output.index("trials done") < output.index("ensemble") < output.index("It was chosen by")
    run(sys.executable, "-c", start + "wauc.load_model('model').predict(rows)" + end % "'torch'", cwd=tmp_path)
    with pytest.raises(InputError, match="something other than a model"):
        wauc.load_model(tmp_path / "model").save(tmp_path)


def test_latex_tables_have_their_own_labels_and_tell_close_figures_apart():
    def table(costs):
        results = [
            Result(
                SimpleNamespace(name=name, pretrained=False, model="mlp"),
                dict.fromkeys(METRICS, it) | {"form": ""},
                [{}],
            )
            for name, it in (("a", 0.12341), ("b", 0.12344))
        ]
        costs = resolve_costs(costs, Path("absent"), None, 50, None)
        about = {"title": f"claims, costs {costs.spec}", "label": "claims", "data": SimpleNamespace(amounts=[])}
        return SimpleNamespace(costs=costs, results=results, good=results, **about)

    texts = [as_latex(grid, "mine") for grid in comparison_grids([table("0.5"), table(".5")], for_paper=True)]
    assert len({re.search(r"label\{([\w:-]+)\}", text)[1] for text in texts}) == 2
    assert r"a & \underline{0.12341} & \textbf{0.12341}" in texts[0]
