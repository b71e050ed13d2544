"""Reads the workbooks of Excel and OpenDocument."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.messages import first_line
from ...common.names import normal_name
from ...errors import InputError, suggest
from ..precision import EXACT_INTEGERS_END
from .rows import HEAD_ROWS, RawRows, find_header, table_body
from .sheet import only_matching

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# How fastexcel writes a number that it may have rounded.
_MAYBE_ROUNDED = r"^-?(0|\d+\.\d+)$"


class _HeaderFit(NamedTuple):
    """What tells a table's header from a row of a data dictionary, which names the same columns. More is better."""

    expected_names: int = 0
    is_fuller_than_rows_above: bool = False
    # Labels repeat, and a list of names does not.
    has_repeats_below: bool = False


@dataclass(frozen=True)
class Workbook:
    """A workbook, of which one worksheet holds the table."""

    path: Path
    # What messages call the file.
    shown: Path
    # The worksheet that the user named, if any.
    wanted_sheet: str | None
    # The names that mark the header.
    expected: Collection[str]
    header_optional: bool
    notes: list[str]

    def rows(self) -> Iterator[RawRows]:
        """The table's rows, under the header's names. Nothing, if no worksheet has rows."""
        import fastexcel

        try:
            yield from self._read(fastexcel.read_excel(self.path.read_bytes()))
        except fastexcel.FastExcelError as error:
            raise InputError(f"cannot read {self.shown} as a workbook: {first_line(error)}") from None

    def _read(self, book: "ExcelReader") -> Iterator[RawRows]:
        heads = _first_rows_by_sheet(book)
        name = self._choose_sheet(heads)
        if name is None:
            return
        head = _numbered(heads[name], rows_above=0)
        header = find_header(self.shown, head, self.expected, self.header_optional, self.notes)
        if header is None:
            return
        head_is_whole_sheet = len(head) < HEAD_ROWS
        if head_is_whole_sheet and header.body_start == len(head):
            return
        rows = _numbered(_typed_rows(book, name, header.body_start), rows_above=header.body_start)
        names = [cell or "" for cell in header.names]
        yield from table_body(self.shown, names, [rows], is_padded=False, notes=self.notes)

    def _choose_sheet(self, heads: dict[str, pa.Table]) -> str | None:
        """The worksheet that the user named, or else the one whose header fits best. None if there is none."""
        if self.wanted_sheet:
            candidates = [name for name in heads if normal_name(name) == normal_name(self.wanted_sheet)]
            if not candidates:
                hint = suggest(self.wanted_sheet, heads)
                raise InputError(f"{self.shown} has no sheet {self.wanted_sheet!r} with rows. {hint}")
        elif heads:
            fits = {name: self._fit_of_header(head) for name, head in heads.items()}
            best = max(fits.values())
            candidates = [name for name, fit in fits.items() if fit == best]
        else:
            return None
        if len(candidates) > 1:
            listed = ", ".join(candidates)
            raise InputError(f"{self.shown} has the sheets {listed}. Choose one, with --sheet or `sheet`")
        (chosen,) = candidates
        others = [name for name in heads if name != chosen]
        if others:
            self.notes.append(f"{self.shown.name}: read the sheet {chosen}, and left out {', '.join(others)}.")
        return chosen

    def _fit_of_header(self, head: pa.Table) -> _HeaderFit:
        """How well the best of a worksheet's first rows would do as the header."""
        columns = [[normal_name(cell or "") for cell in column.to_pylist()] for column in head.columns]
        best = _HeaderFit()
        most_filled_above = 0
        for position, cells in enumerate(zip(*columns, strict=True)):
            filled = sum(map(bool, cells))
            named = [column for column in columns if column[position] in self.expected]
            if named:
                values_below = [[cell for cell in column[position + 1 :] if cell] for column in named]
                has_repeats = any(len(set(values)) < len(values) for values in values_below)
                best = max(best, _HeaderFit(len(named), filled > most_filled_above, has_repeats))
            most_filled_above = max(most_filled_above, filled)
        return best


def _first_rows_by_sheet(book: "ExcelReader") -> dict[str, pa.Table]:
    """The first rows, as text, of each worksheet that has any."""
    heads = {}
    for name in book.sheet_names:
        head = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string", eager=True)
        if len(head):
            heads[name] = pa.table(head)
    return heads


def _typed_rows(book: "ExcelReader", name: str, start: int) -> pa.Table:
    """A worksheet's rows from position `start`, with each column in the type that all its cells allow."""
    table = pa.table(book.load_sheet(name, header_row=None, skip_rows=start, schema_sample_rows=None, eager=True))
    columns = table.columns
    if any(_has_numbers_as_text(column) for column in columns):
        floats = pa.table(book.load_sheet(name, header_row=None, skip_rows=start, dtypes="float", eager=True))
        columns = [_with_all_digits(column, exact) for column, exact in zip(columns, floats.columns, strict=True)]
    return pa.table([_whole_if_possible(column) for column in columns], table.column_names)


def _numbered(table: pa.Table, rows_above: int) -> RawRows:
    return RawRows(table, rows_above + 1 + np.arange(len(table)))


def _has_numbers_as_text(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_string(column.type):
        return False
    return bool(pc.any(pc.match_substring_regex(column, _MAYBE_ROUNDED)).as_py())


def _with_all_digits(column: pa.ChunkedArray, exact: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column, with the text of the `exact` number in place of each rounded one.

    Where words stand among numbers, fastexcel writes the numbers as text with at most nine decimals.
    """
    if not _has_numbers_as_text(column):
        return column
    written = only_matching(column, _MAYBE_ROUNDED).cast(pa.float64())
    is_rounded = pc.not_equal(written, exact).fill_null(False)
    return pc.if_else(is_rounded, exact.cast(pa.string()), column)


def _whole_if_possible(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column as integers, if its numbers are all whole. A workbook holds every number as a float, ids too."""
    if not pa.types.is_floating(column.type):
        return column
    are_whole = pc.all(pc.equal(column, pc.floor(column))).as_py()
    if are_whole and pc.max(pc.abs(column)).as_py() < EXACT_INTEGERS_END:
        return column.cast(pa.int64())
    return column
