"""Reads the lines that were appended to a CSV or JSON Lines file, by the layout of the file's earlier lines."""

import csv
import io
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from ...common.names import normal_name
from .rows import unnamed
from .sheet import Sheet
from .text_files import BYTE_ORDER_MARK

# The start of a quoted cell that is still open is sought this many bytes back.
_LONGEST_OPEN_CELL = 1 << 16
_QUOTE_AT_START_OF_CELL = re.compile(rb'(^|[,;\t|])"')


class ParsedLines(NamedTuple):
    """The rows of some lines."""

    # None if there are no rows.
    sheet: Sheet | None
    # How many lines were left out, as they had the wrong number of cells.
    bad_lines: int = 0


@dataclass(frozen=True)
class Layout:
    """What a file's earlier lines show of how to read the next ones."""

    first_row: Sheet
    # For CSV: the cells of the first line, as they are written and up to the last name; and the file's encoding.
    header: list[str] = field(default_factory=list)
    encoding: str = "utf-8"

    @classmethod
    def of_json(cls, sheet: Sheet) -> Self:
        """The layout of a JSON Lines file that was read as `sheet`."""
        return cls(_first_row(sheet))

    @classmethod
    def of_csv(cls, sheet: Sheet, start: bytes, encoding: str) -> Self | None:
        """The layout of a CSV file that begins with `start`, and was read as `sheet`.

        None unless the first line is the header, as when titles stand above that; and if rows are wider than it.
        """
        first_line, _, _ = start.partition(b"\n")
        text = first_line.decode(encoding, "replace").strip(BYTE_ORDER_MARK + "\r")
        header = _without_empty_end(next(csv.reader([text], delimiter=sheet.delimiter), []))
        names = [normal_name(cell) for cell in header if cell.strip()]
        are_distinct = len(set(names)) == len(names)
        if not names or not are_distinct or not set(names) <= sheet.headers.keys():
            return None
        has_row_names = bool(header[0].strip()) and unnamed(0) in sheet.headers.keys() - set(names)
        if has_row_names or unnamed(len(header)) in sheet.headers:
            return None
        return cls(_first_row(sheet), header, encoding)

    def parse_csv(self, lines: bytes, lines_before: int) -> ParsedLines:
        """The rows of some whole lines of CSV. Raises UnicodeError or csv.Error if they cannot be read on their own.

        This uses Python's reader, as DuckDB would take far longer to start than a request does.
        """
        text = lines.decode(self.encoding).replace(BYTE_ORDER_MARK, "")
        rows = []
        bad_lines = 0
        for cells in csv.reader(io.StringIO(text, newline=None), delimiter=self.first_row.delimiter):
            filled = _without_empty_end(cells)
            if not filled or filled == self.header:
                continue
            if len(filled) <= len(self.header) <= len(cells):
                rows.append(cells[: len(self.header)])
            else:
                bad_lines += 1
        if not rows:
            return ParsedLines(None, bad_lines)
        return ParsedLines(self._with_folder_columns(self._sheet(rows, lines_before)), bad_lines)

    def with_absent_keys(self, sheet: Sheet) -> Sheet:
        """A sheet of later JSON lines, with a blank column for each key that those lines leave out."""
        columns = {key: pa.nulls(len(sheet)) for key in self._keys_absent_from(sheet)}
        return self._with_columns(sheet, columns)

    def _sheet(self, rows: list[list[str]], lines_before: int) -> Sheet:
        columns = {}
        for name, cells in zip(self.header, zip(*rows, strict=True), strict=True):
            if name.strip():
                columns[name.strip()] = pa.array(cells)
        origins = [(self.first_row.path, lines_before + 1 + np.arange(len(rows)))]
        return Sheet(pa.table(columns), origins, self.first_row.dialect, self.first_row.delimiter, has_types=False)

    def _with_folder_columns(self, sheet: Sheet) -> Sheet:
        """A sheet of later CSV lines, with the columns that a folder's name gives to every row, as day=2025-01-01."""
        columns = {}
        for key in self._keys_absent_from(sheet):
            (value,) = self.first_row.column(key)
            columns[key] = pa.repeat(value, len(sheet))
        return self._with_columns(sheet, columns)

    def _keys_absent_from(self, sheet: Sheet) -> list[str]:
        """The columns of the first row that a sheet lacks, but for a data frame's index."""
        absent = [key for key in self.first_row.headers if key not in sheet.headers]
        return [key for key in absent if key not in self.first_row.index]

    def _with_columns(self, sheet: Sheet, columns: dict[str, pa.Array]) -> Sheet:
        """The sheet with more columns. They go in front, so that its last column is still the last cell of a line."""
        if not columns:
            return sheet
        table = sheet.table
        for key, cells in columns.items():
            table = table.add_column(0, self.first_row.headers[key], cells)
        return replace(sheet, table=table)


def end_of_last_line(content: bytes) -> int:
    """The position after the last line end, or 0 if there is none."""
    return content.rfind(b"\n") + 1


def end_of_last_csv_row(content: bytes) -> int:
    """The position after the last line end that ends a row. One within a quoted cell that is still open does not."""
    end = end_of_last_line(content)
    if _has_paired_quotes(content, 0, end):
        return end
    # Go back, line by line, to the quotation mark that has no partner.
    line_start = end
    while line_start > 0 and end - line_start < _LONGEST_OPEN_CELL:
        line_end = line_start
        line_start = content.rfind(b"\n", 0, line_end - 1) + 1
        if not _has_paired_quotes(content, line_start, line_end):
            # A mark within a cell, as in 5" pipe, opens nothing.
            opens_a_cell = _QUOTE_AT_START_OF_CELL.search(content[line_start:line_end])
            return line_start if opens_a_cell else end
    return end


def _has_paired_quotes(content: bytes, start: int, end: int) -> bool:
    return content.count(b'"', start, end) % 2 == 0


def _without_empty_end(cells: list[str]) -> list[str]:
    """A line's cells up to the last filled one. Delimiters that end a line add no columns."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _first_row(sheet: Sheet) -> Sheet:
    return sheet.take(np.arange(1))
