"""A log file or folder that a served model follows. Each request first reads what has changed since the last."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...common.messages import counted
from ...data.columns import Number
from ...data.history.features import History
from ...data.history.log import Log
from ...data.history.log_index import LogIndex
from ...data.table.dates import date_order
from ...data.table.growing_file import Change, GrowingFile, stamp_of, table_files
from ...data.table.sheet import Sheet
from ...errors import InputError
from ...settings.datasets import Dialect
from ..parts import ModelParts
from .looking_back import Excerpt, history_of, known_labels, log_of

# In seconds. A file that cannot be read is taken to be half-written until it has been still for so long; and a last
# line with no line end is taken to be whole after so long.
_TO_WRITE_A_FILE, _TO_WRITE_A_LINE = 60, 1


@dataclass
class _Followed:
    file: GrowingFile
    # It reads dates and numbers as this file spells them, which a few new lines may not show.
    history: History
    # How many of its lines were no rows, or had no time.
    left_out: int = 0
    awaits_last_line: bool = False
    # Why it could not be read; its stamp at that time; and whether it may have been half-written.
    problem: str = ""
    problem_stamp: tuple[int, ...] = ()
    may_be_half_written: bool = False


class FollowedLog:
    def __init__(self, model: ModelParts, path: Path) -> None:
        self.model, self.history, self.path = model, history_of(model), path
        self._index = LogIndex(len(self.history.windows), len(self.history.amounts), self.history.usual_gap)
        self._files: dict[str, _Followed] = {}
        self._lock = threading.Lock()
        self._refresh()

    def excerpt(self, rows: Log) -> Excerpt:
        """The rows that these can see, as the files stand now."""
        with self._lock:
            warnings = self._refresh()
            if not len(self._index.coverage.rows):
                raise InputError("; ".join([f"the history in {self.path} has no rows", *warnings]))
            # The margin finds a row by its id, if its time was revised a little.
            margin = self.history.usual_gap
            log = self._index.around(rows, self.history.reach + margin, margin)
            return Excerpt(log, self._index.coverage, warnings)

    def _refresh(self) -> list[str]:
        """Brings the index up to date, and returns any warnings."""
        found, warnings = table_files(self.path), []
        for name in self._files.keys() - found.keys():
            del self._files[name]
            self._index.remove((name, "lines"), (name, "no line end"))
        for name, status in found.items():
            followed = self._files.get(name) or self._files.setdefault(name, self._new_file(name))
            is_known = followed.problem_stamp == stamp_of(status) or followed.file.is_as_read(status)
            if followed.awaits_last_line or not is_known:
                self._update(name, followed, status)
            if followed.problem:
                if not followed.may_be_half_written or time.time() - status.st_mtime > _TO_WRITE_A_FILE:
                    raise InputError(f"the history cannot be read: {followed.problem}")
                warnings.append(f"the history lacks the changes to a file that seems half-written: {followed.problem}")
            if followed.left_out:
                lines = counted(followed.left_out, "line")
                warnings.append(
                    f"the history leaves out {lines} of {followed.file.path}, with no time or too few cells"
                )
        return warnings

    def _new_file(self, name: str) -> _Followed:
        assert self.model.schema is not None
        path, dialect = (
            self.path / name if self.path.is_dir() else self.path,
            Dialect(missing=self.model.schema.missing),
        )
        return _Followed(GrowingFile(path, Path(name), dialect, self.history.inputs), self.history)

    def _update(self, name: str, followed: _Followed, status: os.stat_result) -> None:
        change, followed.awaits_last_line = None, False
        try:
            change = followed.file.changes()
            self._take_in(name, followed, change)
        except (InputError, OSError) as error:
            followed.problem, followed.may_be_half_written = str(error), change is None
            followed.problem_stamp = stamp_of(status)
            if change:
                followed.file.forget()
            return
        followed.problem, followed.problem_stamp = "", ()
        self._take_last_line(name, followed, status)

    def _take_in(self, name: str, followed: _Followed, change: Change) -> None:
        if change.is_whole:
            followed.history = self._as_spelt_in(change.sheet) if change.sheet else self.history
        log = change.sheet and self._log_of(followed, change.sheet)
        if change.is_whole:
            self._index.remove((name, "lines"))
            followed.left_out = 0
        followed.left_out += change.bad_lines
        if isinstance(log, Log):
            timed = log[~np.isnan(log.ticks)]
            followed.left_out += len(log.ticks) - len(timed.ticks)
            self._index.add(timed, (name, "lines"))

    def _take_last_line(self, name: str, followed: _Followed, status: os.stat_result) -> None:
        """A line with no line end counts if it has all its cells, and its last one cannot be a part of a value."""
        self._index.remove((name, "no line end"))
        if not (sheet := followed.file.last_line()):
            return
        is_closed = followed.file.is_json or list(sheet.headers)[-1] not in self.history.inputs
        if not is_closed and time.time() - status.st_mtime < _TO_WRITE_A_LINE:
            followed.awaits_last_line = True
            return
        with suppress(InputError):
            log = self._log_of(followed, sheet)
            self._index.add(log[~np.isnan(log.ticks)], (name, "no line end"))

    def _log_of(self, followed: _Followed, sheet: Sheet) -> Log:
        """A file of rows that await their labels needs no such column."""
        has_labels = self.history.uses_labels and self.model.roles.label in sheet.headers
        labels = known_labels(self.model, sheet) if has_labels else None
        return log_of(self.model, sheet, labels, followed.history, is_part=True)

    def _as_spelt_in(self, sheet: Sheet) -> History:
        clock = self.history.clock
        if not clock.is_number:
            clock = replace(clock, day_first=date_order(sheet, clock.name, clock.day_first))
        amounts = Number.as_spelt_in(self.history.amounts, sheet, sheet.delimiter)
        return replace(self.history, clock=clock, amounts=amounts)
