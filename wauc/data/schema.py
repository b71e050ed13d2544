"""How each column of the training file was read, so that a new row is read and encoded the same way."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from ..common.names import normal_name
from ..errors import InputError
from .columns import KINDS, Column, Number
from .derived import fit_derived
from .encoding import Encoding, Style
from .history.features import History
from .splitting.folds import row_hashes
from .table.sheet import Sheet
from .typed import split_columns


@dataclass(frozen=True)
class Schema:
    columns: list[Column]
    # What the user declared as missing, which holds for new files too.
    missing: list[str] = field(default_factory=list)
    # By normal name, how the training file spelt each of its columns, the label aside.
    headers: dict[str, str] = field(default_factory=dict)
    delimiter: str = ","
    history: History | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any], arrays: Mapping[str, np.ndarray] | None = None) -> "Schema":
        """The schema of `to_json` and `to_arrays`."""
        by_owner: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for key, array in (arrays or {}).items():
            owner, name = key.split("-", 1)
            by_owner[owner][name] = array
        kinds, columns = {kind.kind: kind for kind in KINDS}, []
        for at, column in enumerate(stored["columns"]):
            kind, column = kinds[column["kind"]], column | {"arrays": by_owner[str(at)]}
            # Earlier formats gave every column the fields of all kinds.
            columns.append(kind(**{own.name: column[own.name] for own in fields(kind) if own.name in column}))
        history = stored.get("history") and History.from_json(stored["history"], by_owner["history"])
        return replace(cls(**stored), columns=columns, history=history)

    @classmethod
    def of_numbers(cls, names: list[str]) -> "Schema":
        return cls([Number(name) for name in names], headers={name: name for name in names})

    def to_json(self) -> dict[str, Any]:
        columns = [
            {"kind": column.kind}
            | {own.name: getattr(column, own.name) for own in fields(column) if own.name != "arrays"}
            for column in self.columns
        ]
        return vars(self) | {"columns": columns, "history": self.history and self.history.to_json()}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """What JSON would hold badly: the `arrays` of any column that has them, and the history's log."""
        by_owner = {str(at): getattr(column, "arrays", {}) for at, column in enumerate(self.columns)}
        by_owner["history"] = self.history.log.to_arrays() if self.history else {}
        return {f"{owner}-{name}": np.ascontiguousarray(own[name]) for owner, own in by_owner.items() for name in own}

    @property
    def inputs(self) -> list[str]:
        """The columns that a file of new rows must have."""
        names = [name for column in self.columns for name in column.inputs]
        return list(dict.fromkeys([*names, *(self.history.inputs if self.history else [])]))

    @property
    def directions(self) -> list[int]:
        """For each column, 1 if the score may only rise with it, -1 if it may only fall, and else 0."""
        return [column.direction if isinstance(column, Number) else 0 for column in self.columns]

    def identities(self, rows: np.ndarray) -> np.ndarray:
        """A hash of each typed row, which a later file gives again for the same cells."""
        return _short_hashes(self._identity_cells(rows), len(rows))

    def fingerprints(self, rows: np.ndarray) -> list[np.ndarray]:
        """The `identities`, and the hashes of each half of the columns, one of which outlasts a revised column."""
        cells = self._identity_cells(rows)
        parts = [cells, cells[0::2], cells[1::2]] if len(cells) > 1 else [cells]
        return [_short_hashes(part, len(rows)) for part in parts]

    def _identity_cells(self, rows: np.ndarray) -> list[np.ndarray]:
        pairs = zip(self.columns, split_columns(rows), strict=True)
        return [cells for column, values in pairs if (cells := column.identity(values)) is not None]

    def find(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def settled(self) -> "Schema":
        """The schema in which a column that showed no decimal mark or order of dates has that of the others."""
        return self._by_kind(lambda kind, columns: kind.settle(columns))

    def as_spelt_in(self, sheet: Sheet) -> "Schema":
        """The schema whose columns read this new file."""
        for name in self.inputs if sheet.twins or not all(name == normal_name(name) for name in self.headers) else ():
            self._require_spelling(sheet, name)
        return self._by_kind(lambda kind, columns: kind.as_spelt_in(columns, sheet, self.delimiter))

    def measure(self, rows: np.ndarray) -> np.ndarray:
        """Each column's `measure` of typed rows, as (rows, columns)."""
        pairs = zip(self.columns, split_columns(rows), strict=True)
        return np.array([column.measure(values) for column, values in pairs]).T

    def fit_encoding(
        self,
        style: Style,
        rows: np.ndarray,
        labels: np.ndarray,
        derive: bool = False,
        fold: int = 0,
        weights: np.ndarray | None = None,
    ) -> tuple[Encoding, np.ndarray]:
        """The encoding of one fold's training rows, in the style that a method asks for; and their features."""
        by_column, signs = split_columns(rows), self.directions
        # A ratio would let a monotone column move the score the other way.
        derived = (
            [it for it in fit_derived(self.columns, by_column) if not any(signs[at] for at in it.columns)]
            if derive
            else []
        )
        by_column += [column(by_column) for column in derived]
        columns = [column.in_fold(fold) for column in self.columns] + [Number("")] * len(derived)
        steps = [
            step
            for at, column in enumerate(columns)
            for step in column.steps(at, np.ascontiguousarray(by_column[at]), labels, style, len(columns), weights)
        ]
        # Filled step by step, so that a large table's features are held only once.
        features, categorical, start = np.empty((len(rows), sum(step.width for step in steps)), np.float32), [], 0
        for step in steps:
            values = np.ascontiguousarray(by_column[step.column])
            features[:, start : start + step.width] = step.training_features(values, labels, weights)
            categorical += [start] * step.is_categorical
            start += step.width
        signs += [0] * len(derived)
        directions = (
            [signs[step.column] * (at < step.rising) for step in steps for at in range(step.width)]
            if any(signs)
            else []
        )
        return Encoding(steps, categorical, derived, directions), features

    def _require_spelling(self, sheet: Sheet, name: str) -> None:
        """Where names differ only in letter case, one column must not be taken for another."""
        spelt = self.headers.get(name, name)
        if normal_name(name) in sheet.twins or sum(normal_name(it) == normal_name(name) for it in self.headers) > 1:
            if sheet.headers.get(sheet.key(name)) != spelt:
                problem = f"needs the column {spelt!r}, and cannot tell it from one whose name differs in letter case"
                raise InputError(f"{sheet.path}: the model {problem}. Give the columns that training had")

    def _by_kind(self, change: Callable[[type[Column], list[Column]], list[Column]]) -> "Schema":
        changed: dict[str, Column] = {}
        for kind in KINDS:
            own = [column for column in self.columns if type(column) is kind]
            changed |= {column.name: column for column in change(kind, own)}
        return replace(self, columns=[changed[column.name] for column in self.columns])


def _short_hashes(cells: list[np.ndarray], rows: int) -> np.ndarray:
    return (row_hashes(cells or [np.zeros(rows)]) >> np.uint64(32)).astype(np.uint32)
