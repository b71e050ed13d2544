"""A whole sweep of 96 MLP trials, from process start to exit, against the stock set-up."""

import statistics
import sys
import tempfile
from pathlib import Path

from wauc_pipelines.common.privacy import switch_off_telemetry

from .commands import EPOCHS, WAUC, measure, mlp_study
from .timing import print_speed_up, require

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
        # The baseline takes minutes, so it runs once, between runs of ours. Each starts with no database.
        folders = [mlp_study(Path(scratch, str(turn)), ROWS, TRIALS) for turn in range(3)]
        ours = [measure(WAUC, "sweep", "--study", folders[0]).seconds]
        stock = measure(sys.executable, "-m", "benchmarks.stock_sweep", folders[0]).seconds
        ours += [measure(WAUC, "sweep", "--study", folder).seconds for folder in folders[1:]]
        aucs = [statistics.mean(best_aucs(folders[0] / name)) for name in ("mlflow.db", "stock.db")]
    require(abs(aucs[0] - aucs[1]) < 0.01, f"the mean validation AUCs differ: {aucs}")
    print_speed_up(f"sweep of {TRIALS} MLP trials", statistics.median(ours), stock)
    print(f"  mean validation AUC {aucs[0]:.3f} against {aucs[1]:.3f}")


if __name__ == "__main__":
    main()
