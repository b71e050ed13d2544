"""A file of a table that is being written to, of which only what is new is read again."""

import csv
import io
import os
import re
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from ...common.files import scratch_folder
from ...common.names import normal_name
from ...errors import InputError
from ...settings.datasets import Dialect
from .formats import ARROW, COMPRESSED, EXCEL, JSON, PARQUET
from .reader import read_table
from .sheet import Sheet
from .text_files import find_encoding

_TABLES = tuple(
    suffix + compression
    for suffix in (".csv", ".tsv", ".zip", *PARQUET, *ARROW, *JSON, *EXCEL)
    for compression in ("", *COMPRESSED)
)
# Folders in which a kind of table keeps the list of its files, among which are those of removed rows.
_TABLE_LOGS = ("_delta_log", ".hoodie")
# The old part of a file is checked in blocks: so many at each look, and so many bytes more for each new byte.
_BLOCK, _BLOCKS_AT_A_LOOK, _CHECKED_PER_NEW_BYTE = 1 << 16, 16, 1000
# A file's times move in steps, so a change within this many nanoseconds of another may leave them as they were.
_CLOCK_STEP = 20_000_000
_OPENS_A_CELL = re.compile(rb'(^|[,;\t|])"')


@dataclass(frozen=True)
class Change:
    # Whether the rows take the place of all earlier ones, or follow them. The sheet is None if there are none.
    is_whole: bool
    sheet: Sheet | None
    # How many lines were left out, as they were no rows.
    bad_lines: int = 0


def table_files(path: Path) -> dict[str, os.stat_result]:
    """A file by its name; or the tables in a folder, but for hidden ones, by their paths within it."""
    try:
        return _files_in(str(path), "") if path.is_dir() else {path.name: path.stat()}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _files_in(folder: str, prefix: str) -> dict[str, os.stat_result]:
    found: dict[str, os.stat_result] = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in _TABLE_LOGS or entry.name.endswith(".metadata.json"):
                raise InputError(f"{folder} holds a table whose files include removed rows. Export it to Parquet")
            if entry.name.startswith((".", "_", "~$")):
                continue
            # It may be renamed meanwhile.
            with suppress(FileNotFoundError):
                if entry.is_dir():
                    found |= _files_in(entry.path, f"{prefix}{entry.name}/")
                elif entry.name.lower().endswith(_TABLES):
                    found[prefix + entry.name] = entry.stat()
    return found


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class GrowingFile:
    def __init__(self, path: Path, name: Path, dialect: Dialect, expected: list[str]) -> None:
        """`name` is its path within its folder, which may hold columns, as in day=2025-01-01/log.csv."""
        self.path, self._name, self._dialect, self._expected = path, name, dialect, expected
        self.is_json = path.suffix.lower() in JSON
        self.forget()

    def forget(self) -> None:
        """The next change will be the whole file."""
        # As it was at the last look; and whether any later change must show in that.
        self._status: os.stat_result | None = None
        self._is_sure = False
        # If lines can be added to it: a sheet of its first row, its first line's cells, and its encoding.
        self._first: Sheet | None = None
        self._header: list[str] = []
        self._encoding = "utf-8"
        # How many bytes and lines have been read, and what follows the last whole line.
        self._end, self._lines, self._unfinished = 0, 0, b""
        # The checksum of each block that has been read; how many are yet to be checked since the file last changed;
        # and whose turn it is.
        self._sums: list[int] = []
        self._unchecked, self._turn = 0, 0

    def is_as_read(self, status: os.stat_result) -> bool:
        return self._is_sure and not self._unchecked and self._has_stamp(status)

    def changes(self) -> Change:
        """Raises an InputError if the file cannot be read as it stands."""
        with self.path.open("rb") as file:
            status = os.fstat(file.fileno())
            is_sure = time.time_ns() - status.st_ctime_ns > _CLOCK_STEP
            if not (self._is_sure and self._has_stamp(status)):
                self._unchecked = len(self._sums)
            self._is_sure = False
            change = self._added(file, status.st_size) if self._is_intact(file, status) else None
            change = change or self._whole(file, status.st_size)
        # A large file is not written twice in an instant.
        self._status, self._is_sure = status, is_sure or (change.is_whole and status.st_size > 1 << 22)
        return change

    def last_line(self) -> Sheet | None:
        """The row of a last line that has no line end, if it has all its cells."""
        if self._first and self._unfinished.strip():
            with suppress(InputError, UnicodeError, csv.Error):
                return self._parsed(self._unfinished + b"\n").sheet
        return None

    def _has_stamp(self, status: os.stat_result) -> bool:
        return self._status is not None and stamp_of(self._status) == stamp_of(status)

    def _is_intact(self, file: IO[bytes], status: os.stat_result) -> bool:
        """Whether the lines that were read seem unchanged. To check them all at once would take time by their number.

        An edit that moves later bytes shows in the last blocks. Any other is found when its block's turn comes.
        """
        if not (self._first and self._status) or status.st_ino != self._status.st_ino or status.st_size < self._end:
            return False
        added, count = max(status.st_size - self._status.st_size, 0), len(self._sums)
        is_edited = not added and status.st_mtime_ns != self._status.st_mtime_ns
        turns = min(
            count if is_edited else _BLOCKS_AT_A_LOOK + _CHECKED_PER_NEW_BYTE * added // _BLOCK, self._unchecked
        )
        blocks = {(self._turn + turn) % count for turn in range(turns)} | {0, max(count - 2, 0), count - 1}
        self._unchecked, self._turn = self._unchecked - turns, (self._turn + turns) % count
        return all(zlib.crc32(self._block(file, block)) == self._sums[block] for block in blocks)

    def _block(self, file: IO[bytes], block: int) -> bytes:
        file.seek(block * _BLOCK)
        return file.read(min(_BLOCK, self._end - block * _BLOCK))

    def _advance(self, lines: bytes, unfinished: bytes) -> None:
        """Notes that these bytes have been read too."""
        rest = memoryview(lines)
        if room := -self._end % _BLOCK:
            self._sums[-1], rest = zlib.crc32(rest[:room], self._sums[-1]), rest[room:]
        self._sums += [zlib.crc32(rest[start : start + _BLOCK]) for start in range(0, len(rest), _BLOCK)]
        self._end, self._lines, self._unfinished = self._end + len(lines), self._lines + lines.count(b"\n"), unfinished

    def _whole(self, file: IO[bytes], size: int) -> Change:
        self.forget()
        file.seek(0)
        content = file.read(size)
        start = content[:_BLOCK]
        has_lines = b"\0" not in start and (b"\n" in start or b"\r" not in start)
        if not has_lines or self.path.suffix.lower() not in (".csv", ".tsv", ".txt", ".log", "", *JSON):
            return Change(True, self._read(content))
        lines = content[: self._end_of_lines(content)]
        if sheet := self._read(lines):
            self._advance(lines, content[len(lines) :])
            self._note_layout(sheet, start)
        return Change(True, sheet)

    def _read(self, content: bytes) -> Sheet | None:
        """From a copy, so that it cannot change meanwhile."""
        with scratch_folder() as folder:
            (copy := folder / self._name).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            try:
                sheet = read_table(folder if len(self._name.parts) > 1 else copy, self._dialect, self._expected)
            except InputError as error:
                if "is empty, or has a header and no rows" in str(error):
                    return None
                raise InputError(str(error).replace(str(copy), str(self.path))) from None
            if not self.is_json and b"\0" not in content[:_BLOCK] and not content.isascii():
                self._encoding = find_encoding(copy, self.path)
        return replace(sheet, origins=[(self.path, numbers + self._lines) for _, numbers in sheet.origins])

    def _note_layout(self, sheet: Sheet, start: bytes) -> None:
        """Lines can be added, unless titles stand above the header."""
        if not self.is_json:
            line = start.partition(b"\n")[0].decode(self._encoding, "replace").strip("\ufeff\r")
            self._header = next(csv.reader([line], delimiter=sheet.delimiter), [])
            names = [normal_name(cell) for cell in self._header if cell.strip()]
            if not names or len({*names}) < len(names) or not {*names} <= sheet.headers.keys():
                return
        self._first = replace(sheet.take(np.arange(1)), origins=sheet.origins[:1])

    def _added(self, file: IO[bytes], size: int) -> Change | None:
        """None if the new lines need the whole file in order to be understood."""
        file.seek(self._end)
        content = file.read(size - self._end)
        lines = content[: self._end_of_lines(content)]
        if not self.is_json and b'\\"' in lines:
            return None
        try:
            change = self._parsed(lines) if lines.strip() else Change(False, None)
        except (UnicodeError, csv.Error):
            return None
        self._advance(lines, content[len(lines) :])
        return change

    def _parsed(self, lines: bytes) -> Change:
        """The rows of some whole lines. DuckDB would take far longer to start than a request does."""
        assert self._first is not None
        if self.is_json:
            sheet = self._read(lines)
            return Change(False, sheet and self._completed(sheet, is_constant=False))
        text = io.StringIO(lines.decode(self._encoding).replace("\ufeff", ""), newline=None)
        found = csv.reader(text, delimiter=self._first.delimiter)
        records = [cells for cells in found if any(map(str.strip, cells)) and cells != self._header]
        rows = [cells for cells in records if len(cells) == len(self._header)]
        if not rows:
            return Change(False, None, len(records))
        by_column = zip(map(str.strip, self._header), *rows, strict=True)
        table = pa.table({name: pa.array(cells) for name, *cells in by_column if name})
        sheet = Sheet(
            table, [(self.path, self._lines + 1 + np.arange(len(rows)))], self._dialect, self._first.delimiter
        )
        return Change(False, self._completed(sheet, is_constant=True), len(records) - len(rows))

    def _completed(self, sheet: Sheet, is_constant: bool) -> Sheet:
        """With the columns that it lacks of the first row's: those of its folder's name, or keys that JSON left out."""
        assert self._first is not None
        table = sheet.table
        for key in self._first.headers.keys() - {*sheet.headers, *self._first.index}:
            cells = pa.repeat(self._first.column(key)[0], len(sheet)) if is_constant else pa.nulls(len(sheet))
            table = table.add_column(0, self._first.headers[key], cells)
        return sheet if table is sheet.table else replace(sheet, table=table)

    def _end_of_lines(self, content: bytes) -> int:
        """Where the last whole line ends. A line end within a quoted cell that is still open ends none."""
        end = start = content.rfind(b"\n") + 1
        if self.is_json or content.count(b'"', 0, end) % 2 == 0:
            return end
        while start and end - start < _BLOCK:
            line_end, start = start, content.rfind(b"\n", 0, start - 1) + 1
            if content.count(b'"', start, line_end) % 2:
                return start if _OPENS_A_CELL.search(content[start:line_end]) else end
        return end
