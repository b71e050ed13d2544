"""CSV and TSV. DuckDB finds the dialect, and reads the cells."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.files import scratch_folder
from ...errors import InputError
from .rows import HEAD_ROWS, RawRows, lines_above_header
from .sheet import MAX_COLUMNS, flags
from .text_files import MAX_LINE, text_blocks

_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_SETTINGS |= {"threads": 1, "temp_directory": ""}
_SAMPLE_ROWS = 20_480
# Every cell is text, and rows may be short. Which of them are the header and the table is for `rows.py` to say.
_AS_IT_STANDS = (
    "header = false, comment = '', all_varchar = true, nullstr = chr(1), hive_partitioning = false, parallel = false, "
    f"max_line_size = {2 * MAX_LINE}, buffer_size = {4 * MAX_LINE}"
)


@dataclass
class Delimited:
    path: Path
    shown: Path
    encoding: str
    # The names that mark the header.
    expected: Collection[str]
    delimiter: str = ","
    # DuckDB passes over empty lines, and row numbers count them. For each: how many other lines come before it.
    _empty: list[int] = field(default_factory=list)
    _titles: int = 0
    _filled_lines: int = 0
    _longest_line: int = 0
    # For a quotation mark, and for one after a backslash: a line by which the first has come.
    _first_lines: dict[str, int] = field(default_factory=dict)

    def rows(self, batch_cells: int) -> Iterator[RawRows]:
        """Every cell as text. Where a row ends early, its cells are null."""
        import duckdb

        with scratch_folder() as folder:
            if not self._copy(plain := folder / "table.csv"):
                return
            # DuckDB holds thousands of rows at a time, however wide they are. A cell takes two characters or more.
            megabytes = 256 + min(self._longest_line // 2, MAX_COLUMNS) // 4
            try:
                with duckdb.connect(config=_SETTINGS | {"memory_limit": f"{megabytes}MB"}) as database:
                    yield from self._parse(database, str(plain), batch_cells)
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise self._explained(str(error)) from None

    def _copy(self, plain: Path) -> bool:
        """DuckDB reads only UTF-8, with one kind of line end. False if the file is blank."""
        lines, is_filled = 0, False
        with plain.open("w", encoding="utf-8") as copy:
            for block in text_blocks(self.path, self.shown, self.encoding):
                self._titles = self._titles if lines else lines_above_header(block, self.expected)
                lengths = np.fromiter(map(len, block.split("\n")), int)
                empty = lines + np.flatnonzero(lengths[:-1] == 0)
                self._empty += (empty - len(self._empty) - np.arange(len(empty))).tolist()
                self._filled_lines += int(np.count_nonzero(lengths))
                self._longest_line = max(self._longest_line, int(lengths.max()))
                lines, is_filled = lines + len(lengths) - 1, is_filled or bool(block.strip())
                self._first_lines = {mark: lines for mark in ('"', '\\"') if mark in block} | self._first_lines
                copy.write(block)
        return is_filled

    def _parse(self, database: Any, path: str, batch_cells: int) -> Iterator[RawRows]:
        # A sample without a quoted cell would say nothing of how the file quotes.
        options = f"sample_size = {max(self._first_lines.values(), default=0) + _SAMPLE_ROWS}, {_AS_IT_STANDS}"
        query = f"SELECT Delimiter, Quote, Escape FROM sniff_csv(?, skip = ?, ignore_errors = true, {options})"
        ((self.delimiter, quote, escape),) = database.execute(query, [path, self._titles]).fetchall()
        marks = ["", ""] if quote == "(empty)" else ['"', "\\" if escape == "\\" else '"']
        query = f"FROM read_csv(?, delim = ?, quote = ?, escape = ?, null_padding = true, {options})"
        found = database.sql(query, params=[path, self.delimiter, *marks])
        if (width := len(found.columns)) > MAX_COLUMNS:
            raise InputError(f"{self.shown} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
        read = lines = 0
        for batch, following in pairwise(chain(found.to_arrow_reader(max(batch_cells // width, HEAD_ROWS)), [None])):
            assert batch is not None
            indices, read = np.arange(read, read + len(batch)), read + len(batch)
            rows = RawRows(pa.table(batch), indices + np.searchsorted(self._empty, indices, "right") + 1)
            lines += len(rows) + (self._lines_within_cells(rows) if marks[0] else 0)
            # DuckDB drops all that follows a quotation mark which is never closed.
            if following is None and lines < self._filled_lines:
                row = rows.numbers[-1] + (None not in rows.cells(-1))
                raise InputError(f"{self.shown}, row {row}: a quotation mark is opened and never closed")
            yield rows

    def _lines_within_cells(self, rows: RawRows) -> int:
        """How many further lines the cells fill. Refuses one that two stray quotation marks have made of many rows."""
        lines = 0
        for column, cells in enumerate(rows.table.columns):
            # One search of all the bytes is far quicker than one in each cell.
            if not any(b"\n" in bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks):
                continue
            lines += pc.sum(pc.count_substring_regex(cells, "\n+")).as_py() or 0
            for at in np.flatnonzero(flags(pc.match_substring(cells, "\n"))):
                gaps = sum(it[at].is_valid for it in rows.table.columns) - 1
                counts = [line.count(self.delimiter) for line in cells[at].as_py().split("\n")]
                fits = counts == [gaps - column, *[gaps] * (len(counts) - 2), column]
                if fits and gaps and (len(counts) > 2 or gaps > 3 or self.delimiter == "\t"):
                    where = f"{self.shown}, column {column + 1}, row {rows.numbers[at]}"
                    raise InputError(f"{where}: a stray quotation mark swallows {len(counts) - 1} of the next rows")
        return lines

    def _explained(self, message: str) -> InputError:
        if not (line := re.search(r"CSV Error on Line: (\d+)", message)):
            return InputError(f"cannot read {self.shown}: {message.strip().splitlines()[0][:300]}")
        problem = "a quotation mark is opened, and not closed at the end of its cell"
        if "Expected Number of Columns" in message:
            problem = "more fields than the header has. Quote a value that holds the delimiter"
        return InputError(f"{self.shown}, row {line[1]}: {problem}")
