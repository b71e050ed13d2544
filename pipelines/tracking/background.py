"""Logs a sweep from a thread of its own, so that a slow or dead store never holds up training."""

import importlib
import threading
from typing import NamedTuple, Self

from wauc.common.messages import first_line, warn
from wauc.comparison.record import Record
from wauc.comparison.result import Result

from ..common.privacy import switch_off_telemetry
from ..study.study import Study
from .runs import Runs

# The pause before a store that has failed is tried again.
_RETRY_SECONDS = 30
# How long an interrupted sweep waits for its open runs to be closed.
_SECONDS_WHEN_INTERRUPTED = 5


class _Update(NamedTuple):
    """A trial's latest record, with the result that the trial belongs to."""

    result: Result
    record: Record


class Tracker:
    """A context in which a background thread logs trials to MLflow. Leaving the context waits for that thread."""

    def __init__(self, study: Study, store_id: str) -> None:
        self._study = study
        self._store_id = store_id
        # By trial id. Only each trial's latest state waits, so a slow store gets larger batches, not a longer queue.
        self._waiting: dict[str, _Update] = {}
        # Guards the waiting updates and the two flags below.
        self._changed = threading.Condition()
        self._is_closing = False
        self._is_interrupted = False
        self._thread = threading.Thread(target=self._log_with_retries, daemon=True)

    def __enter__(self) -> Self:
        # Not left to the thread: MLflow imports polars, and scikit-learn fails in a trial that finds it half imported.
        switch_off_telemetry()
        importlib.import_module("mlflow")
        self._thread.start()
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        with self._changed:
            self._is_closing = True
            self._is_interrupted = error_type is not None
            self._changed.notify()
        self._thread.join(_SECONDS_WHEN_INTERRUPTED if self._is_interrupted else None)

    def log(self, result: Result, record: Record) -> None:
        """Queues a trial's present state, and returns at once."""
        with self._changed:
            self._waiting[record.id] = _Update(result, record)
            self._changed.notify()

    def _log_with_retries(self) -> None:
        """Logs until the sweep ends, and connects again after each failure. Only the first failure is reported."""
        has_failed = False
        while True:
            try:
                self._log_until_closed(Runs(self._study, self._store_id))
                return
            except Exception as error:
                if not has_failed and not self._is_interrupted:
                    warn(f"cannot log to MLflow ({first_line(error)}). Training goes on; runs are filled in later")
                has_failed = True
            with self._changed:
                self._changed.wait_for(lambda: self._is_closing, _RETRY_SECONDS)
                if self._is_closing:
                    return

    def _log_until_closed(self, runs: Runs) -> None:
        # What is open now was left by a sweep that was killed.
        runs.close(succeeded=False)
        while update := self._next_update():
            runs.log_trial(update.result, update.record)
            with self._changed:
                # A later state of the same trial may have come meanwhile.
                if self._waiting[update.record.id] is update:
                    del self._waiting[update.record.id]
        runs.close(succeeded=not self._is_interrupted)

    def _next_update(self) -> _Update | None:
        """Waits for an update, which stays in the queue until it is logged. None once there is no more to log."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closing)
            if self._is_interrupted or not self._waiting:
                return None
            return next(iter(self._waiting.values()))
