"""Follows a table's file while it is being written to, and reads again only what is new.

Each time `GrowingFile.changes` is called, one of two things happens. If the lines that were read before seem unchanged,
only the lines after them are read. Otherwise, and for a format that has no lines, the whole file is.
"""

import csv
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from ...common.files import scratch_folder
from ...errors import InputError
from ...settings.datasets import Dialect
from .appended_lines import Layout, ParsedLines, end_of_last_csv_row, end_of_last_line
from .formats import ARROW, COMPRESSED, EXCEL, JSON, PARQUET
from .reader import EmptyTableError, read_table
from .sheet import Sheet
from .text_files import find_encoding

# How the names of a folder's tables end.
_TABLE_ENDINGS = tuple(
    suffix + compression
    for suffix in (".csv", ".tsv", ".zip", *PARQUET, *ARROW, *JSON, *EXCEL)
    for compression in ("", *COMPRESSED)
)
_HIDDEN_PREFIXES = (".", "_", "~$")
# Where Delta and Hudi list a table's files, among which are those of removed rows.
_VERSIONED_TABLE_FOLDERS = ("_delta_log", ".hoodie")
# The suffixes of the files to which lines can be appended.
_LINE_SUFFIXES = (".csv", ".tsv", ".txt", ".log", "", *JSON)
# The first bytes of a file, which show whether it has lines, and hold its header.
_START_BYTES = 1 << 16

# The part of a file that has been read is checked for edits in blocks of this many bytes.
_BLOCK = 1 << 16
# To check all blocks at once would take time by the file's size. So each look at the file checks only this many,
_BLOCKS_PER_CHECK = 16
# and this many bytes more for each byte that was appended, so that the checks keep up with the file.
_CHECKED_PER_NEW_BYTE = 1000

# A file's times move in steps, so a change within this many nanoseconds of another may leave them as they were.
_CLOCK_STEP = 20_000_000
# A file of more bytes than this is not written twice within one such step.
_LARGE_FILE = 1 << 22


@dataclass(frozen=True)
class Change:
    """What has changed in a file since it was last read."""

    # Whether the rows take the place of all earlier ones, rather than follow them.
    is_whole: bool
    # None if there are no rows.
    sheet: Sheet | None
    # How many lines were left out, as they were no rows.
    bad_lines: int = 0


class GrowingFile:
    """A table's file that may be appended to, edited or replaced at any time."""

    def __init__(self, path: Path, name: Path, dialect: Dialect, expected: list[str]) -> None:
        """`name` is the file's path within the log's folder, which may hold columns, as in day=2025-01-01/log.csv."""
        self.path = path
        self.is_json = path.suffix.lower() in JSON
        self._name = name
        self._dialect = dialect
        self._expected = expected
        self.forget()

    def forget(self) -> None:
        """Forgets all that was read, so that the next change is the whole file."""
        # The file's status when it was last read, and whether any later change is bound to show in its stamp.
        self._status: os.stat_result | None = None
        self._stamp_is_reliable = False
        # None unless appended lines can be read on their own.
        self._layout: Layout | None = None
        # The whole lines that have been read, as their checksums and their number; and the bytes that followed them.
        self._checksums = _Checksums()
        self._lines_read = 0
        self._unfinished_line = b""

    def is_up_to_date(self, status: os.stat_result) -> bool:
        """Whether a file of this status is known to be unchanged, so that `changes` would find nothing."""
        return self._has_same_stamp(status) and self._checksums.all_checked

    def changes(self) -> Change:
        """Reads what has changed since the last call. Raises InputError if the file cannot be read as it stands."""
        with self.path.open("rb") as file:
            status = os.fstat(file.fileno())
            # On Windows, the first of these is the time of creation.
            changed_at = max(status.st_ctime_ns, status.st_mtime_ns)
            has_settled = time.time_ns() - changed_at > _CLOCK_STEP
            if not self._has_same_stamp(status):
                self._checksums.mark_all_unchecked()
            # If the reading fails, the next call must look again.
            self._stamp_is_reliable = False
            change = None
            if self._was_only_appended_to(file, status):
                change = self._read_appended(file, status.st_size)
            if change is None:
                change = self._read_whole(file, status.st_size)
        self._status = status
        self._stamp_is_reliable = has_settled or (change.is_whole and status.st_size > _LARGE_FILE)
        return change

    def last_line(self) -> Sheet | None:
        """The row of a last line that has no line end, if that line has all its cells."""
        if self._layout is None or not self._unfinished_line.strip():
            return None
        try:
            return self._parse(self._unfinished_line + b"\n").sheet
        except (InputError, UnicodeError, csv.Error):
            return None

    def _has_same_stamp(self, status: os.stat_result) -> bool:
        """Whether the stamp shows that the file has not been touched since it was last read."""
        if self._status is None or not self._stamp_is_reliable:
            return False
        return stamp_of(status) == stamp_of(self._status)

    def _was_only_appended_to(self, file: IO[bytes], status: os.stat_result) -> bool:
        """Whether the lines that were read seem unchanged, and further ones can be read on their own."""
        if self._layout is None or self._status is None:
            return False
        is_replaced = status.st_ino != self._status.st_ino
        if is_replaced or status.st_size < self._checksums.size:
            return False
        new_bytes = max(status.st_size - self._status.st_size, 0)
        if new_bytes == 0 and status.st_mtime_ns != self._status.st_mtime_ns:
            # The file was written to and has not grown, so it was probably edited.
            return self._checksums.check(file, most_blocks=self._checksums.blocks)
        return self._checksums.check(file, most_blocks=_BLOCKS_PER_CHECK + _CHECKED_PER_NEW_BYTE * new_bytes // _BLOCK)

    def _read_appended(self, file: IO[bytes], size: int) -> Change | None:
        """The rows after the lines that were read. None if the new lines can only be understood with the whole file."""
        file.seek(self._checksums.size)
        lines, unfinished_line = self._split(file.read(size - self._checksums.size))
        if not self.is_json and b'\\"' in lines:
            # Only the whole file shows whether a backslash escapes a quotation mark.
            return None
        try:
            parsed = self._parse(lines) if lines.strip() else ParsedLines(None)
        except (UnicodeError, csv.Error):
            return None
        self._mark_as_read(lines, unfinished_line)
        return Change(is_whole=False, sheet=parsed.sheet, bad_lines=parsed.bad_lines)

    def _read_whole(self, file: IO[bytes], size: int) -> Change:
        """All the file's rows. If lines can be appended to the file, this also learns their layout."""
        self.forget()
        file.seek(0)
        content = file.read(size)
        start = content[:_START_BYTES]
        if not self._has_lines(start):
            with self._copy_of(content) as copy:
                return Change(is_whole=True, sheet=self._read_copy(copy))
        lines, unfinished_line = self._split(content)
        with self._copy_of(lines) as copy:
            sheet = self._read_copy(copy)
            if sheet is None:
                return Change(is_whole=True, sheet=None)
            if self.is_json:
                self._layout = Layout.of_json(sheet)
            else:
                encoding = "utf-8" if lines.isascii() else find_encoding(copy, self.path)
                self._layout = Layout.of_csv(sheet, start, encoding)
        self._mark_as_read(lines, unfinished_line)
        return Change(is_whole=True, sheet=sheet)

    def _has_lines(self, start: bytes) -> bool:
        """Whether a file that starts with these bytes is text in which the byte \\n ends each line."""
        is_binary_or_utf16 = b"\0" in start
        has_old_mac_line_ends = b"\r" in start and b"\n" not in start
        return self.path.suffix.lower() in _LINE_SUFFIXES and not is_binary_or_utf16 and not has_old_mac_line_ends

    def _split(self, content: bytes) -> tuple[bytes, bytes]:
        """The whole lines of some content, and the unfinished line after them."""
        end = end_of_last_line(content) if self.is_json else end_of_last_csv_row(content)
        return content[:end], content[end:]

    def _mark_as_read(self, lines: bytes, unfinished_line: bytes) -> None:
        self._checksums.extend(lines)
        self._lines_read += lines.count(b"\n")
        self._unfinished_line = unfinished_line

    def _parse(self, lines: bytes) -> ParsedLines:
        """The rows of whole lines that follow the lines that were read."""
        assert self._layout is not None
        if not self.is_json:
            return self._layout.parse_csv(lines, self._lines_read)
        with self._copy_of(lines) as copy:
            sheet = self._read_copy(copy)
        if sheet is None:
            return ParsedLines(None)
        return ParsedLines(self._layout.with_absent_keys(sheet))

    @contextmanager
    def _copy_of(self, content: bytes) -> Iterator[Path]:
        """A temporary file with this content, which cannot change while it is read. Its path ends as `name` does."""
        with scratch_folder() as folder:
            copy = folder / self._name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            yield copy

    def _read_copy(self, copy: Path) -> Sheet | None:
        """The rows of a `_copy_of`, or None if it has none. Messages and row numbers are those of the real file."""
        # A file in subfolders is read by way of the log's folder, so that the subfolders' names become columns.
        subfolders = len(self._name.parent.parts)
        source = copy.parents[subfolders] if subfolders else copy
        shown = self.path.parents[subfolders] if subfolders else self.path
        try:
            sheet = read_table(source, self._dialect, self._expected, shown=shown)
        except EmptyTableError:
            return None
        origins = [(self.path, self._lines_read + row_numbers) for _, row_numbers in sheet.origins]
        return replace(sheet, origins=origins)


class _Checksums:
    """A checksum for each block of the bytes that have been read from a file, by which an edit to them is found."""

    def __init__(self) -> None:
        # How many bytes the checksums cover. The last block may be short.
        self.size = 0
        self._checksums: list[int] = []
        # The blocks take turns: how many are still to be checked since the file last changed, and which is next.
        self._unchecked = 0
        self._next_block = 0

    @property
    def blocks(self) -> int:
        return len(self._checksums)

    @property
    def all_checked(self) -> bool:
        return self._unchecked == 0

    def mark_all_unchecked(self) -> None:
        self._unchecked = self.blocks

    def extend(self, content: bytes) -> None:
        """Covers the next bytes of the file too."""
        rest = memoryview(content)
        in_last_block = self.size % _BLOCK
        if in_last_block:
            missing = _BLOCK - in_last_block
            self._checksums[-1] = zlib.crc32(rest[:missing], self._checksums[-1])
            rest = rest[missing:]
        for start in range(0, len(rest), _BLOCK):
            self._checksums.append(zlib.crc32(rest[start : start + _BLOCK]))
        self.size += len(content)

    def check(self, file: IO[bytes], most_blocks: int) -> bool:
        """Whether the file still has the same first block, last two blocks, and up to `most_blocks` unchecked ones.

        An edit that moves later bytes shows in the last blocks. Any other is found when its block's turn comes.
        """
        count = min(most_blocks, self._unchecked)
        in_turn = {(self._next_block + step) % self.blocks for step in range(count)}
        self._unchecked -= count
        self._next_block = (self._next_block + count) % self.blocks
        last = self.blocks - 1
        at_the_ends = {0, max(last - 1, 0), last}
        return all(self._is_unchanged(file, block) for block in in_turn | at_the_ends)

    def _is_unchanged(self, file: IO[bytes], block: int) -> bool:
        start = block * _BLOCK
        file.seek(start)
        content = file.read(min(_BLOCK, self.size - start))
        return zlib.crc32(content) == self._checksums[block]


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    """The parts of a file's status that change when the file is written to or replaced."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def table_files(path: Path) -> dict[str, os.stat_result]:
    """The status of a file, by its name; or of each table in a folder that is not hidden, by its path in the folder."""
    try:
        if path.is_dir():
            return _tables_in(str(path), prefix="")
        return {path.name: path.stat()}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _tables_in(folder: str, prefix: str) -> dict[str, os.stat_result]:
    tables: dict[str, os.stat_result] = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            is_iceberg_metadata = entry.name.endswith(".metadata.json")
            if entry.name in _VERSIONED_TABLE_FOLDERS or is_iceberg_metadata:
                raise InputError(f"{folder} holds a table whose files include removed rows. Export it to Parquet")
            if entry.name.startswith(_HIDDEN_PREFIXES):
                continue
            # The entry may be renamed meanwhile.
            with suppress(FileNotFoundError):
                if entry.is_dir():
                    tables |= _tables_in(entry.path, prefix=f"{prefix}{entry.name}/")
                elif entry.name.lower().endswith(_TABLE_ENDINGS):
                    tables[prefix + entry.name] = entry.stat()
    return tables
