"""The refit on all rows, which alone may learn from the test rows."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import wauc
from comparing import CLAIMS, FRESH, held_out, winner

pytestmark = pytest.mark.slow


def test_the_ensemble_is_weighted_and_is_refitted_after_the_figures_are_fixed(tmp_path):
    options = {
        "methods": "gbdt,logistic,ce,ensemble",
        "trials": 2,
        "epochs": 4,
        "set": {"sweep.space.gbdt.num_leaves": 4},
    }
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    report, tested = (wauc.compare(CLAIMS, "fraud", "0.8", refit=refit, **options) for refit in (True, False))
    assert (torch.get_rng_state().equal(state), torch.get_num_threads()) == (True, threads)
    pd.testing.assert_frame_equal(report.results, tested.results)
    weights = json.loads(winner(report).settings)["weights"]
    assert sum(weights) == pytest.approx(1, abs=0.01)
    assert [member.weight for member in report.model.members] == pytest.approx(weights, abs=1e-3)
    assert "by log-loss on out-of-fold scores (5 folds)" in report.verdict
    assert "learnt from all 1,500 rows, the test rows included" in report._repr_html_()
    predicted = report.model.predict(FRESH.set_index(FRESH.index[::-1] + 1000))
    assert list(predicted.index) == list(range(1299, 999, -1))
    assert list(predicted) == ["score", "decision", "chance"]
    assert 0 < np.abs(predicted.score.to_numpy() - tested.model.predict(FRESH).score.to_numpy()).mean() < 0.05


def test_only_the_refit_sees_the_test_rows(tmp_path):
    rows = held_out(CLAIMS, tmp_path)
    # A nearest neighbour knows by heart just the rows that it has seen.
    options = {
        "methods": ["near"],
        "set": {"recipes.near": {"method": "sklearn.neighbors:KNeighborsClassifier", "space": {"n_neighbors": 1}}},
    }
    models = [wauc.compare(CLAIMS, "fraud", refit=refit, **options).model for refit in (True, False)]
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
    options["set"] = {"sweep.space": {"gbdt": {"num_leaves": 4}, "forest": {"trees": 30}}}
    before, after = (wauc.compare(frame, "fraud", "0.8", **options) for frame in (CLAIMS, changed))
    assert list(before.results.auc) != list(after.results.auc)
    pd.testing.assert_frame_equal(
        *(report.results[["val_objective", "settings", "winner"]] for report in (before, after))
    )
    pd.testing.assert_frame_equal(before.model.predict(FRESH), after.model.predict(FRESH))
