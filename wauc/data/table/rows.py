"""Finds the table among a file's rows: without titles, empty rows, repeats of the header and totals."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.messages import counted
from ...common.names import normal_name
from ...errors import InputError
from .sheet import flags

# The header is sought among this many first rows.
HEAD_ROWS = 100
# A row with this many filled cells may be the header, however wide the table is.
_ENOUGH_NAMES = 3
# So many different first cells show that they name their rows.
_LEAST_ROW_NAMES = 20
DELIMITERS = ",;\t|"
_ANY_DELIMITER = re.compile(f"[{DELIMITERS}]")
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")
# A letter that no number has. An e may start an exponent.
_LETTER = re.compile(r"[^\W\d_eE]")
# The first cell of a row of totals, in several languages.
_TOTAL = re.compile(r"(?i)(grand |sub ?)?(totals?|totale|totaal|sum|summe|gesamt\w*|somme|suma)\s*(:.*|\(.*\))?")

_Batch = TypeVar("_Batch")


@dataclass(frozen=True)
class RawRows:
    """Some rows of a file, as the file has them."""

    table: pa.Table
    # Each row's number, as a spreadsheet would show it.
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> "RawRows":
        """The rows of a slice or a mask."""
        if isinstance(which, slice):
            return RawRows(self.table[which], self.numbers[which])
        if which.all():
            return self
        return RawRows(self.table.filter(which), self.numbers[which])

    def cells(self, row: int) -> list[str | None]:
        """The trimmed text of one row's cells, with None for a null."""
        values = [column[row].as_py() for column in self.table.columns]
        return [None if value is None else str(value).strip() for value in values]


class Header(NamedTuple):
    """A table's header, and where its rows start."""

    # Each column's name. It is empty for a column with no name, and None beyond the end of the header's line.
    names: list[str | None]
    # The position of the first row under the header.
    body_start: int


def lines_above_header(text: str, expected: Collection[str]) -> int:
    """How many first lines of a text are titles, whose commas say nothing about the table's delimiter.

    The header is the first line with the most of the `expected` names, and with several cells if any such line has.
    """
    ranks = []
    for line in text.split("\n", HEAD_ROWS)[:HEAD_ROWS]:
        names = {normal_name(cell).strip('"') for cell in _ANY_DELIMITER.split(line)}
        ranks.append((len(names.intersection(expected)), len(names) > 1))
    return ranks.index(max(ranks))


def find_header(
    path: Path, rows: RawRows, expected: Collection[str], is_optional: bool, notes: list[str]
) -> Header | None:
    """The header among a file's first rows, or None if all are empty.

    If the header `is_optional`, a row of numbers in its place starts the table, whose columns then have no names.
    """
    position = _header_position(path, rows, expected, notes)
    if position is None:
        return None
    cells = rows.cells(position)
    has_words = any(_LETTER.search(cell) for cell in cells if cell)
    if is_optional and not has_words:
        no_names = [None if cell is None else "" for cell in cells]
        return Header(no_names, body_start=position)
    _refuse_known_mistakes(path, cells, expected)
    return Header(cells, body_start=position + 1)


def with_row_names(header: list[str | None], rows: RawRows) -> list[str | None]:
    """The header, with an unnamed first column if the rows are R's.

    R starts each row with its name, and leaves that column out of the header.
    """
    width = len(header) - header.count(None)
    if width == len(header) or len(rows) < 2:
        return header
    first_column = rows.table.column(0)
    last_column = rows.table.column(width)
    # A few rows that each have a stray delimiter look the same, unless the names are R's usual 1, 2, 3.
    names = first_column[:_LEAST_ROW_NAMES].to_pylist()
    are_enough = len(names) == _LEAST_ROW_NAMES or names == [str(row + 1) for row in range(len(names))]
    has_distinct_names = len(first_column.unique()) == len(rows)
    # Rows that end in a delimiter have that column too, but leave it empty.
    fills_last_column = last_column.null_count == 0 and 2 * _equals(last_column, "").sum() <= len(rows)
    if are_enough and has_distinct_names and fills_last_column:
        return ["", *header[:-1]]
    return header


def table_body(
    path: Path,
    header: Sequence[str | None],
    batches: Iterable[RawRows],
    is_padded: bool,
    notes: list[str],
    keeps_every_row: bool = False,
) -> Iterator[RawRows]:
    """The batches of rows under a header, with its names.

    With `is_padded`, a null means that its row ended early. With `keeps_every_row`, a row of totals stays, and so does
    an empty row that has all its cells.
    """
    width = _header_width(header)
    kept_columns: list[int] = []
    repeats = 0
    for rows, is_last in marking_last(_without_empty_rows(batches, width if keeps_every_row else None)):
        is_repeat = _rows_equal_to(rows, header)
        repeats += int(is_repeat.sum())
        rows = rows[~is_repeat]
        if is_last and not keeps_every_row and len(rows) > 1 and _ends_with_totals(rows):
            notes.append(f"{path.name}: skipped the totals in row {rows.numbers[-1]}.")
            rows = rows[:-1]
        if not kept_columns:
            kept_columns = _columns_in_use(header, rows)
        _require_even_rows(path, rows, width, kept_columns, is_padded)
        if len(rows):
            columns = [rows.table.column(position) for position in kept_columns]
            names = [header[position] or unnamed(position) for position in kept_columns]
            yield RawRows(pa.table(columns, names), rows.numbers)
    if repeats:
        notes.append(f"{path.name}: skipped {counted(repeats, 'repeat')} of the header.")


def unnamed(position: int) -> str:
    """The name that a column gets if the header gives it none."""
    return f"column {position + 1}"


def marking_last(batches: Iterable[_Batch]) -> Iterator[tuple[_Batch, bool]]:
    """Each batch, with whether it is the last."""
    for batch, following in pairwise(chain(batches, [None])):
        assert batch is not None
        yield batch, following is None


def _header_position(path: Path, rows: RawRows, expected: Collection[str], notes: list[str]) -> int | None:
    """The first row that is about as full as the others, and holds the most `expected` names. None if all are empty."""
    columns = [column.to_pylist() for column in rows.table[:HEAD_ROWS].columns]
    names_by_row = {}
    for position, cells in enumerate(zip(*columns, strict=True)):
        names = [normal_name(cell) for cell in cells if cell and cell.strip()]
        if names:
            names_by_row[position] = names
    if not names_by_row:
        return None

    least_names = _least_header_names([len(names) for names in names_by_row.values()])
    full_rows = [position for position, names in names_by_row.items() if len(names) >= least_names]
    # Of rows that tie, `max` takes the first.
    header = max(full_rows, key=lambda position: len(set(names_by_row[position]).intersection(expected)))
    titles = sum(position < header for position in names_by_row)
    if titles:
        number = rows.numbers[header]
        notes.append(f"{path.name}: skipped {counted(titles, 'row')} above the header, which is row {number}.")
    return header


def _least_header_names(filled_cells: list[int]) -> float:
    """How many filled cells a header needs, in a file whose first rows have these numbers of them."""
    fullest = max(filled_cells)
    if fullest == 1:
        return 1
    about_as_full = min(float(np.median(filled_cells)), fullest - 1, _ENOUGH_NAMES)
    # In a table of several columns, a row of one cell is a title.
    return max(about_as_full, 2)


def _refuse_known_mistakes(path: Path, header: list[str | None], expected: Collection[str]) -> None:
    """Refuses a header with none of the `expected` names, if the layout of the file explains why."""
    names = [normal_name(cell) for cell in header if cell]
    if not expected or not set(names).isdisjoint(expected):
        return
    if len(names) == 1:
        words = names[0].replace('"', "").split()
        if not set(words).isdisjoint(expected):
            raise InputError(f"{path} has spaces between its columns. Separate them with commas, semicolons or tabs")
    numbers = [name for name in names if _NUMBER.fullmatch(name)]
    if len(names) > 1 and 2 * len(numbers) >= len(names):
        start = ", ".join(names[:5])
        raise InputError(f"{path} seems to have no header, as it starts with {start}. Add a first row of column names")


def _header_width(header: Sequence[str | None]) -> int:
    """How many columns there are up to the last named one. If none has a name, how many the first row has."""
    named = [position for position, name in enumerate(header) if name]
    return named[-1] + 1 if named else header.count("")


def _columns_in_use(header: Sequence[str | None], rows: RawRows) -> list[int]:
    """The positions of the table's columns. One with no name and no values comes from a delimiter that ends a line."""
    positions = []
    for position, name in enumerate(header):
        if name is None:
            continue
        if name or not _equals(rows.table.column(position), "").all():
            positions.append(position)
    return positions


def _require_even_rows(path: Path, rows: RawRows, width: int, kept_columns: list[int], is_padded: bool) -> None:
    """Refuses a row that ends before the header does, or has a value outside the table's columns."""
    columns = rows.table.columns
    is_uneven = np.zeros(len(rows), bool)
    if is_padded:
        is_uneven |= flags(columns[width - 1].is_null())
    for position in set(range(len(columns))).difference(kept_columns):
        is_uneven |= ~_equals(columns[position], "")
    if not is_uneven.any():
        return
    row = int(is_uneven.argmax())
    fields = sum(cell is not None for cell in rows.cells(row))
    raise InputError(
        f"{path}, row {rows.numbers[row]}: {counted(fields, 'field')}, where the header has {width}. "
        "Quote a value that holds the delimiter, and remove notes under the table"
    )


def _without_empty_rows(batches: Iterable[RawRows], kept_width: int | None) -> Iterator[RawRows]:
    """The batches without their empty rows, but for any with `kept_width` cells. A batch with no rows is left out."""
    for rows in batches:
        is_left_out = _rows_equal_to(rows, [""] * rows.table.num_columns)
        if kept_width:
            is_left_out &= flags(rows.table.column(kept_width - 1).is_null())
        rows = rows[~is_left_out]
        if len(rows):
            yield rows


def _rows_equal_to(rows: RawRows, cells: Sequence[str | None]) -> np.ndarray:
    """A mask of the rows that have just these cells."""
    is_equal = _equals(rows.table.column(0), cells[0] or "")
    # Each further column is compared only in the rows that are left, which are soon none.
    for position in range(1, rows.table.num_columns):
        if not is_equal.any():
            break
        remaining = rows.table.column(position).filter(is_equal)
        is_equal[is_equal] = _equals(remaining, cells[position] or "")
    return is_equal


def _equals(cells: pa.ChunkedArray, text: str) -> np.ndarray:
    """A mask of the cells whose trimmed text is `text`. A null counts as the empty text, and a number as no text."""
    if pa.types.is_string(cells.type) and cells.null_count < len(cells):
        trimmed = pc.utf8_trim_whitespace(cells).fill_null("")
        return flags(pc.equal(trimmed, text))
    if text:
        return np.zeros(len(cells), bool)
    return flags(cells.is_null())


def _ends_with_totals(rows: RawRows) -> bool:
    """Whether the last row starts with a word such as Total, which its column holds nowhere else."""
    for position, cell in enumerate(rows.cells(-1)):
        if cell:
            return bool(_TOTAL.fullmatch(cell)) and _equals(rows.table.column(position), cell).sum() == 1
    return False
