"""What the tests of `wauc.compare` share. The claims are synthetic."""

from samples import claims_frame, prepared

CLAIMS, FRESH = claims_frame(1500), claims_frame(300, seed=1)
QUICK = {"methods": ["logistic"], "trials": 1}


def winner(report):
    return report.results[report.results.winner].iloc[0]


def held_out(frame, tmp_path, costs="0.9", folds=5):
    frame.to_csv(tmp_path / "a.csv", index=False)
    data = prepared(tmp_path / "study", {"path": str(tmp_path / "a.csv"), "label": "fraud"}, costs=costs, folds=folds)
    return frame.iloc[data.array("test", "rows")]
