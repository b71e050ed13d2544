"""How each column of the training file was read, so that a new row is read the same way."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from ..common.messages import counted
from .table.categories import Spellings, read_categories
from .table.dates import date_order, parse_dates
from .table.numbers import decimal_mark, mark_of_column, parse_numbers
from .table.sheet import Sheet


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "date", "category"] = "number"
    # Sorted. A blank is the category with the empty name.
    categories: list[str] = field(default_factory=list)
    # None where the training file left it open.
    decimal: str | None = field(default=None, compare=False)
    day_first: bool | None = field(default=None, compare=False)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.categories)


@dataclass
class Doubts:
    """The cells of new rows that a model could not use, by column. They may be counted over many batches."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, sheet: Sheet, name: str, doubtful: np.ndarray, what: str) -> None:
        if doubtful.any():
            key, at = (sheet.headers[name], what), int(doubtful.argmax())
            self.counts[key] += int(doubtful.sum())
            self.examples.setdefault(key, str(sheet.column(name)[at].as_py() or "")[:40])

    def __str__(self) -> str:
        listed = (
            f"{name}: {counted(count, 'row')} {what}, such as {self.examples[name, what]!r}"
            for (name, what), count in self.counts.items()
        )
        return "; ".join(listed)


@dataclass(frozen=True)
class Schema:
    columns: list[Column]
    # What the user declared as missing, which holds for new files too.
    missing: list[str] = field(default_factory=list)
    # By normal name, how the training file spelt each of its columns, the label aside.
    headers: dict[str, str] = field(default_factory=dict)
    delimiter: str = ","

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        return replace(cls(**stored), columns=[Column(**column) for column in stored["columns"]])

    @classmethod
    def of_numbers(cls, names: list[str]) -> "Schema":
        return cls([Column(name) for name in names], headers={name: name for name in names})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def read(self, sheet: Sheet, doubts: Doubts) -> np.ndarray:
        """Typed rows, as (rows, columns): numbers, days since 1970, or indices into `categories`; or else NaN."""
        marks, typed = self.marks(sheet), []
        for column in self.columns:
            name = sheet.find(column.name)
            if column.kind == "category":
                found, rounded = read_categories(sheet, name), pa.types.is_floating(sheet.column(name).type)
                values = np.array([column.spellings.find(it, rounded) for it in found.names], float)[found.codes]
                doubts.add(sheet, name, np.isnan(values), "of a rare or unseen category")
            else:
                if column.kind == "date":
                    values, unreadable = parse_dates(sheet, name, date_order(sheet, name, column.day_first))
                else:
                    values, unreadable, _ = parse_numbers(sheet, name, marks.get(name) or decimal_mark(sheet, name))
                doubts.add(sheet, name, unreadable, f"with no readable {column.kind}, taken as blank")
            typed.append(values)
        return np.column_stack(typed)

    def marks(self, sheet: Sheet) -> dict[str, str]:
        """The decimal marks for new rows: the training file's, unless the user or the rows show another."""
        usual = {it.name: it.decimal for it in self.columns if it.decimal and not sheet.dialect.decimal}
        shown = {name: mark for name in usual if (mark := mark_of_column(sheet, name))}
        differs = {shown[name] != usual[name] for name in shown}
        if differs == {True}:
            usual = {name: "," if mark == "." else "." for name, mark in usual.items()}
        elif not differs and sheet.delimiter == ";" != self.delimiter:
            # Semicolons suggest another country's numbers.
            usual = {name: mark for name, mark in usual.items() if mark == ","}
        return usual | shown
