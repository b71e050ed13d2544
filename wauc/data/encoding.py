"""From typed rows to the features that a model takes. An encoding is stored as JSON, with its model.

The names of the steps' classes, and of their fields, are part of that stored format.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from .precision import as_float32, rounding_span
from .typed import split_columns

# How a family of models wants its features. docs/data.md says what each makes of a number and of a category.
Style = Literal["one-hot", "splines", "native", "native-or-rates", "rates", "bands"]
# Features are float32, in which a larger number would be infinite.
_LARGEST = float(np.finfo(np.float32).max)
# What `squash` makes of infinity: a little more than it makes of the largest float64.
_SQUASHED_INFINITY = 1500
# The lengths of a year, a week and a day.
_CYCLE_DAYS = np.array([365.2425, 7.0, 1.0])
# One-hot rows are far larger than their text, so new rows are read in chunks of this many feature values.
_CHUNK_VALUES = 1 << 21
# For more rows at once, the steps' own arrays would take more memory than the features do.
_ROWS_AT_ONCE = 1 << 15


class Positions:
    """Gives each value's place among some codes of categories, or one past the last for any other value."""

    def __init__(self, codes: Sequence[int]) -> None:
        # Indexed by code. The last entry serves every higher code, and a blank.
        self._places = np.full(max(codes, default=-1) + 2, len(codes))
        self._places[list(codes)] = np.arange(len(codes))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        last = len(self._places) - 1
        return self._places.take(np.fmin(values, last).astype(np.intp))


def squash(standard: np.ndarray) -> np.ndarray:
    """Standardised values with the outliers drawn in, so that those cannot swamp a network. A blank becomes 0.

    It is nearly the identity within two deviations, and logarithmic beyond.
    """
    squashed = 2 * np.arcsinh(standard / 2)
    squashed = np.nan_to_num(squashed, copy=False, posinf=_SQUASHED_INFINITY, neginf=-_SQUASHED_INFINITY)
    return squashed.astype(np.float32, copy=False)


@dataclass(frozen=True)
class Step:
    """Makes features of one column. This base class passes the column on as it is, blanks included."""

    # The column's place among the typed columns and, after those, the derived ones.
    column: int
    # Whether the step's one feature is the code of a category.
    is_categorical: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        _STEPS[cls.__name__] = cls

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The features as (rows, features), from the column's values."""
        return np.minimum(np.maximum(values, -_LARGEST), _LARGEST)[:, None]

    def training_features(
        self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """The features of the rows that the step was fitted on. A step that learns from labels overrides this."""
        return self(values)

    @property
    def width(self) -> int:
        """How many features the step makes."""
        return self(np.zeros(1)).shape[1]

    @property
    def rising(self) -> int:
        """For a step that monotone methods take: how many of its first features rise with the column's value."""
        return 1


# The classes of steps, by the name under which each is stored. A kind of column may bring its own.
_STEPS = {"Step": Step}


@dataclass(frozen=True)
class Filled(Step):
    """Passes a column on with its typical value for a blank. Trees that saw no blank would read one as 0 or less."""

    typical: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return super().__call__(np.where(np.isnan(values), self.typical, values))


@dataclass(frozen=True)
class Standard(Step):
    """A number, standardised and squashed. A blank takes the mean."""

    centre: float
    scale: float
    # Whether a second feature marks the blanks.
    flags_missing: bool = False

    def __call__(self, values: np.ndarray) -> np.ndarray:
        standard = squash((values - self.centre) / self.scale)
        if self.flags_missing:
            return np.column_stack([standard, np.isnan(values)])
        return standard[:, None]


@dataclass(frozen=True)
class Bands(Step):
    """Whether a number is above each edge. A blank counts as `typical`."""

    edges: list[float]
    typical: float
    # Whether a last feature marks the blanks, as it does if training had any.
    flags_missing: bool
    # Whether a number that differs from an edge only by the rounding of float32 counts as that edge.
    allows_rounding: bool = False

    def __call__(self, values: np.ndarray) -> np.ndarray:
        is_missing = np.isnan(values)
        filled = np.where(is_missing, self.typical, values)
        is_above = filled[:, None] > self._tops
        return np.column_stack([is_above, is_missing]) if self.flags_missing else is_above

    @property
    def rising(self) -> int:
        return len(self.edges)

    @cached_property
    def _tops(self) -> np.ndarray:
        edges = np.array(self.edges, float)
        _, highest = rounding_span(edges)
        return highest if self.allows_rounding else edges


@dataclass(frozen=True)
class SpecialCodes(Step):
    """Whether a number is each of some special codes, such as -9. The column's other step takes it as a number."""

    codes: list[float]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        codes = np.array(self.codes)
        return (values[:, None] == codes) | (values[:, None] == as_float32(codes))

    @property
    def rising(self) -> int:
        # A code is no amount, so it has no place in a monotone column's order.
        return 0


@dataclass(frozen=True)
class Cycles(Step):
    """A date's place in the year, the week and the day, as sines and cosines."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        turns = values[:, None] / _CYCLE_DAYS
        angles = 2 * np.pi * (turns - np.floor(turns))
        return np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))


@dataclass(frozen=True)
class OneHot(Step):
    """A feature for each of the sorted `codes`, and a last one for all other categories."""

    codes: list[int]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.arange(len(self.codes) + 1) == self.positions(values)[:, None]

    @cached_property
    def positions(self) -> Positions:
        return Positions(self.codes)


@dataclass(frozen=True)
class Lookup(OneHot):
    """A row of `table` for each of the sorted `codes`, and a last one for all other categories."""

    table: list[list[float]]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._table.take(self.positions(values), axis=0)

    @cached_property
    def _table(self) -> np.ndarray:
        return np.array(self.table, np.float32)


class _Pieces(NamedTuple):
    """The curves of a `Curves` step as arrays, arranged so that all curves share one search among the knots."""

    knots: np.ndarray
    knot_numbers: np.ndarray
    # As (knots + 1, curves): each curve's value at a knot, and how much it rises to the next knot.
    heights: np.ndarray
    rises: np.ndarray


@dataclass(frozen=True)
class Curves(Step):
    """Piecewise linear functions of a number."""

    knots: list[float]
    # Each curve's value at every knot, and then its value for a blank.
    curves: list[list[float]]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        pieces = self._pieces
        # A place of 2.5 is halfway from knot 2 to knot 3. A blank comes after the last knot.
        places = np.fmin(np.interp(values, pieces.knots, pieces.knot_numbers), len(self.knots))
        knots_before = places.astype(np.intp)
        fractions = (places - knots_before)[:, None]
        features = pieces.rises.take(knots_before, axis=0)
        features *= fractions
        features += pieces.heights.take(knots_before, axis=0)
        return features

    @cached_property
    def _pieces(self) -> _Pieces:
        heights = np.array(self.curves).T.copy()
        rises = np.diff(heights, axis=0, append=0)
        return _Pieces(np.array(self.knots), np.arange(len(self.knots), dtype=float), heights, rises)


@dataclass(frozen=True)
class Derived:
    """The log of one column, or of the ratio of two; less its median in the row's category, if there is a `group`."""

    columns: list[int]
    # What stands for zero and less, in each column.
    floors: list[float]
    # The place of a column of categories.
    group: int | None = None
    # The categories that have a median, and their medians. A row of any other category gets a blank.
    codes: Sequence[int] = ()
    medians: Sequence[float] = ()

    def __call__(self, by_column: Sequence[np.ndarray]) -> np.ndarray:
        """The derived column's values, from the values of all typed columns."""
        logs = []
        for column, floor in zip(self.columns, self.floors, strict=True):
            logs.append(np.log(np.maximum(by_column[column], floor)))
        numerator, *denominators = logs
        values = numerator - sum(denominators)
        if self.group is None:
            return values
        return values - self._medians[self._positions(by_column[self.group])]

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self.codes)

    @cached_property
    def _medians(self) -> np.ndarray:
        return np.append(self.medians, np.nan)


@dataclass(frozen=True)
class Encoding:
    """The steps that make one fold's features. Call it with typed rows, to get float32 features."""

    steps: list[Step]
    # The places of the features that are codes of categories, for trees that split on those.
    categorical: list[int] = field(default_factory=list)
    # The steps see these after the typed columns.
    derived: list[Derived] = field(default_factory=list)
    # For training, and so not stored: each feature's 1, 0 or -1, if any column is monotone.
    directions: list[int] = field(default_factory=list, compare=False)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoding":
        """The encoding that `to_json` stored."""
        steps = [_STEPS[kind](**arguments) for kind, arguments in stored["steps"]]
        derived = [Derived(**arguments) for arguments in stored["derived"]]
        return cls(steps, stored["categorical"], derived)

    def to_json(self) -> dict[str, Any]:
        """The encoding as it is stored. A step is the name of its class, and its fields."""
        steps = [[type(step).__name__, _field_values(step)] for step in self.steps]
        derived = [_field_values(column) for column in self.derived]
        return {"steps": steps, "categorical": self.categorical, "derived": derived}

    @cached_property
    def width(self) -> int:
        """The number of features."""
        return sum(step.width for step in self.steps)

    @property
    def chunk_rows(self) -> int:
        """How many new rows to encode and score at a time, so that their features stay small."""
        return max(_CHUNK_VALUES // max(self.width, 1), 1)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) <= _ROWS_AT_ONCE:
            return self._encode(rows)
        features = np.empty((len(rows), self.width), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            chunk = slice(start, start + _ROWS_AT_ONCE)
            features[chunk] = self._encode(rows[chunk])
        return features

    def _encode(self, rows: np.ndarray) -> np.ndarray:
        if not self.steps:
            # A scorecard may have no column to give points for.
            return np.empty((len(rows), 0), np.float32)
        by_column = split_columns(rows)
        by_column += [derived(by_column) for derived in self.derived]
        by_step = [step(by_column[step.column]) for step in self.steps]
        return np.concatenate(by_step, axis=1, dtype=np.float32)


def _field_values(part: Step | Derived) -> dict[str, Any]:
    """The fields by name. Unlike `asdict`, this copies no lists."""
    return {attribute.name: getattr(part, attribute.name) for attribute in fields(part)}
