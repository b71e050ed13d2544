"""Searches under a time budget."""

import time

from sklearn.linear_model import LogisticRegression

import wauc
from comparing import CLAIMS, FRESH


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
