"""Logs a sweep from a thread of its own, so that a slow or dead store never holds up training."""

import importlib
import threading
from typing import Self

from wauc.common.messages import first_line, warn
from wauc.comparison.record import Record
from wauc.comparison.result import Result

from ..common.privacy import switch_off_telemetry
from ..study.study import Study
from .runs import Runs

_RETRY_SECONDS = 30
_PATIENCE_WHEN_INTERRUPTED = 5


class Tracker:
    def __init__(self, study: Study, store_id: str) -> None:
        self._study, self._store_id = study, store_id
        # Only each trial's latest state waits, so a slow store gets larger batches, not a longer queue.
        self._waiting: dict[str, tuple[Result, Record]] = {}
        self._changed = threading.Condition()
        self._closing = self._interrupted = self._warned = False
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        # Not left to the thread: MLflow imports polars, and scikit-learn fails in a trial that finds it half imported.
        switch_off_telemetry()
        importlib.import_module("mlflow")
        self._thread.start()
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        with self._changed:
            self._closing, self._interrupted = True, error_type is not None
            self._changed.notify()
        self._thread.join(_PATIENCE_WHEN_INTERRUPTED if self._interrupted else None)

    def log(self, result: Result, record: Record) -> None:
        with self._changed:
            self._waiting[record.id] = result, record
            self._changed.notify()

    def _work(self) -> None:
        while True:
            try:
                self._drain(Runs(self._study, self._store_id))
                return
            except Exception as error:
                if not self._warned and not self._interrupted:
                    warn(f"cannot log to MLflow ({first_line(error)}). Training goes on; runs are filled in later")
                self._warned = True
            with self._changed:
                if self._changed.wait_for(lambda: self._closing, _RETRY_SECONDS):
                    return

    def _drain(self, runs: Runs) -> None:
        # What is open now was left by a sweep that was killed.
        runs.close(succeeded=False)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if self._interrupted or not self._waiting:
                    break
                entry = next(iter(self._waiting.values()))
            runs.log_trial(*entry)
            with self._changed:
                if self._waiting[entry[1].id] is entry:
                    del self._waiting[entry[1].id]
        runs.close(succeeded=not self._interrupted)
