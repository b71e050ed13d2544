"""A table as it was read, which can say where each cell came from."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.names import normal_name
from ...errors import InputError, suggest
from ...settings.datasets import Dialect

MAX_COLUMNS = 20_000
_SAMPLE = 2000
_TEXT_TYPES = {it.id for it in (pa.string(), pa.large_string(), pa.string_view())}
_UNNAMED = ("column 1", "unnamed: 0", "")
# NA is missing too, except among words, where it may be North America.
MISSING = ("", "n/a", "#n/a", "nan", "null", "<na>", "\\n")


@dataclass
class Sheet:
    table: pa.Table
    # Each file, with the number in it of each row that it gave.
    origins: list[tuple[Path, np.ndarray]]
    dialect: Dialect
    delimiter: str = ","
    notes: list[str] = field(default_factory=list)
    # A pretrained model that turns texts into vectors, for the columns that are read through one.
    encoder: Callable[[list[str]], np.ndarray] | None = None
    # What each row's history shows, by the name of the column that holds it.
    recent: dict[str, np.ndarray] = field(default_factory=dict)
    # For a sample of a file: how many of its rows each stands for.
    stands_for: np.ndarray | None = None
    # The headers of the columns whose type says that they hold categories.
    declared: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.table.num_columns > MAX_COLUMNS:
            raise InputError(f"{self.path} has {self.table.num_columns:,} columns; the limit is {MAX_COLUMNS:,}")
        # A column is asked for many times in a row, and joining its batches copies it.
        self._last: tuple[str | None, pa.Array] = None, None
        self.declared |= {own.name for own in self.table.schema if pa.types.is_dictionary(own.type)}
        # The normal names that several columns share. Those are known by their own spelling, such as b and B.
        self.twins = {name for name, count in Counter(map(normal_name, self.table.column_names)).items() if count > 1}
        self.headers: dict[str, str] = {}
        for header in self.table.column_names:
            if (key := self.key(header)) in self.headers:
                raise InputError(f"{self.path} has two columns named {header!r}; rename one")
            self.headers[key] = header

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def path(self) -> Path:
        return self.origins[0][0]

    def filter(self, kept: np.ndarray) -> "Sheet":
        """The sheet of the rows that are `kept`."""
        return self._of_rows(self.table.filter(kept), np.flatnonzero(kept))

    def take(self, rows: np.ndarray) -> "Sheet":
        """The sheet of these rows, which are in order and may repeat."""
        return self._of_rows(self.table.take(rows), rows)

    def _of_rows(self, table: pa.Table, rows: np.ndarray) -> "Sheet":
        starts = np.cumsum([0, *(len(numbers) for _, numbers in self.origins)])[:-1]
        by_file = zip(self.origins, starts, np.split(rows, np.searchsorted(rows, starts[1:])), strict=True)
        origins = [(path, numbers[of_file - start]) for (path, numbers), start, of_file in by_file]
        stands_for = None if self.stands_for is None else self.stands_for[rows]
        return replace(self, table=table, origins=origins, stands_for=stands_for)

    def key(self, name: str) -> str:
        """What a column of this name is listed under, in `headers`."""
        return " ".join(name.split()) if normal_name(name) in self.twins else normal_name(name)

    def find(self, name: str) -> str:
        """The key of a column that must exist."""
        if (key := self.key(name)) not in self.headers:
            raise InputError(f"{self.path} has no column {name!r}. {suggest(key, self.headers)}")
        return key

    @property
    def index(self) -> list[str]:
        """The columns that are a data frame's index, saved with no name."""
        first = next(iter(self.headers), "")
        return [name for name in self.headers if name.startswith("__index_level_") or name == first in _UNNAMED]

    def column(self, name: str) -> pa.Array:
        """With categories spelt out, and text in one type."""
        if self._last[0] != name:
            self._last = name, self._joined(self.table[self.headers[self.find(name)]])
        return self._last[1]

    @staticmethod
    def _joined(column: pa.ChunkedArray) -> pa.Array:
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if kind != column.type:
            parts = [it.dictionary.cast(_plain(kind)).take(it.indices) for it in column.chunks]
            column = pa.chunked_array(parts, _plain(kind))
        column = column if column.type == _plain(kind) else column.cast(_plain(kind))
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def text(self, name: str, cells: pa.Array | None = None) -> pa.Array:
        """Of a column, or of some of its `cells`: trimmed, with null for a missing value."""
        column = self.column(name) if cells is None else cells
        try:
            text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
        except pa.ArrowException:
            raise InputError(
                f"{self.path}: the column {name!r} holds {column.type}, which cannot be used; drop it"
            ) from None
        tokens = [*MISSING, "na", *(token.strip().lower() for token in self.dialect.missing)]
        return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(tokens, pa.large_string())), None, text)

    def sample(self, name: str, size: int = _SAMPLE) -> pa.Array:
        """The text of a spread of the cells that are filled."""
        column = self.column(name)
        text = self.text(name, column.take(np.arange(0, len(column), max(len(column) // size, 1)))).drop_null()
        return text if 10 * len(text) >= size or len(column) < 2 * size else self.text(name).drop_null()[:size]

    def error(self, name: str, index: int, problem: str) -> InputError:
        for path, numbers in self.origins:
            if index < len(numbers):
                return InputError(f"{path}, column {self.headers[self.find(name)]!r}, row {numbers[index]}: {problem}")
            index -= len(numbers)
        raise IndexError(index)

    def require(self, name: str, good: np.ndarray, problem: str, advice: str = "") -> None:
        """`problem` may hold {} for the first bad value. `advice` comes last, after the number of other bad rows."""
        if not good.all():
            index = int(good.argmin())
            value = self.column(name)[index].as_py()
            shown = "an empty cell" if value in (None, "") else repr(str(value)[:80])
            others = np.count_nonzero(~good) - 1
            more = f" ({others:,} more rows)" if others else ""
            raise self.error(name, index, problem.replace("{}", shown) + more + advice)


def is_text(kind: pa.DataType) -> bool:
    return kind.id in _TEXT_TYPES


def _plain(kind: pa.DataType) -> pa.DataType:
    return pa.large_string() if is_text(kind) or pa.types.is_null(kind) else kind


def flags(array: pa.Array) -> np.ndarray:
    """A boolean array in NumPy, with null as false."""
    return array.fill_null(False).to_numpy(zero_copy_only=False).copy()
