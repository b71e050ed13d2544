"""Finds the table among a file's rows: without titles, empty rows, repeats of the header and totals."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.messages import counted
from ...common.names import normal_name
from ...errors import InputError
from .sheet import flags

HEAD_ROWS = 100
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")
_TOTAL = re.compile(r"(?i)(grand |sub ?)?(totals?|totale|totaal|sum|summe|gesamt\w*|somme|suma)\s*(:.*|\(.*\))?")


@dataclass(frozen=True)
class RawRows:
    table: pa.Table
    # As a spreadsheet would number them.
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> "RawRows":
        if isinstance(which, slice):
            return RawRows(self.table[which], self.numbers[which])
        return self if which.all() else RawRows(self.table.filter(which), self.numbers[which])

    def cells(self, at: int) -> list[str | None]:
        values = (column[at].as_py() for column in self.table.columns)
        return [None if value is None else str(value).strip() for value in values]


def lines_above_header(text: str, expected: Collection[str]) -> int:
    """How many lines of a text are titles, whose commas say nothing about the table's delimiter."""
    lines = text.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    cells = [{normal_name(it).strip('"') for it in re.split("[,;\t|]", line)} for line in lines]
    return max(range(len(cells)), key=lambda at: (len(cells[at]) > 1, len(cells[at] & {*expected}), -at))


def find_header(path: Path, rows: RawRows, expected: Collection[str], notes: list[str]) -> int | None:
    """The first row that is about as full as the others, and holds the most `expected` names. None if all are empty."""
    columns = [column.to_pylist() for column in rows.table[:HEAD_ROWS].columns]
    names = [[normal_name(it) for it in cells if it and it.strip()] for cells in zip(*columns, strict=True)]
    if not (filled := {at: len(cells) for at, cells in enumerate(names) if cells}):
        return None
    most = max(filled.values())
    least = max(min(np.median(list(filled.values())), most - 1, 3), 1 + (most > 1))
    at = max((at for at in filled if filled[at] >= least), key=lambda at: (len({*names[at]} & {*expected}), -at))
    if above := sum(other < at for other in filled):
        notes.append(f"{path.name}: skipped {counted(above, 'row')} above the header, which is row {rows.numbers[at]}.")
    return at


def require_header(path: Path, header: list[str | None], expected: Collection[str]) -> None:
    """Names the layout of a file whose first row has none of the `expected` names, where that explains it."""
    names = [normal_name(cell) for cell in header if cell]
    if not expected or {*names} & {*expected}:
        return
    if len(names) == 1 and {*names[0].replace('"', "").split()} & {*expected}:
        raise InputError(f"{path} has spaces between its columns. Separate them with commas, semicolons or tabs")
    if 2 * sum(bool(_NUMBER.fullmatch(name)) for name in names) >= len(names) > 1:
        shown = ", ".join(names[:5])
        raise InputError(f"{path} seems to have no header, as it starts with {shown}. Add a first row of column names")


def with_row_names(header: list[str | None], rows: RawRows) -> list[str | None]:
    """R starts each row with its name, and leaves that column out of the header."""
    if len(rows) < 2 or header[-1] is not None or None in header[:-1]:
        return header
    names, last = rows.table.columns[0], rows.table.columns[-1]
    has_names = len(names.unique()) == len(rows) and not last.null_count and not _equals(last, "").all()
    return ["", *header[:-1]] if has_names else header


def body(
    path: Path, header: list[str | None], batches: Iterator[RawRows], padded: bool, notes: list[str]
) -> Iterator[RawRows]:
    """The rows under a header, with its names. If `padded`, a null cell means that its row ended early."""
    named = max((at + 1 for at, name in enumerate(header) if name), default=0) or header.count("")
    kept: list[int] = []
    repeats = 0
    for rows, following in pairwise(chain(filter(None, map(_filled, batches)), [None])):
        assert rows is not None
        is_repeat = _all_columns(rows, lambda at, cells: _equals(cells, header[at] or ""))
        rows, repeats = rows[~is_repeat], repeats + int(is_repeat.sum())
        if following is None and len(rows) > 1 and _is_total(rows):
            notes.append(f"{path.name}: skipped the totals in row {rows.numbers[-1]}.")
            rows = rows[:-1]
        # A column with no name and no values comes from a delimiter at the end of each line.
        columns = rows.table.columns
        kept = kept or [at for at, it in enumerate(header) if it or (it == "" and not _equals(columns[at], "").all())]
        ragged = flags(columns[named - 1].is_null()) & padded
        for at in {*range(len(columns))} - {*kept}:
            ragged |= ~_equals(columns[at], "")
        if ragged.any():
            at = int(ragged.argmax())
            fields = sum(cell is not None for cell in rows.cells(at))
            raise InputError(
                f"{path}, row {rows.numbers[at]}: {counted(fields, 'field')}, where the header has {named}. "
                "Quote a value that holds the delimiter, and remove notes under the table"
            )
        if rows:
            names = [header[at] or unnamed(at) for at in kept]
            yield RawRows(pa.table([columns[at] for at in kept], names), rows.numbers)
    if repeats:
        notes.append(f"{path.name}: skipped {counted(repeats, 'repeat')} of the header.")


def unnamed(position: int) -> str:
    return f"column {position + 1}"


def _filled(rows: RawRows) -> RawRows:
    return rows[~_all_columns(rows, lambda at, cells: _equals(cells, ""))]


def _all_columns(rows: RawRows, holds: Callable[[int, Any], np.ndarray]) -> np.ndarray:
    """Each column looks only at the rows that are left, which are soon none."""
    found = holds(0, rows.table[0])
    for at in range(1, rows.table.num_columns):
        if not found.any():
            break
        found[found] = holds(at, rows.table[at].filter(found))
    return found


def _equals(cells: Any, text: str) -> np.ndarray:
    if cells.null_count == len(cells) or not pa.types.is_string(cells.type):
        return flags(cells.is_null()) & (not text)
    return flags(pc.equal(pc.utf8_trim_whitespace(cells).fill_null(""), text))


def _is_total(rows: RawRows) -> bool:
    """Whether the last row starts with such a word, which its column holds nowhere else."""
    at, word = next((at, cell) for at, cell in enumerate(rows.cells(-1)) if cell)
    return bool(_TOTAL.fullmatch(word)) and _equals(rows.table[at], word).sum() == 1
