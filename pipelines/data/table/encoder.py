"""Turns columns into features. Fitted on training rows, stored as JSON, and the same for new files."""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np

from ...common.messages import counted
from .categories import Categories, read_categories
from .dates import read_dates
from .numbers import read_numbers
from .sheet import Sheet

# A column's rarer categories share one feature.
OWN_FEATURES = 255
_PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}


def squash(standard: np.ndarray) -> np.ndarray:
    """Nearly the identity within two deviations and logarithmic beyond, so outliers cannot swamp a network."""
    return np.nan_to_num(2 * np.arcsinh(standard / 2), copy=False).astype(np.float32, copy=False)


@dataclass(frozen=True)
class NumberColumn:
    kind: ClassVar[str] = "number"
    name: str
    centre: float
    scale: float
    flags_missing: bool = False

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> "NumberColumn":
        present = values[~np.isnan(values)]
        centre, scale = (float(present.mean()), float(present.std())) if len(present) else (0.0, 0.0)
        return cls(name, centre, scale if scale > 1e-12 * abs(centre) else 1.0, len(present) < len(values))

    def read(self, sheet: Sheet) -> np.ndarray:
        return read_numbers(sheet, self.name)

    def encode(self, values: np.ndarray) -> np.ndarray:
        features = [squash((values - self.centre) / self.scale), *([np.isnan(values)] * self.flags_missing)]
        return np.column_stack(features).astype(np.float32)

    @property
    def width(self) -> int:
        return 1 + self.flags_missing


@dataclass(frozen=True)
class DateColumn(NumberColumn):
    """The trend, and the place in the year, the week and the day."""

    kind: ClassVar[str] = "date"

    def read(self, sheet: Sheet) -> np.ndarray:
        return read_dates(sheet, self.name)

    def encode(self, values: np.ndarray) -> np.ndarray:
        angles = 2 * np.pi * (values[:, None] / np.array(list(_PERIODS.values())) % 1)
        cycles = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))
        return np.hstack([super().encode(values), cycles], dtype=np.float32)

    @property
    def width(self) -> int:
        return super().width + 2 * len(_PERIODS)


@dataclass(frozen=True)
class CategoryColumn:
    """One feature for each of `categories`, and a last one for all others."""

    kind: ClassVar[str] = "category"
    name: str
    categories: list[str]

    @classmethod
    def fit(cls, name: str, values: Categories) -> "CategoryColumn":
        counts = values.counts()
        common = sorted((value for value in counts if counts[value] > 1), key=lambda value: -counts[value])
        return cls(name, sorted(common[:OWN_FEATURES]))

    def read(self, sheet: Sheet) -> Categories:
        values = read_categories(sheet, self.name)
        if others := int(np.count_nonzero(self._positions(values) == len(self.categories))):
            sheet.notes.append(f"{self.name}: {counted(others, 'row')} of a rare or unseen category count as 'other'.")
        return values

    def encode(self, values: Categories) -> np.ndarray:
        return np.eye(self.width, dtype=np.float32)[self._positions(values)]

    @property
    def width(self) -> int:
        return len(self.categories) + 1

    def _positions(self, values: Categories) -> np.ndarray:
        known = {category: at for at, category in enumerate(self.categories)}
        return np.array([known.get(name, len(known)) for name in values.names])[values.codes]


Column = NumberColumn | CategoryColumn
Values = np.ndarray | Categories
_KINDS: dict[str, type[Column]] = {kind.kind: kind for kind in (NumberColumn, DateColumn, CategoryColumn)}


def take(values: Values, rows: np.ndarray | slice) -> Any:
    return Categories(values.names, values.codes[rows]) if isinstance(values, Categories) else values[rows]


@dataclass(frozen=True)
class Encoder:
    columns: list[Column]
    # What the user declared as missing, which holds for new files too.
    missing: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoder":
        return cls([_KINDS[kind](**fields) for kind, fields in stored["columns"]], stored["missing"])

    def to_json(self) -> dict[str, Any]:
        return {"kind": "table", "columns": [[it.kind, asdict(it)] for it in self.columns], "missing": self.missing}

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def read(self, sheet: Sheet) -> dict[str, Values]:
        return {column.name: column.read(sheet) for column in self.columns}

    def encode(self, values: dict[str, Values], rows: np.ndarray | slice) -> np.ndarray:
        return np.hstack([column.encode(take(values[column.name], rows)) for column in self.columns])

    @property
    def chunk_rows(self) -> int:
        """How many rows to encode at a time: one-hot rows are far larger than their text."""
        return max((1 << 23) // self.width, 1)
