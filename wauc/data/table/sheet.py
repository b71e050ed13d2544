"""A table as it was read, which can say where each cell came from."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.names import normal_name
from ...errors import InputError, suggest
from ...settings.datasets import Dialect
from .times import Times

MAX_COLUMNS = 20_000
# The spellings of a missing value. NA is missing too, except among words, where it may be North America.
MISSING = ("", "n/a", "#n/a", "nan", "null", "<na>", "\\n")
# The cells from which a column's kind is told.
_SAMPLE_CELLS = 2000
# The characters of a bad cell that a message quotes.
_LONGEST_QUOTE = 80
_PLAIN_TYPES_OF_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
_TEXT_TYPE_IDS = {pa.string().id, pa.large_string().id, pa.string_view().id}
# What a first column with no name is called: by this reader, by pandas, and in a format that allows the empty name.
_UNNAMED_FIRST_COLUMN = ("column 1", "unnamed: 0", "")


@dataclass
class _Column:
    """A column's cells, with what each kind of column would otherwise work out from them anew."""

    name: str
    cells: pa.Array
    # The results of `Sheet.sample`, by their size.
    samples: dict[int, pa.Array] = field(default_factory=dict)

    @cached_property
    def encoded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode("encode")


@dataclass
class Sheet:
    """A user's table, with its cells as the file had them.

    A column is found by its normal name, so letter case and stray spaces make no difference.

    Attributes:
        headers: Each column's header as the table spells it, by the column's `key`.
        twins: The normal names that several columns share, such as b and B. Those columns go by their own spelling.
    """

    table: pa.Table
    # For each batch of rows, in order: the file that it came from, and each row's number in that file.
    origins: list[tuple[Path, np.ndarray]]
    dialect: Dialect
    delimiter: str = ","
    # What the user should know of how the table was read.
    notes: list[str] = field(default_factory=list)
    # A pretrained model that turns texts into vectors, for the columns that are read through one.
    encoder: Callable[[list[str]], np.ndarray] | None = None
    # What each row's history shows, by the name of the column that holds it.
    recent: dict[str, np.ndarray] = field(default_factory=dict)
    # For a sample of a file: how many of the file's rows each row stands for.
    stands_for: np.ndarray | None = None
    # The headers of the columns whose type says that they hold categories.
    declared: frozenset[str] = frozenset()
    # Whether the source gives each column a type. In one that does not, the text 4 may be a number.
    has_types: bool = True
    # For each column of a Stata file that has them, by its key: the labels of its codes.
    value_labels: dict[str, dict[int, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.table.num_columns > MAX_COLUMNS:
            raise InputError(f"{self.path} has {self.table.num_columns:,} columns; the limit is {MAX_COLUMNS:,}")
        schema = pa.schema(map(_without_views, self.table.schema), self.table.schema.metadata)
        if schema != self.table.schema:
            self.table = self.table.cast(schema)
        self.declared |= {column.name for column in self.table.schema if pa.types.is_dictionary(column.type)}

        name_counts = Counter(map(normal_name, self.table.column_names))
        self.twins = {name for name, count in name_counts.items() if count > 1}
        self.headers: dict[str, str] = {}
        for header in self.table.column_names:
            key = self.key(header)
            if key in self.headers:
                raise InputError(f"{self.path} has two columns named {header!r}; rename one")
            self.headers[key] = header

        # The last column that was asked for. One is asked for many times in a row, and joining its batches copies it.
        self._last_column: _Column | None = None
        # The columns that were read as times, by their name and how they were read. Several features may need one.
        self.parsed_times: dict[tuple[object, ...], Times] = {}

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def path(self) -> Path:
        """The file of the first rows, by which messages name the table."""
        path, _ = self.origins[0]
        return path

    @property
    def index(self) -> list[str]:
        """The keys of the columns that are a data frame's index, saved with no name."""
        return [key for position, key in enumerate(self.headers) if _is_index(key, position)]

    def filter(self, kept: np.ndarray) -> "Sheet":
        """The sheet of the rows for which the mask `kept` is true."""
        return self._with_rows(self.table.filter(kept), np.flatnonzero(kept))

    def take(self, rows: np.ndarray) -> "Sheet":
        """The sheet of the rows at these positions, which are in order and may repeat."""
        return self._with_rows(self.table.take(rows), rows)

    def key(self, name: str) -> str:
        """The key in `headers` of a column of this name."""
        normal = normal_name(name)
        if normal in self.twins:
            return " ".join(name.split())
        return normal

    def find(self, name: str) -> str:
        """The key of a column that must exist."""
        key = self.key(name)
        if key not in self.headers:
            raise InputError(f"{self.path} has no column {name!r}. {suggest(key, self.headers)}")
        return key

    def column(self, name: str) -> pa.Array:
        """A column's cells as one array, with categories spelt out, and all text in one type."""
        return self._column(name).cells

    def distinct(self, name: str) -> tuple[pa.Array, np.ndarray]:
        """A column's distinct cells, a null included, in order of appearance; and each row's position among them."""
        encoded = self._column(name).encoded
        return encoded.dictionary, encoded.indices.to_numpy()

    def text(self, name: str, cells: pa.Array | None = None) -> pa.Array:
        """The trimmed text of a column, or of some of its `cells`, with null for a missing value."""
        if cells is None:
            cells = self.column(name)
        try:
            text = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
        except pa.ArrowException:
            problem = f"the column {name!r} holds {cells.type}, which cannot be used; drop it"
            raise InputError(f"{self.path}: {problem}") from None
        declared_missing = [code.strip().lower() for code in self.dialect.missing]
        spellings = pa.array([*MISSING, "na", *declared_missing], pa.large_string())
        is_missing = pc.is_in(pc.utf8_lower(text), spellings)
        return pc.if_else(is_missing, None, text)

    def sample(self, name: str, size: int = _SAMPLE_CELLS) -> pa.Array:
        """The text of about `size` filled cells, from all over a column."""
        samples = self._column(name).samples
        if size not in samples:
            samples[size] = self._draw_sample(name, size)
        return samples[size]

    def _draw_sample(self, name: str, size: int) -> pa.Array:
        column = self.column(name)
        step = max(len(column) // size, 1)
        spread = column.take(np.arange(0, len(column), step))
        filled = self.text(name, spread).drop_null()
        if step > 1 and 10 * len(filled) < size:
            # The column is mostly empty, so a spread of its cells shows too few.
            return self.text(name).drop_null()[:size]
        return filled

    def error(self, name: str, index: int, problem: str) -> InputError:
        """An error that names the file, column and row number of the cell at `index`."""
        for path, row_numbers in self.origins:
            if index < len(row_numbers):
                header = self.headers[self.find(name)]
                return InputError(f"{path}, column {header!r}, row {row_numbers[index]}: {problem}")
            index -= len(row_numbers)
        raise IndexError(index)

    def require(self, name: str, good: np.ndarray, problem: str, advice: str = "") -> None:
        """Raises an error about the first cell of a column that is not `good`, if there is one.

        `problem` may hold {} for that cell's value. `advice` comes last, after the number of other bad rows.
        """
        if good.all():
            return
        first_bad = int(good.argmin())
        value = self.column(name)[first_bad].as_py()
        quoted = "an empty cell" if value in (None, "") else repr(str(value)[:_LONGEST_QUOTE])
        message = problem.replace("{}", quoted)
        other_bad = np.count_nonzero(~good) - 1
        if other_bad:
            message += f" ({other_bad:,} more rows)"
        raise self.error(name, first_bad, message + advice)

    def _column(self, name: str) -> _Column:
        column = self._last_column
        if column is None or column.name != name:
            header = self.headers[self.find(name)]
            column = _Column(name, _as_one_array(self.table[header]))
            self._last_column = column
        return column

    def _with_rows(self, table: pa.Table, rows: np.ndarray) -> "Sheet":
        """The sheet of `table`, which holds this sheet's rows at the sorted positions `rows`."""
        origins = []
        start = 0
        for path, row_numbers in self.origins:
            end = start + len(row_numbers)
            first, last = np.searchsorted(rows, [start, end])
            origins.append((path, row_numbers[rows[first:last] - start]))
            start = end
        stands_for = None if self.stands_for is None else self.stands_for[rows]
        return replace(self, table=table, origins=origins, stands_for=stands_for)


def is_text(kind: pa.DataType) -> bool:
    """Whether a type is one of Arrow's strings."""
    return kind.id in _TEXT_TYPE_IDS


def flags(array: pa.Array) -> np.ndarray:
    """Arrow's booleans as a NumPy mask that may be written to, with null as false."""
    return array.fill_null(False).to_numpy(zero_copy_only=False).copy()


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """A mask of the texts in which a regular expression is found. A null has no match."""
    return flags(pc.match_substring_regex(text, pattern))


def may_contain(text: pa.Array | pa.ChunkedArray, characters: str) -> bool:
    """False if no text has any of these ASCII characters. One search of all bytes is far quicker than one in each cell.

    The texts are of the type `string` or `large_string`.
    """
    for chunk in text.chunks if isinstance(text, pa.ChunkedArray) else [text]:
        _validity, _offsets, buffer = chunk.buffers()
        content = b"" if buffer is None else bytes(buffer)
        if any(character in content for character in characters.encode()):
            return True
    return False


def only_matching(text: pa.Array, pattern: str) -> pa.Array:
    """The texts, with null for each in which a regular expression is not found."""
    return pc.if_else(pc.match_substring_regex(text, pattern), text, None)


def _is_index(key: str, position: int) -> bool:
    if key.startswith("__index_level_"):
        return True
    return position == 0 and key in _UNNAMED_FIRST_COLUMN


def _as_one_array(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        value_type = _plain_type(column.type.value_type)
        chunks = [chunk.dictionary.cast(value_type).take(chunk.indices) for chunk in column.chunks]
        column = pa.chunked_array(chunks, value_type)
    elif column.type != _plain_type(column.type):
        column = column.cast(_plain_type(column.type))
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """One type for all text, and for a column of nothing but nulls."""
    return pa.large_string() if is_text(kind) or pa.types.is_null(kind) else kind


def _without_views(column: pa.Field) -> pa.Field:
    """The field with plain text and bytes in place of the views that polars gives. Arrow cannot pick rows of those."""
    kind = column.type
    if kind.id in _PLAIN_TYPES_OF_VIEWS:
        return column.with_type(_PLAIN_TYPES_OF_VIEWS[kind.id])
    if pa.types.is_large_list(kind):
        return column.with_type(pa.large_list(_without_views(kind.value_field)))
    if pa.types.is_fixed_size_list(kind):
        return column.with_type(pa.list_(_without_views(kind.value_field), kind.list_size))
    if pa.types.is_struct(kind):
        return column.with_type(pa.struct(map(_without_views, kind)))
    return column
