"""Which columns a model needs and what kind each is, so that a new row is read as the training rows were."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from ..common.messages import counted
from .table.categories import read_categories
from .table.dates import read_dates
from .table.numbers import read_numbers
from .table.sheet import Sheet


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "date", "category"] = "number"
    # Sorted. A blank is the category with the empty name.
    categories: list[str] = field(default_factory=list)

    def read(self, sheet: Sheet) -> np.ndarray:
        """Numbers, days since 1970, or indices into `categories`. NaN is a blank, or an unseen category."""
        if self.kind != "category":
            return (read_dates if self.kind == "date" else read_numbers)(sheet, self.name)
        values, known = read_categories(sheet, self.name), {name: at for at, name in enumerate(self.categories)}
        codes = np.array([known.get(name, np.nan) for name in values.names], float)[values.codes]
        if others := int(np.isnan(codes).sum()):
            sheet.notes.append(f"{self.name}: {counted(others, 'row')} of a rare or unseen category count as 'other'.")
        return codes


@dataclass(frozen=True)
class Schema:
    columns: list[Column]
    # What the user declared as missing, which holds for new files too.
    missing: list[str] = field(default_factory=list)
    # By normal name, how the training file spelt each of its columns, the label aside.
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        return cls([Column(**column) for column in stored["columns"]], stored["missing"], stored.get("headers", {}))

    @classmethod
    def of_numbers(cls, names: list[str]) -> "Schema":
        return cls([Column(name) for name in names], headers={name: name for name in names})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def read(self, sheet: Sheet) -> np.ndarray:
        """Typed rows: (rows, columns), in float64."""
        return np.column_stack([column.read(sheet) for column in self.columns])
