"""A whole sweep of 96 MLP trials, from process start to exit, against two set-ups of stock Ray Tune."""

import statistics
import sys
import tempfile
from pathlib import Path

from wauc_pipelines.common.privacy import switch_off_telemetry

from ..commands import EPOCHS, WAUC, measure, mlp_study
from ..timing import print_speed_up, require

TRIALS, ROWS = 96, 20_000


def best_aucs(database: Path) -> list[float]:
    """Of each trial in an MLflow store, all of whose epochs must be there."""
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{database}")
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    histories = [history for run in runs if (history := client.get_metric_history(run.info.run_id, "val_auc"))]
    require([len(history) for history in histories] == [EPOCHS] * TRIALS, f"{database.name} lacks trials or epochs")
    return [max(metric.value for metric in history) for history in histories]


def main() -> None:
    switch_off_telemetry()
    with tempfile.TemporaryDirectory() as scratch:
        # The baselines take minutes, so each runs once, between runs of ours. Each starts with no database.
        folders = [mlp_study(Path(scratch, str(turn)), ROWS, TRIALS) for turn in range(3)]
        ours, theirs = [measure(WAUC, "sweep", "--study", folders[0]).seconds], {}
        for baseline, folder in zip(sys.argv[1:] or ("tutorial", "expert"), folders[1:], strict=False):
            theirs[baseline] = measure(
                sys.executable, "-m", "benchmarks.speed.stock_sweep", folders[0], baseline
            ).seconds
            ours.append(measure(WAUC, "sweep", "--study", folder).seconds)
        ours += [measure(WAUC, "sweep", "--study", folder).seconds for folder in folders[len(ours) :]]
        aucs = {name: statistics.mean(best_aucs(folders[0] / f"{name}.db")) for name in ("mlflow", *theirs)}
    for baseline, seconds in theirs.items():
        require(abs(aucs["mlflow"] - aucs[baseline]) < 0.01, f"the mean validation AUCs differ: {aucs}")
        print_speed_up(f"sweep of {TRIALS} MLP trials, against the {baseline}'s", statistics.median(ours), seconds)
        print(f"  mean validation AUC {aucs['mlflow']:.3f} against {aucs[baseline]:.3f}")


if __name__ == "__main__":
    main()
