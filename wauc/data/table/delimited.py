"""Reads CSV and TSV. DuckDB finds the dialect, and reads the cells."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.files import scratch_folder
from ...errors import InputError
from .rows import DELIMITERS, HEAD_ROWS, RawRows, lines_above_header, marking_last
from .sheet import MAX_COLUMNS, flags, matches, may_contain
from .text_files import MAX_LINE, is_plain_utf8, text_blocks

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# DuckDB is to download nothing, to use one core, and to write no files of its own.
_DUCKDB_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 1,
    "temp_directory": "",
}
# The memory that DuckDB gets for a narrow table.
_LEAST_MEGABYTES = 256
# A file of up to this size needs no limit on memory.
_SMALL_FILE_BYTES = 1 << 20
# The rows from which DuckDB tells the dialect, beyond those up to the first quotation mark.
_SAMPLE_ROWS = 20_480
# Every cell is text, and rows may be short. Which rows are the header and the table is for `rows.py` to say.
_AS_IT_STANDS = (
    "header = false, comment = '', all_varchar = true, nullstr = chr(1), hive_partitioning = false, parallel = false, "
    f"compression = 'none', max_line_size = {2 * MAX_LINE}, buffer_size = {4 * MAX_LINE}"
)
# DuckDB takes a path with any of these for a pattern, and cannot open one that is not Unicode.
_NOT_LITERAL = re.compile(r"[*?\[\\\ud800-\udfff]")
# A quotation mark, and one after a backslash.
_QUOTING_MARKS = ('"', '\\"')
# A mark within a cell, as in 5" pipe, opens nothing.
_QUOTED_CELL = re.compile(rf'(?<![^{DELIMITERS}\n]) ?"([^"\\]|""|\\.)*+"', re.DOTALL)
# Columns beyond those of the first rows. Later rows fill them if they end in delimiters that the header lacks.
_SPARE_COLUMNS = 8
_TOO_MANY_FIELDS = "more fields than the header has. Quote a value that holds the delimiter"


class _CsvDialect(NamedTuple):
    delimiter: str
    # Both are empty for a file that quotes no cell.
    quote: str
    escape: str


@dataclass
class _LineCounts:
    """What is noted of a file's lines before they are parsed."""

    total: int = 0
    # The first block of lines, and how many of those are above the header.
    head: str = ""
    titles: int = 0
    # The lines that are not empty.
    filled: int = 0
    # The bytes of the longest line.
    longest: int = 0
    # Whether the file holds more than white space.
    has_content: bool = False
    # DuckDB passes over empty lines, and row numbers count them. For each: how many filled lines come before it.
    filled_before_empty: list[int] = field(default_factory=list)
    # For each of the `_QUOTING_MARKS` that occurs, a line by which it has first come.
    first_seen: dict[str, int] = field(default_factory=dict)

    def add(self, block: str) -> None:
        """Counts the next block of whole lines."""
        characters = np.frombuffer(block.encode(), np.uint8)
        line_ends = np.flatnonzero(characters == ord("\n"))
        # The last length is that of what follows the last line end.
        lengths = np.diff(line_ends, prepend=-1, append=len(characters)) - 1
        empty_lines = self.total + np.flatnonzero(lengths[:-1] == 0)
        empty_before = len(self.filled_before_empty) + np.arange(len(empty_lines))
        self.filled_before_empty += (empty_lines - empty_before).tolist()
        self.total += len(lengths) - 1
        self.filled += int(np.count_nonzero(lengths))
        self.longest = max(self.longest, int(lengths.max()))
        self.has_content = self.has_content or bool(block.strip())
        for mark in _QUOTING_MARKS:
            # One character is found far more quickly than two.
            if mark[0] in block and mark in block:
                self.first_seen.setdefault(mark, self.total)

    def row_numbers(self, positions: np.ndarray) -> np.ndarray:
        """The numbers that a spreadsheet would give to the rows at these positions among DuckDB's."""
        empty_before = np.searchsorted(self.filled_before_empty, positions, "right")
        return positions + empty_before + 1


@dataclass
class Delimited:
    """A file of delimited text."""

    path: Path
    # What messages call the file.
    shown: Path
    encoding: str
    # The names that mark the header.
    expected: Collection[str]
    # Known once the first batch of `rows` has been read.
    delimiter: str = ","

    def rows(self, batch_cells: int) -> Iterator[RawRows]:
        """Batches of about `batch_cells` cells, all as text. Where a row ends early, its other cells are null."""
        import duckdb

        with self._as_plain_utf8() as (plain, lines):
            if not lines.has_content:
                return
            try:
                with _connect(plain, lines) as database:
                    yield from self._parse(database, plain, lines, batch_cells)
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise self._explained(str(error).replace(str(plain), str(self.shown))) from None

    @contextmanager
    def _as_plain_utf8(self) -> Iterator[tuple[Path, _LineCounts]]:
        """The file, or else a converted copy, with the counts of its lines.

        DuckDB reads only UTF-8 with one kind of line end, and takes a byte-order mark for part of a quoted cell.
        """
        blocks = text_blocks(self.path, self.shown, self.encoding)
        path = self.path.resolve()
        if not _NOT_LITERAL.search(path.as_posix()) and is_plain_utf8(path, self.encoding):
            yield path, self._count_lines(blocks)
            return
        with scratch_folder() as folder:
            copy = folder / "table.csv"
            yield copy, self._count_lines(_written_to(copy, blocks))

    def _count_lines(self, blocks: Iterator[str]) -> _LineCounts:
        lines = _LineCounts()
        for block in blocks:
            if lines.total == 0:
                lines.head = block
                lines.titles = lines_above_header(block, self.expected)
            lines.add(block)
        return lines

    def _parse(
        self, database: "DuckDBPyConnection", path: Path, lines: _LineCounts, batch_cells: int
    ) -> Iterator[RawRows]:
        dialect = _sniff(database, path, lines)
        self.delimiter = dialect.delimiter
        width = _most_cells(lines.head, dialect)
        if width > MAX_COLUMNS:
            raise InputError(f"{self.shown} has {width:,} columns; the limit is {MAX_COLUMNS:,}")

        columns = {f"column{position}": "VARCHAR" for position in range(width + _SPARE_COLUMNS)}
        options = "auto_detect = false, null_padding = true, delim = ?, quote = ?, escape = ?, columns = ?"
        relation = database.sql(f"FROM read_csv(?, {options}, {_AS_IT_STANDS})", params=[str(path), *dialect, columns])

        batch_rows = max(batch_cells // width, HEAD_ROWS)
        rows_read = 0
        lines_read = 0
        for batch, is_last in marking_last(relation.to_arrow_reader(batch_rows)):
            positions = np.arange(rows_read, rows_read + len(batch))
            rows = self._without_spare_columns(RawRows(pa.table(batch), lines.row_numbers(positions)), width)
            rows_read += len(rows)
            lines_read += len(rows)
            if dialect.quote:
                lines_read += self._lines_within_cells(rows)
            # DuckDB drops all that follows a quotation mark which is never closed.
            if is_last and lines_read < lines.filled:
                raise self._unclosed_quote(rows)
            yield rows

    def _without_spare_columns(self, rows: RawRows, width: int) -> RawRows:
        """The first `width` columns of the rows. A value in any other is refused."""
        for cells in rows.table.columns[width:]:
            if cells.null_count < len(cells):
                is_filled = matches(cells, r"\S")
                if is_filled.any():
                    raise InputError(f"{self.shown}, row {rows.numbers[is_filled.argmax()]}: {_TOO_MANY_FIELDS}")
        return RawRows(rows.table.select(range(width)), rows.numbers)

    def _lines_within_cells(self, rows: RawRows) -> int:
        """How many further lines the rows fill, because their quoted cells hold line ends."""
        lines = 0
        for column, cells in enumerate(rows.table.columns):
            if may_contain(cells, "\n"):
                lines += pc.sum(pc.count_substring_regex(cells, "\n+")).as_py() or 0
                for row in np.flatnonzero(flags(pc.match_substring(cells, "\n"))).tolist():
                    self._refuse_swallowed_rows(rows, row, column)
        return lines

    def _refuse_swallowed_rows(self, rows: RawRows, row: int, column: int) -> None:
        """Refuses a cell of several lines that two stray quotation marks have made of several rows.

        The lines of such a cell hold just the delimiters of the end of a row, of whole rows, and of the start of one.
        """
        delimiters_in_a_row = sum(cells[row].is_valid for cells in rows.table.columns) - 1
        cell = rows.table.column(column)[row].as_py()
        delimiters = [line.count(self.delimiter) for line in cell.split("\n")]
        whole_rows = len(delimiters) - 2
        if_swallowed = [delimiters_in_a_row - column, *[delimiters_in_a_row] * whole_rows, column]
        if delimiters_in_a_row == 0 or delimiters != if_swallowed:
            return
        # Two lines of prose may well have a few commas in just these places.
        may_be_chance = whole_rows == 0 and delimiters_in_a_row <= 3 and self.delimiter != "\t"
        if not may_be_chance:
            where = f"{self.shown}, column {column + 1}, row {rows.numbers[row]}"
            raise InputError(f"{where}: a stray quotation mark swallows {len(delimiters) - 1} of the next rows")

    def _unclosed_quote(self, last_rows: RawRows) -> InputError:
        """The error for a file that DuckDB stopped reading at the end of these rows."""
        number = last_rows.numbers[-1]
        if None not in last_rows.cells(-1):
            # The last row is whole, so the quotation mark is in the next.
            number += 1
        return InputError(f"{self.shown}, row {number}: a quotation mark is opened and never closed")

    def _explained(self, message: str) -> InputError:
        """DuckDB's message, in the user's terms. Its errors have one class, so only their text tells them apart."""
        match = re.search(r"CSV Error on Line: (?P<line>\d+)", message)
        if "Error when sniffing" in message:
            return InputError(f"{self.shown} has no delimiter and quotation marks that fit its rows. Save it as CSV")
        if match is None:
            first_line = message.strip().splitlines()[0]
            return InputError(f"cannot read {self.shown}: {first_line[:300]}")
        if "Expected Number of Columns" in message:
            problem = _TOO_MANY_FIELDS
        else:
            problem = "a quotation mark is opened, and not closed at the end of its cell"
        return InputError(f"{self.shown}, row {match['line']}: {problem}")


def _written_to(path: Path, blocks: Iterator[str]) -> Iterator[str]:
    """The same blocks, which are written to a file as they pass."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for block in blocks:
            file.write(block)
            yield block


def _connect(path: Path, lines: _LineCounts) -> "DuckDBPyConnection":
    """A connection with the memory that a file needs."""
    import duckdb

    if path.stat().st_size <= _SMALL_FILE_BYTES:
        return _database_for_small_files(os.getpid()).cursor()
    # DuckDB holds thousands of rows at a time, however wide they are. A cell takes two characters or more.
    most_columns = min(lines.longest // 2, MAX_COLUMNS)
    megabytes = _LEAST_MEGABYTES + most_columns // 4
    return duckdb.connect(config=_DUCKDB_SETTINGS | {"memory_limit": f"{megabytes}MB"})


@cache
def _database_for_small_files(process_id: int) -> "DuckDBPyConnection":
    """A process's one empty database. To start one takes longer than to read and score a served request."""
    import duckdb

    return duckdb.connect(config=_DUCKDB_SETTINGS)


def _sniff(database: "DuckDBPyConnection", path: Path, lines: _LineCounts) -> _CsvDialect:
    """The dialect that DuckDB finds under the titles. Only a double quotation mark ever quotes."""
    # A sample without a quoted cell would say nothing of how the file quotes.
    sample_rows = max(lines.first_seen.values(), default=0) + _SAMPLE_ROWS
    # Under a header that ends in a delimiter, DuckDB would rather cut a quoted cell in two than see a short row.
    header = lines.head.split("\n", lines.titles + 1)[lines.titles]
    rows_may_be_short = header.rstrip(" ").endswith(tuple(DELIMITERS))
    options = f"skip = ?, sample_size = ?, null_padding = ?, ignore_errors = true, {_AS_IT_STANDS}"
    query = f"SELECT Delimiter, Quote, Escape FROM sniff_csv(?, {options})"
    (sniffed,) = database.execute(query, [str(path), lines.titles, sample_rows, rows_may_be_short]).fetchall()
    delimiter, quote, escape = sniffed
    if quote == "(empty)":
        return _CsvDialect(delimiter, quote="", escape="")
    return _CsvDialect(delimiter, quote='"', escape="\\" if escape == "\\" else '"')


def _most_cells(text: str, dialect: _CsvDialect) -> int:
    """How many cells the widest of a text's first rows has."""
    lines = text.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    if dialect.quote:
        # A cell of several lines makes one row of them.
        lines = _QUOTED_CELL.sub("", "\n".join(lines)).split("\n")
    return 1 + max(line.count(dialect.delimiter) for line in lines)
