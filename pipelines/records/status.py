"""A sweep's state in a file, which `wauc status` reads from another terminal."""

import socket
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import psutil

from wauc.common.files import read_json, to_json, write_atomically
from wauc.common.messages import spoken_time

from ..study.study import Study

FORMAT = 1
# The file is rewritten at most this often.
_SECONDS_APART = 1.0
# A long sweep's figures take a while to gather, and get at most this share of the time.
_TIME_SHARE = 0.01
# Another machine's processes cannot be seen, so its sweep counts as stopped after this long a silence.
_SILENT_SECONDS = 600
# The system gives a process's start only to within a second or so.
_START_TOLERANCE_SECONDS = 2
# The figures of a sweep that is not running.
_IDLE: dict[str, Any] = {"running": 0, "busy_slots": 0, "seconds_left": None, "training": []}
# How many of the models that are training get a line.
_TRAININGS_SHOWN = 8


class StatusFile:
    """Keeps the study's status file up to date while its `with` block runs. `figures` gives the sweep's counts."""

    def __init__(self, study: Study, figures: Callable[[], dict[str, Any]]) -> None:
        self._path = study.status
        self._figures = figures
        self._process = {"host": socket.gethostname(), "pid": psutil.Process().pid}
        self._next_write = 0.0

    def __enter__(self) -> Self:
        self._write("running")
        # The first update is written at once.
        self._next_write = 0.0
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        self._write("stopped" if error_type else "finished")

    def update(self) -> None:
        """Writes the present figures, unless the last were written just now."""
        if time.monotonic() >= self._next_write:
            self._write("running")

    def _write(self, state: str) -> None:
        began = time.thread_time()
        content = {"state": state, "updated": time.time(), **self._process, **self._figures()}
        # A full disk is for the trials to report.
        with suppress(OSError):
            write_atomically(self._path, to_json(FORMAT, content))
        spent = time.thread_time() - began
        self._next_write = time.monotonic() + max(_SECONDS_APART, spent / _TIME_SHARE)


def read_status(study: Study) -> dict[str, Any]:
    """What `wauc status --json` prints. A sweep whose process is gone counts as stopped."""
    if not study.status.is_file():
        return {"state": "not started", "done": 0, "failed": 0, "total": None, "slots": 0, "best": []} | _IDLE
    status = read_json(study.status, FORMAT, "The next sweep writes it again")
    if status["state"] == "running" and not _is_alive(status):
        status["state"] = "stopped"
    return _IDLE | status if status["state"] == "running" else status | _IDLE


def describe_status(status: dict[str, Any]) -> str:
    """The text that `wauc status` prints."""
    if status["state"] == "not started":
        return "No sweep has started in this folder. Run `dvc repro`."
    of_total = "" if status["total"] is None else f" of {status['total']:,}"
    counts = f"{status['done']:,}{of_total} trials done, {status['running']:,} running, {status['failed']:,} failed."
    lines = [f"{status['state'].capitalize()}: {counts}"]
    if status["state"] == "running":
        left = "" if status["seconds_left"] is None else f" About {spoken_time(status['seconds_left'])} left."
        lines.append(f"{status['busy_slots']} of {status['slots']} slots are busy.{left}")
        lines += _training_lines(status["training"])

    best_by_comparison = defaultdict(list)
    for trial in status["best"]:
        best_by_comparison[trial["dataset"], trial["costs"]].append(trial)
    for (dataset, costs), best in best_by_comparison.items():
        lines += ["", f"{dataset}, costs {costs}: each method's best trial on validation", *_table(best)]

    if status["state"] != "finished" and status["best"]:
        lines += ["", "`wauc report --partial` gives a report and a model from the trials so far."]
    return "\n".join(lines)


def _training_lines(trainings: list[dict[str, Any]]) -> list[str]:
    """A line for each of the first few models that are training."""
    lines = []
    for training in trainings[:_TRAININGS_SHOWN]:
        rate = training["settings"].get("lr")
        with_rate = f" with lr {rate:.2g}" if isinstance(rate, float) else ""
        epoch = f"epoch {training['epoch']} of {training['epochs']}"
        auc = f"validation AUC {training['val_auc']:.4f}"
        lines.append(f"  {training['method']}{with_rate} on {training['dataset']}: {epoch}, {auc}")
    if len(trainings) > _TRAININGS_SHOWN:
        lines.append(f"  and {len(trainings) - _TRAININGS_SHOWN:,} more")
    return lines


def _table(best: list[dict[str, Any]]) -> list[str]:
    """A line for each method's best trial, best first. Trials that ran on only the first folds come last."""
    width = max(len("method"), *(len(trial["method"]) for trial in best))
    lines = [f"  {'method':<{width}}  objective     cost     WAUC      AUC"]
    for trial in sorted(best, key=lambda trial: (bool(trial["folds"]), trial["val_objective"])):
        metrics = "".join(f"{trial[f'val_{name}']:9.4f}" for name in ("objective", "cost", "wauc", "auc"))
        note = "  (first folds)" if trial["folds"] else ""
        lines.append(f"  {trial['method']:<{width}}  {metrics}{note}")
    return lines


def _is_alive(status: dict[str, Any]) -> bool:
    """Whether the process that wrote the status still runs."""
    if status["host"] != socket.gethostname():
        return time.time() - status["updated"] < _SILENT_SECONDS
    try:
        process = psutil.Process(status["pid"])
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        # A later process may have got the same number.
        return process.create_time() <= status["updated"] + _START_TOLERANCE_SECONDS
    except psutil.Error:
        return False
