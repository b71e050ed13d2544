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
from .encoding import Derived, Encoding, Step, Style
from .history.features import History
from .splitting.folds import row_hashes
from .table.sheet import Sheet
from .typed import split_columns


@dataclass(frozen=True)
class Schema:
    """The typed columns that a model learns from, with what else is needed to read them in a new file."""

    columns: list[Column]
    # What the user declared as missing, which holds for new files too.
    missing: list[str] = field(default_factory=list)
    # By normal name, how the training file spelt each of its columns, the label aside.
    headers: dict[str, str] = field(default_factory=dict)
    # The training file's delimiter.
    delimiter: str = ","
    # Set where some columns come from the earlier rows of the same entity.
    history: History | None = None

    @classmethod
    def of_numbers(cls, names: list[str]) -> "Schema":
        """The schema of a table whose columns all hold plain numbers."""
        return cls([Number(name) for name in names], headers={name: name for name in names})

    # Storing

    @classmethod
    def from_json(cls, stored: dict[str, Any], arrays: Mapping[str, np.ndarray] | None = None) -> "Schema":
        """The schema that `to_json` and `to_arrays` stored."""
        arrays_by_owner: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for key, array in (arrays or {}).items():
            owner, name = key.split("-", 1)
            arrays_by_owner[owner][name] = array
        columns = []
        for index, column in enumerate(stored["columns"]):
            columns.append(_column_from_json(column, arrays_by_owner[str(index)]))
        history = None
        if stored.get("history"):
            history = History.from_json(stored["history"], arrays_by_owner["history"])
        return replace(cls(**stored), columns=columns, history=history)

    def to_json(self) -> dict[str, Any]:
        """The schema as it is stored, but for its arrays."""
        return {
            "columns": [_column_to_json(column) for column in self.columns],
            "missing": self.missing,
            "headers": self.headers,
            "delimiter": self.delimiter,
            "history": self.history.to_json() if self.history else None,
        }

    def to_arrays(self) -> dict[str, np.ndarray]:
        """What JSON would hold badly: the `arrays` of any column that has them, and the history's log.

        Each name starts with the array's owner, which is a column's number or `history`.
        """
        arrays_by_owner = {str(index): getattr(column, "arrays", {}) for index, column in enumerate(self.columns)}
        if self.history:
            arrays_by_owner["history"] = self.history.log.to_arrays()
        stored = {}
        for owner, arrays in arrays_by_owner.items():
            for name, array in arrays.items():
                stored[f"{owner}-{name}"] = np.ascontiguousarray(array)
        return stored

    # The columns

    @property
    def inputs(self) -> list[str]:
        """The columns that a file of new rows must have."""
        names = [name for column in self.columns for name in column.inputs]
        if self.history:
            names += self.history.inputs
        return list(dict.fromkeys(names))

    @property
    def directions(self) -> list[int]:
        """For each column, 1 if the score may only rise with the column, -1 if it may only fall, and else 0."""
        return [column.direction if isinstance(column, Number) else 0 for column in self.columns]

    def find(self, name: str) -> Column | None:
        """The column of this normal name, if there is one."""
        return next((column for column in self.columns if column.name == name), None)

    def settled(self) -> "Schema":
        """The schema in which a column that showed no decimal mark or order of dates has that of the others."""
        return self._changed_by_kind(lambda kind, columns: kind.settle(columns))

    def as_spelt_in(self, sheet: Sheet) -> "Schema":
        """The schema whose columns read this new file, which may write its numbers and dates in another way."""
        training_had_twins = any(name != normal_name(name) for name in self.headers)
        if sheet.twins or training_had_twins:
            for name in self.inputs:
                self._require_spelling(sheet, name)
        return self._changed_by_kind(lambda kind, columns: kind.as_spelt_in(columns, sheet, self.delimiter))

    def _require_spelling(self, sheet: Sheet, name: str) -> None:
        """Refuses a sheet in which a column could be taken for its twin, whose name differs only in letter case."""
        normal = normal_name(name)
        namesakes_in_training = sum(normal_name(header) == normal for header in self.headers)
        has_twin = normal in sheet.twins or namesakes_in_training > 1
        spelling = self.headers.get(name, name)
        if has_twin and sheet.headers.get(sheet.key(name)) != spelling:
            raise InputError(
                f"{sheet.path}: the model needs the column {spelling!r}, and cannot tell it from one whose name "
                "differs in letter case. Give the columns that training had"
            )

    def _changed_by_kind(self, change: Callable[[type[Column], list[Column]], list[Column]]) -> "Schema":
        """The schema after `change` has been applied to the columns of each kind together."""
        changed: dict[str, Column] = {}
        for kind in KINDS:
            of_kind = [column for column in self.columns if type(column) is kind]
            for column in change(kind, of_kind):
                changed[column.name] = column
        return replace(self, columns=[changed[column.name] for column in self.columns])

    # Typed rows

    def identities(self, rows: np.ndarray) -> np.ndarray:
        """A hash of each typed row, which a later file gives again for the same cells."""
        return _short_hashes(self._identity_cells(rows), len(rows))

    def fingerprints(self, rows: np.ndarray) -> list[np.ndarray]:
        """The `identities`, and the hashes of each half of the columns, one of which outlasts a revised column."""
        cells = self._identity_cells(rows)
        parts = [cells]
        if len(cells) > 1:
            parts += [cells[0::2], cells[1::2]]
        return [_short_hashes(part, len(rows)) for part in parts]

    def _identity_cells(self, rows: np.ndarray) -> list[np.ndarray]:
        by_column = [column.identity(values) for column, values in zip(self.columns, split_columns(rows), strict=True)]
        return [cells for cells in by_column if cells is not None]

    def measure(self, rows: np.ndarray) -> np.ndarray:
        """Each column's `measure` of typed rows, as (rows, columns)."""
        by_column = [column.measure(values) for column, values in zip(self.columns, split_columns(rows), strict=True)]
        return np.array(by_column).T

    def fit_encoding(
        self,
        style: Style,
        rows: np.ndarray,
        labels: np.ndarray,
        derive: bool = False,
        fold: int = 0,
        weights: np.ndarray | None = None,
    ) -> tuple[Encoding, np.ndarray]:
        """The encoding of one fold's training rows, in the style that a method asks for; and the rows' features.

        `derive` adds ratios of amounts, and their deviations within categories.
        """
        by_column = split_columns(rows)
        derived = self._fit_derived(by_column) if derive else []
        by_column += [column(by_column) for column in derived]
        columns = [column.in_fold(fold) for column in self.columns] + [Number("") for _ in derived]

        steps = []
        for index, column in enumerate(columns):
            values = np.ascontiguousarray(by_column[index])
            steps += column.steps(index, values, labels, style, len(columns), weights)

        # Filled step by step, so that a large table's features are held only once.
        features = np.empty((len(rows), sum(step.width for step in steps)), np.float32)
        categorical = []
        start = 0
        for step in steps:
            values = np.ascontiguousarray(by_column[step.column])
            end = start + step.width
            features[:, start:end] = step.training_features(values, labels, weights)
            if step.is_categorical:
                categorical.append(start)
            start = end
        directions = _feature_directions(steps, self.directions + [0] * len(derived))
        return Encoding(steps, categorical, derived, directions), features

    def _fit_derived(self, by_column: list[np.ndarray]) -> list[Derived]:
        # A ratio would let a monotone column move the score the other way.
        monotone = {index for index, direction in enumerate(self.directions) if direction}
        return [derived for derived in fit_derived(self.columns, by_column) if monotone.isdisjoint(derived.columns)]


def _feature_directions(steps: list[Step], column_directions: list[int]) -> list[int]:
    """Each feature's 1, 0 or -1, or an empty list if no column is monotone."""
    if not any(column_directions):
        return []
    directions = []
    for step in steps:
        for feature in range(step.width):
            directions.append(column_directions[step.column] if feature < step.rising else 0)
    return directions


def _column_to_json(column: Column) -> dict[str, Any]:
    names = [attribute.name for attribute in fields(column) if attribute.name != "arrays"]
    return {"kind": column.kind} | {name: getattr(column, name) for name in names}


def _column_from_json(stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> Column:
    kinds = {kind.kind: kind for kind in KINDS}
    kind = kinds[stored["kind"]]
    # Earlier formats gave every column the fields of all kinds.
    known_names = {attribute.name for attribute in fields(kind)}
    values: dict[str, Any] = stored | {"arrays": arrays}
    return kind(**{name: value for name, value in values.items() if name in known_names})


def _short_hashes(cells: list[np.ndarray], rows: int) -> np.ndarray:
    """A 32-bit hash of each row's cells. With no cells, all rows have the same."""
    hashes = row_hashes(cells or [np.zeros(rows)])
    return (hashes >> np.uint64(32)).astype(np.uint32)
