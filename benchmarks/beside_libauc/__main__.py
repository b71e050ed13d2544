"""Trains a ResNet-18 on cifar10-lt-1 with LibAUC and with wauc, and prints the table of docs/results.md.

`make libauc CIFAR=PATH` installs LibAUC apart, and runs this. Both sides share one process, on one CPU thread.
"""

import argparse
import importlib
import statistics
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

from wauc.training.process import tune_process
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.study.study import Study

from .contenders import CONTENDERS
from .protocol import Split, Splits
from .runs import Bench, Result
from .stopwatch import PARTS

_DATASET = "cifar10-lt-1"


def prepared_splits(cifar: Path, folder: Path) -> Splits:
    """The dataset as a study prepares it, in memory."""
    settings = {
        "study": {"datasets": [_DATASET], "methods": ["aucm"], "costs": ["0.5"], "folds": 1},
        "sources": {"cifar10": str(cifar.resolve())},
    }
    data = prepare(Study.from_settings(folder, settings), _DATASET)
    print(data.describe(_DATASET))
    splits = [
        Split(np.array(data.array(name, "x")), np.array(data.array(name, "y"))) for name in ("train", "val", "test")
    ]
    return Splits(*splits)


def table(results: dict[str, list[Result]]) -> str:
    """A row for each contender, in Markdown.

    The test metrics are means over the seeds, with their standard deviation. The seconds are those of the quickest
    seed, as all seeds do the same work, and other load on the machine can only add to it.
    """
    header = ["Method", "Settings", "AUC", "Partial AUC", "CPU seconds", *map(str.capitalize, PARTS), "Wall seconds"]
    rows = [header, ["---"] * len(header)]
    for name, runs in results.items():
        quickest = min(runs, key=_cpu_seconds)
        seconds = [_cpu_seconds(quickest), *(quickest["cpu_seconds"][part] for part in PARTS), quickest["wall_seconds"]]
        row = [name, ", ".join(f"{key} {value}" for key, value in quickest["settings"].items())]
        row += [_mean_and_deviation([run["test"][metric] for run in runs]) for metric in ("auc", "pauc")]
        row += [f"{part:.0f}" for part in seconds]
        rows.append(row)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cpu_seconds(run: Result) -> float:
    return sum(run["cpu_seconds"].values())


def _mean_and_deviation(values: list[float]) -> str:
    mean = f"{statistics.mean(values):.3f}"
    if len(values) == 1:
        return mean
    return f"{mean} ± {statistics.stdev(values):.3f}"


def _import_libauc() -> None:
    """Imports its slowest part now, so that no run is charged for that."""
    try:
        importlib.import_module("libauc.models")
    except ImportError as error:
        raise SystemExit(f"{error}. Run `make libauc CIFAR=PATH`, which installs LibAUC apart from wauc") from None


def main() -> None:
    """Trains the runs that the folder lacks, and prints the table."""
    names = [contender.name for contender in CONTENDERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar", type=Path, help="CIFAR-10, in any form that sources.cifar10 takes")
    parser.add_argument("--folder", type=Path, default=Path("build/beside-libauc"), help="where runs are stored")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    _import_libauc()
    print(*(f"{package} {version(package)}" for package in ("libauc", "torch", "scikit-learn")), sep=", ")

    arguments.folder.mkdir(parents=True, exist_ok=True)
    splits = prepared_splits(arguments.cifar, arguments.folder)
    tune_process(threads=1)
    bench = Bench(splits, arguments.folder, arguments.epochs, arguments.batch_size)
    contenders = [contender for contender in CONTENDERS if contender.name in arguments.only]
    print(table(bench.compare(contenders, arguments.seeds)))


if __name__ == "__main__":
    main()
