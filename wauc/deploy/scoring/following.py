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
from ..parts import ModelParts
from .fields import with_known_fields
from .looking_back import Excerpt, history_of, known_labels, log_of

# A file that cannot be read is taken to be half-written until it has been still for so long.
_SECONDS_TO_WRITE_A_FILE = 60
# A last line with no line end is taken to be whole after so long.
_SECONDS_TO_WRITE_A_LINE = 1


@dataclass(frozen=True)
class _Failure:
    """Why a file could not be read."""

    problem: str
    # The file's stamp at that time. The file is not tried again until its stamp changes.
    stamp: tuple[int, ...]
    may_be_half_written: bool


@dataclass
class _FollowedFile:
    """One file of the log, as it was last read."""

    name: str
    reader: GrowingFile
    # A history that reads dates and numbers as this file spells them, which a few new lines may not show.
    history: History
    # How many of the file's lines were no rows, or had no time.
    left_out: int = 0
    # Whether a last line with no line end may still be being written.
    awaits_last_line: bool = False
    failure: _Failure | None = None

    @property
    def lines_key(self) -> tuple[str, str]:
        """What the index knows the file's whole lines by."""
        return self.name, "lines"

    @property
    def last_line_key(self) -> tuple[str, str]:
        """What the index knows a last line with no line end by."""
        return self.name, "no line end"

    def needs_reading(self, status: os.stat_result) -> bool:
        """Whether reading the file again, which now has this status, may give something new."""
        if self.awaits_last_line:
            return True
        if self.failure and self.failure.stamp == stamp_of(status):
            return False
        return not self.reader.is_up_to_date(status)

    def warnings(self, status: os.stat_result) -> list[str]:
        """What the history lacks of this file. Raises an InputError if the file is damaged and not half-written."""
        warnings = []
        if self.failure:
            problem = self.failure.problem
            if not self.failure.may_be_half_written or _seconds_still(status) > _SECONDS_TO_WRITE_A_FILE:
                raise InputError(f"the history cannot be read: {problem}")
            warnings.append(f"the history lacks the changes to a file that seems half-written: {problem}")
        if self.left_out:
            lines = counted(self.left_out, "line")
            warnings.append(f"the history leaves out {lines} of {self.reader.path}, with no time or too few cells")
        return warnings


class FollowedLog:
    """An index of the log at a path, which keeps up with the files. Several threads may ask it at once."""

    def __init__(self, model: ModelParts, path: Path) -> None:
        self.model = model
        self.history = history_of(model)
        self.path = path
        self._index = LogIndex(len(self.history.windows), len(self.history.amounts), self.history.usual_gap)
        self._files: dict[str, _FollowedFile] = {}
        self._lock = threading.Lock()
        self._refresh()

    def excerpt(self, rows: Log) -> Excerpt:
        """The rows of the log that these new rows can see, as the files stand now."""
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
        statuses = table_files(self.path)
        for name in self._files.keys() - statuses.keys():
            removed = self._files.pop(name)
            self._index.remove(removed.lines_key, removed.last_line_key)
        warnings = []
        for name, status in statuses.items():
            if name not in self._files:
                self._files[name] = self._new_file(name)
            file = self._files[name]
            if file.needs_reading(status):
                self._read(file, status)
            warnings += file.warnings(status)
        return warnings

    def _new_file(self, name: str) -> _FollowedFile:
        path = self.path / name if self.path.is_dir() else self.path
        reader = GrowingFile(path, Path(name), self.model.dialect, self.history.inputs)
        return _FollowedFile(name, reader, self.history)

    def _read(self, file: _FollowedFile, status: os.stat_result) -> None:
        """Takes a file's changes into the index, or notes why that failed."""
        file.awaits_last_line = False
        try:
            change = file.reader.changes()
        except (InputError, OSError) as error:
            file.failure = _Failure(str(error), stamp_of(status), may_be_half_written=True)
            return
        try:
            self._take_change(file, change)
        except (InputError, OSError) as error:
            file.failure = _Failure(str(error), stamp_of(status), may_be_half_written=False)
            # The index lacks the lines that the reader has just passed, so the reader must start again.
            file.reader.forget()
            return
        file.failure = None
        self._take_last_line(file, status)

    def _take_change(self, file: _FollowedFile, change: Change) -> None:
        sheet = with_known_fields(self.model, change.sheet) if change.sheet else None
        if change.is_whole:
            file.history = self._as_spelt_in(sheet) if sheet else self.history
        # This may fail, so it comes before the file's earlier rows are removed.
        log = self._log_of(file, sheet) if sheet else None
        if change.is_whole:
            self._index.remove(file.lines_key)
            file.left_out = 0
        file.left_out += change.bad_lines
        if log is not None:
            timed = _with_times(log)
            file.left_out += len(log.ticks) - len(timed.ticks)
            self._index.add(timed, file.lines_key)

    def _take_last_line(self, file: _FollowedFile, status: os.stat_result) -> None:
        """Takes a line with no line end, if it has all its cells and the last of those cannot be a part of a value."""
        self._index.remove(file.last_line_key)
        sheet = file.reader.last_line()
        if not sheet:
            return
        last_column = list(sheet.headers)[-1]
        may_be_cut_short = not file.reader.is_json and last_column in self.history.inputs
        if may_be_cut_short and _seconds_still(status) < _SECONDS_TO_WRITE_A_LINE:
            file.awaits_last_line = True
            return
        with suppress(InputError):
            log = self._log_of(file, with_known_fields(self.model, sheet))
            self._index.add(_with_times(log), file.last_line_key)

    def _log_of(self, file: _FollowedFile, sheet: Sheet) -> Log:
        """Some of a file's rows as a log. A file of rows that await their labels needs no column of labels."""
        has_labels = self.history.uses_labels and self.model.roles.label in sheet.headers
        labels = known_labels(self.model, sheet) if has_labels else None
        return log_of(self.model, sheet, labels, file.history, is_part=True)

    def _as_spelt_in(self, sheet: Sheet) -> History:
        """The model's history, reading dates and numbers as this whole file spells them."""
        clock = self.history.clock
        if not clock.is_number:
            clock = replace(clock, day_first=date_order(sheet, clock.name, clock.day_first))
        amounts = Number.as_spelt_in(self.history.amounts, sheet, sheet.delimiter)
        return replace(self.history, clock=clock, amounts=amounts)


def _with_times(log: Log) -> Log:
    """The rows that have a time."""
    return log[~np.isnan(log.ticks)]


def _seconds_still(status: os.stat_result) -> float:
    """How long ago a file was last written."""
    return time.time() - status.st_mtime
