"""Whether the driver keeps up: trials that sleep for a second, on 16 declared CPUs, with MLflow on."""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from ..commands import WAUC, measure
from ..timing import print_slow_down, require
from .sleeping import sleeping_study

CPUS = 16


def time_study(folder: Path, trials: int) -> dict[str, float]:
    """Prints the time of the sweep, and returns those of the commands around it."""
    sleeping_study(folder, {"sweep.trials": trials, "sweep.cpus": CPUS, "study.folds": 1, "study.refit": False})
    seconds = {"planning": measure(WAUC, "sweep", "--dry-run", "--study", folder).seconds}
    sweep = measure(WAUC, "sweep", "--study", folder)
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        (runs,) = database.execute("SELECT count(*) FROM runs WHERE status = 'FINISHED'").fetchone()
    require(runs == trials + 1, f"MLflow has {runs} finished runs")
    print_slow_down(f"{trials:,} trials of 1 s, against the ideal", sweep.seconds, trials / CPUS)
    resumed = measure(WAUC, "sweep", "--study", folder)
    require(f"0 trained now, {trials:,} reused" in resumed.output, "the sweep trained again")
    return seconds | {"resuming": resumed.seconds, "reporting": measure(WAUC, "report", "--study", folder).seconds}


def main() -> None:
    few, many = map(int, sys.argv[1:] or (1000, 10_000))
    with tempfile.TemporaryDirectory() as scratch:
        for_few, for_many = (time_study(Path(scratch, str(trials)), trials) for trials in (few, many))
    for step, seconds in for_many.items():
        print_slow_down(f"{step} {many:,} trials, against {few:,}", seconds, for_few[step])


if __name__ == "__main__":
    main()
