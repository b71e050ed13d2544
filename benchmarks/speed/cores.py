"""The cores that `wauc.compare` keeps busy with its defaults on 5,000 rows, against the same call on one core."""

import io
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import joblib
import numpy as np

from wauc import compare

from ..timing import print_speed_up, require
from .synthetic import mixed_table

ROWS = 5000


class Run(NamedTuple):
    seconds: float
    # Of the calling process and its children.
    cpu_seconds: float
    trials: int
    scores: np.ndarray


def cpu_seconds() -> float:
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system


def first_call(cores: int) -> Run:
    table = mixed_table(ROWS)
    settings = {"sweep.cpus": cores, "sweep.gpus_per_trial": 0}
    began, cpu_before = time.perf_counter(), cpu_seconds()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        report = compare(table, "fraud", "miss=300,alarm=50", set=settings)
    seconds, cpu_used = time.perf_counter() - began, cpu_seconds() - cpu_before
    return Run(seconds, cpu_used, len(report.trials), report.model.predict(table)["score"].to_numpy())


def in_a_new_process(cores: int) -> Run:
    """A first call pays for the imports that it sets off, so neither side may follow the other in one process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(first_call, cores).result()


def main() -> None:
    cores = joblib.cpu_count()
    ours, alone = in_a_new_process(cores), in_a_new_process(1)
    require(ours.trials == alone.trials and np.array_equal(ours.scores, alone.scores), "the results differ")
    print_speed_up(f"wauc.compare of {ROWS:,} rows on {cores} cores, against one", ours.seconds, alone.seconds)
    print(f"cores kept busy: {ours.cpu_seconds / ours.seconds:.2f} against {alone.cpu_seconds / alone.seconds:.2f}")


if __name__ == "__main__":
    main()
