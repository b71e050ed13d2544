"""From typed rows to the features that a model takes. An encoding is stored as JSON, with its model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from .typed import split_columns

# How a family of models wants its features. docs/data.md says what each makes of a number and of a category.
Style = Literal["one-hot", "splines", "native", "native-or-rates", "rates", "bands"]
_LARGEST = float(np.finfo(np.float32).max)
_PERIODS = np.array([365.2425, 7.0, 1.0])
# One-hot rows are far larger than their text, so this many values are encoded at a time.
_CHUNK_VALUES = 1 << 21
_ROWS_AT_ONCE = 1 << 15


class Positions:
    """Gives each value's place among some codes of categories, or one past the last."""

    def __init__(self, codes: Sequence[int]) -> None:
        self._places = np.full(max(codes, default=-1) + 2, len(codes))
        self._places[list(codes)] = np.arange(len(codes))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._places.take(np.fmin(values, len(self._places) - 1).astype(np.intp))


def squash(standard: np.ndarray) -> np.ndarray:
    """Nearly the identity within two deviations and logarithmic beyond, so outliers cannot swamp a network."""
    squashed = np.nan_to_num(2 * np.arcsinh(standard / 2), copy=False, posinf=1500, neginf=-1500)
    return squashed.astype(np.float32, copy=False)


@dataclass(frozen=True)
class Step:
    """Makes features of one column. This one passes it on as it is, blanks included."""

    column: int
    # Whether its one feature is the code of a category.
    is_categorical: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        _STEPS[cls.__name__] = cls

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """From (rows,) to (rows, features)."""
        return np.minimum(np.maximum(values, -_LARGEST), _LARGEST)[:, None]

    def training_features(
        self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """The features of the rows that it was fitted on."""
        return self(values)

    @property
    def width(self) -> int:
        return self(np.zeros(1)).shape[1]

    @property
    def rising(self) -> int:
        """For a step that monotone methods take: how many of its first features rise with the column's value."""
        return 1


# By the name under which each is stored. A kind of column may bring its own.
_STEPS = {"Step": Step}


@dataclass(frozen=True)
class Filled(Step):
    """Passes a column on with its typical value for a blank. Trees that never saw one would read it as 0 or less."""

    typical: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return super().__call__(np.where(np.isnan(values), self.typical, values))


@dataclass(frozen=True)
class Standard(Step):
    """Standardised and squashed. A blank takes the mean."""

    centre: float
    scale: float
    flags_missing: bool = False

    def __call__(self, values: np.ndarray) -> np.ndarray:
        standard = squash((values - self.centre) / self.scale)
        return np.column_stack([standard, np.isnan(values)]) if self.flags_missing else standard[:, None]


@dataclass(frozen=True)
class Bands(Step):
    """Whether a number is above each edge. A blank counts as `typical`, and has a flag if training had any."""

    edges: list[float]
    typical: float
    flags_missing: bool

    def __call__(self, values: np.ndarray) -> np.ndarray:
        above = np.where(np.isnan(values), self.typical, values)[:, None] > np.array(self.edges)
        return np.column_stack([above, np.isnan(values)]) if self.flags_missing else above

    @property
    def rising(self) -> int:
        return len(self.edges)


@dataclass(frozen=True)
class Cycles(Step):
    """A date's place in the year, the week and the day."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        angles = 2 * np.pi * (values[:, None] / _PERIODS % 1)
        return np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))


@dataclass(frozen=True)
class OneHot(Step):
    """A feature for each of the sorted `codes`, and a last one for all others."""

    codes: list[int]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.arange(len(self.codes) + 1) == self.positions(values)[:, None]

    @cached_property
    def positions(self) -> Positions:
        return Positions(self.codes)


@dataclass(frozen=True)
class Lookup(OneHot):
    """A row of `table` for each of the sorted `codes`, and a last one for all others."""

    table: list[list[float]]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._table.take(self.positions(values), axis=0)

    @cached_property
    def _table(self) -> np.ndarray:
        return np.array(self.table, np.float32)


@dataclass(frozen=True)
class Curves(Step):
    """Piecewise linear functions of a number. Each has its value at every knot, and then that for a blank."""

    knots: list[float]
    curves: list[list[float]]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        knots, places, heights, rises = self._pieces
        place = np.fmin(np.interp(values, knots, places), len(knots))
        piece = place.astype(np.intp)
        return heights.take(piece, axis=0) + (place - piece)[:, None] * rises.take(piece, axis=0)

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, ...]:
        """The knots, their places, and the curves' heights and rises there. All share one search among the knots."""
        heights = np.array(self.curves).T.copy()
        return np.array(self.knots), np.arange(float(len(self.knots))), heights, np.diff(heights, axis=0, append=0)


@dataclass(frozen=True)
class Derived:
    """The log of one column, or of the ratio of two; less its median in the row's category, if there is a `group`."""

    columns: list[int]
    # What stands for zero and less, in each column.
    floors: list[float]
    group: int | None = None
    codes: Sequence[int] = ()
    medians: Sequence[float] = ()

    def __call__(self, by_column: Sequence[np.ndarray]) -> np.ndarray:
        logs = [np.log(np.maximum(by_column[at], floor)) for at, floor in zip(self.columns, self.floors, strict=True)]
        values = logs[0] - sum(logs[1:])
        if self.group is None:
            return values
        positions, medians = self._lookup
        return values - medians[positions(by_column[self.group])]

    @cached_property
    def _lookup(self) -> tuple[Positions, np.ndarray]:
        return Positions(self.codes), np.append(self.medians, np.nan)


@dataclass(frozen=True)
class Encoding:
    steps: list[Step]
    # The features that are codes of categories, for trees that split on those.
    categorical: list[int] = field(default_factory=list)
    # The steps see these after the typed columns.
    derived: list[Derived] = field(default_factory=list)
    # For training, and so not stored: each feature's 1, 0 or -1, if any column is monotone.
    directions: list[int] = field(default_factory=list, compare=False)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoding":
        steps = [_STEPS[kind](**own) for kind, own in stored["steps"]]
        return cls(steps, stored["categorical"], [Derived(**own) for own in stored["derived"]])

    def to_json(self) -> dict[str, Any]:
        steps = [[type(step).__name__, _fields(step)] for step in self.steps]
        return {"steps": steps, "categorical": self.categorical, "derived": list(map(_fields, self.derived))}

    @cached_property
    def width(self) -> int:
        return sum(step.width for step in self.steps)

    @property
    def chunk_rows(self) -> int:
        return max(_CHUNK_VALUES // max(self.width, 1), 1)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) > _ROWS_AT_ONCE:
            # The steps' own arrays would take more memory than the features do.
            features = np.empty((len(rows), self.width), np.float32)
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                features[start : start + _ROWS_AT_ONCE] = self(rows[start : start + _ROWS_AT_ONCE])
            return features
        by_column = split_columns(rows)
        by_column += [column(by_column) for column in self.derived]
        # A scorecard may have no column to give points for.
        by_step = [step(by_column[step.column]) for step in self.steps] or [np.empty((len(rows), 0))]
        return np.concatenate(by_step, axis=1, dtype=np.float32)


def _fields(stored: Any) -> dict[str, Any]:
    return {own.name: getattr(stored, own.name) for own in fields(stored)}
