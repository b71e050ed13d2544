"""A table as it was read, which can say where each cell came from."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError, suggest
from ...settings.datasets import Dialect

MAX_COLUMNS = 20_000
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n")


def normal_name(text: str) -> str:
    """Letter case and stray spaces make no difference to a name or a label."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


@dataclass
class Sheet:
    table: pa.Table
    # Each file, with the number in it of each row that it gave.
    origins: list[tuple[Path, np.ndarray]]
    dialect: Dialect
    delimiter: str = ","
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.table.num_columns > MAX_COLUMNS:
            raise InputError(f"{self.path} has {self.table.num_columns:,} columns; the limit is {MAX_COLUMNS:,}")
        self.headers: dict[str, str] = {}
        for header in self.table.column_names:
            if normal_name(header) in self.headers:
                raise InputError(f"{self.path} has two columns named {header!r}; rename one")
            self.headers[normal_name(header)] = header

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def path(self) -> Path:
        return self.origins[0][0]

    def find(self, name: str) -> str:
        """The normal name of a column that must exist."""
        if normal_name(name) not in self.headers:
            raise InputError(f"{self.path} has no column {name!r}. {suggest(normal_name(name), self.headers)}")
        return normal_name(name)

    def column(self, name: str) -> pa.Array:
        column = self.table[self.headers[self.find(name)]].combine_chunks()
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column

    def text(self, name: str) -> pa.Array:
        """Trimmed, with null for a missing value."""
        column = self.column(name)
        try:
            text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
        except pa.ArrowException:
            raise InputError(
                f"{self.path}: the column {name!r} holds {column.type}, which cannot be used; drop it"
            ) from None
        tokens = pa.array([*_MISSING, *(token.strip().lower() for token in self.dialect.missing)], pa.large_string())
        return pc.if_else(pc.is_in(pc.utf8_lower(text), tokens), None, text)

    def error(self, name: str, index: int, problem: str) -> InputError:
        for path, numbers in self.origins:
            if index < len(numbers):
                return InputError(f"{path}, column {self.headers[self.find(name)]!r}, row {numbers[index]}: {problem}")
            index -= len(numbers)
        raise IndexError(index)

    def require(self, name: str, good: np.ndarray, problem: str) -> None:
        """`problem` may hold {} for the first bad value."""
        if not good.all():
            index = int(good.argmin())
            value = self.column(name)[index].as_py()
            shown = "an empty cell" if value in (None, "") else repr(str(value)[:80])
            others = np.count_nonzero(~good) - 1
            raise self.error(name, index, problem.replace("{}", shown) + (f" ({others:,} more rows)" if others else ""))


def flags(array: pa.Array) -> np.ndarray:
    """A boolean array in NumPy, with null as false."""
    return array.fill_null(False).to_numpy(zero_copy_only=False)
