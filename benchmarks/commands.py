"""Whole commands, from process start to exit, and the synthetic studies that they run on."""

import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from wauc.settings.presets import params_text

from .timing import require

WAUC = str(Path(sysconfig.get_path("scripts"), "wauc"))
FEATURES, EPOCHS, COSTS = 40, 10, "normal(0.5,1)"


@dataclass(frozen=True)
class Usage:
    seconds: float
    # Of all its processes together, with shared pages counted once.
    peak_bytes: int
    # The same without mapped files, which the kernel can drop and read again.
    peak_private_bytes: int
    largest_process_bytes: int
    output: str


def measure(*arguments: Any, watch_memory: bool = False) -> Usage:
    peak = private = largest = 0
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), stdout=log, stderr=log)
        while watch_memory and process.poll() is None:
            with suppress(OSError, psutil.Error):
                sizes = [
                    _memory(member.pid) for member in (process, *psutil.Process(process.pid).children(recursive=True))
                ]
                peak = max(peak, sum(size.get("Pss", 0) for size in sizes))
                private = max(private, sum(size.get("Pss_Anon", 0) for size in sizes))
                largest = max(largest, *(size.get("Rss", 0) for size in sizes))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1 if time.perf_counter() - began < 5 else 1)
        process.wait()
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    require(process.returncode == 0, f"{arguments} failed:\n{output}")
    return Usage(seconds, peak, private, largest, output)


def import_tools() -> Usage:
    """The baseline of a whole command: a process that only imports torch, Ray Tune, MLflow and DVC."""
    return measure(sys.executable, "-c", "import torch, ray.tune, mlflow, dvc.repo")


def mlp_study(folder: Path, training_rows: int, trials: int, stacked: bool = True) -> Path:
    """Dataset, with `ce` on an MLP of 128-64 and batches of 256."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((round(training_rows / 0.7) + 1, FEATURES), np.float32)
    labels = rows[:, 0] + rows[:, 1] * rows[:, 2] + random.logistic(size=len(rows)) > 3
    folder.mkdir()
    pq.write_table(
        pa.table({f"x{at}": column for at, column in enumerate(rows.T)} | {"label": labels}), folder / "mine.parquet"
    )
    changes = {"datasets.mine.path": "mine.parquet", "study.methods": ["ce"], "study.costs": [COSTS], "study.seeds": 1}
    changes |= {"study.folds": 1, "study.refit": False, "study.select_by": "cost", "train.features": "one-hot"}
    changes |= {"sweep.race": False, "study.sample": False}
    changes |= {} if stacked else {"sweep.stack": 1}
    (folder / "params.yaml").write_text(
        params_text("own-data", changes | {"sweep.trials": trials, "train.epochs": EPOCHS})
    )
    measure(WAUC, "prepare", "--study", folder)
    return folder


def _memory(pid: int) -> dict[str, int]:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()[1:]
    return {line.split(":")[0]: 1024 * int(line.split()[1]) for line in lines}
