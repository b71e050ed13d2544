"""A sweep's state in a file, which `wauc status` reads from another terminal."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import psutil

from wauc.common.files import read_json, to_json, write_atomically
from wauc.common.messages import spoken_time

from ..study.study import Study

FORMAT = 1
_SECONDS_APART = 1.0
# A long sweep's figures take a while to gather, and get at most this share of the time.
_TIME_SHARE = 0.01
# Another machine's processes cannot be seen, so its sweep counts as stopped after this long a silence.
_SILENT_SECONDS = 600
_IDLE = {"running": 0, "busy_slots": 0, "seconds_left": None}


class StatusFile:
    def __init__(self, study: Study, figures: Callable[[], dict[str, Any]]) -> None:
        self._path, self._figures, self._due = study.status, figures, 0.0
        self._process = {"host": socket.gethostname(), "pid": psutil.Process().pid}

    def __enter__(self) -> Self:
        self._write("running")
        self._due = 0.0
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        self._write("stopped" if error_type else "finished")

    def update(self) -> None:
        if time.monotonic() >= self._due:
            self._write("running")

    def _write(self, state: str) -> None:
        began = time.thread_time()
        content = {"state": state, "updated": time.time(), **self._process, **self._figures()}
        # A full disk is for the trials to report.
        with suppress(OSError):
            write_atomically(self._path, to_json(FORMAT, content))
        self._due = time.monotonic() + max(_SECONDS_APART, (time.thread_time() - began) / _TIME_SHARE)


def read_status(study: Study) -> dict[str, Any]:
    if not study.status.is_file():
        return {"state": "not started", "done": 0, "failed": 0, "total": None, "slots": 0, "best": []} | _IDLE
    status = read_json(study.status, FORMAT, "The next sweep writes it again")
    if status["state"] == "running" and not _is_alive(status):
        status["state"] = "stopped"
    return status if status["state"] == "running" else status | _IDLE


def describe_status(status: dict[str, Any]) -> str:
    if status["state"] == "not started":
        return "No sweep has started in this folder. Run `dvc repro`."
    of_total = "" if status["total"] is None else f" of {status['total']:,}"
    counts = f"{status['done']:,}{of_total} trials done, {status['running']:,} running, {status['failed']:,} failed."
    lines = [f"{status['state'].capitalize()}: {counts}"]
    if status["state"] == "running":
        left = "" if status["seconds_left"] is None else f" About {spoken_time(status['seconds_left'])} left."
        lines.append(f"{status['busy_slots']} of {status['slots']} slots are busy.{left}")
    for dataset, costs in dict.fromkeys((it["dataset"], it["costs"]) for it in status["best"]):
        lines += ["", f"{dataset}, costs {costs}: each method's best trial on validation"]
        lines += _table([it for it in status["best"] if (it["dataset"], it["costs"]) == (dataset, costs)])
    if status["state"] != "finished" and status["best"]:
        lines += ["", "`wauc report --partial` gives a report and a model from the trials so far."]
    return "\n".join(lines)


def _table(best: list[dict[str, Any]]) -> list[str]:
    width = max(len(it["method"]) for it in [*best, {"method": "method"}])
    lines = [f"  {'method':<{width}}  objective     cost     WAUC      AUC"]
    for row in sorted(best, key=lambda row: (bool(row["folds"]), row["val_objective"])):
        metrics = "".join(f"{row[f'val_{name}']:9.4f}" for name in ("objective", "cost", "wauc", "auc"))
        lines.append(f"  {row['method']:<{width}}  {metrics}{'  (first folds)' if row['folds'] else ''}")
    return lines


def _is_alive(status: dict[str, Any]) -> bool:
    if status["host"] != socket.gethostname():
        return time.time() - status["updated"] < _SILENT_SECONDS
    with suppress(psutil.Error):
        process = psutil.Process(status["pid"])
        # A later process may have got the same number.
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= status["updated"] + 2
    return False
