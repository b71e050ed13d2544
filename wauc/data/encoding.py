"""From typed rows to the features that a model takes. An encoding is stored as JSON, with its model."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from .derived import Derived, Positions

_LARGEST = float(np.finfo(np.float32).max)
_PERIODS = np.array([365.2425, 7.0, 1.0])
# One-hot rows are far larger than their text, so this many values are encoded at a time.
_CHUNK_VALUES = 1 << 21


def outliers(values: np.ndarray) -> np.ndarray:
    """Those that lie a thousand times further out than most distinct values lie apart."""
    some = values[:: len(values) // 10_000 + 1]
    if len(distinct := np.unique(some[~np.isnan(some)])) < 4:
        return np.zeros(len(values), bool)
    low, high = distinct[[max(len(distinct) // 20, 1), -1 - max(len(distinct) // 20, 1)]]
    return (values < low - 1000 * (high - low)) | (values > high + 1000 * (high - low))


def squash(standard: np.ndarray) -> np.ndarray:
    """Nearly the identity within two deviations and logarithmic beyond, so outliers cannot swamp a network."""
    return np.nan_to_num(2 * np.arcsinh(standard / 2), copy=False, posinf=1500, neginf=-1500).astype(
        np.float32, copy=False
    )


@dataclass(frozen=True)
class Step:
    """Makes features of one column. This one passes it on as it is, blanks included."""

    column: int

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """From (rows,) to (rows, features)."""
        return np.minimum(np.maximum(values, -_LARGEST), _LARGEST)[:, None]


@dataclass(frozen=True)
class Standard(Step):
    """Standardised and squashed. A blank takes the mean."""

    centre: float
    scale: float
    flags_missing: bool = False

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([squash((values - self.centre) / self.scale), *[np.isnan(values)] * self.flags_missing])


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
        return np.arange(len(self.codes) + 1) == self._positions(values)[:, None]

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self.codes)


@dataclass(frozen=True)
class Lookup(OneHot):
    """A row of `table` for each of the sorted `codes`, and a last one for all others."""

    table: list[list[float]]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._table.take(self._positions(values), axis=0)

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
        """All curves share one search among the knots."""
        heights = np.array(self.curves).T.copy()
        return np.array(self.knots), np.arange(len(self.knots)) + 0.0, heights, np.diff(heights, axis=0, append=0)


_STEPS = {step.__name__: step for step in (Step, Standard, Cycles, OneHot, Lookup, Curves)}


@dataclass(frozen=True)
class Encoding:
    steps: list[Step]
    # The features that are codes of categories, for trees that split on those.
    categorical: list[int] = field(default_factory=list)
    # The steps see these after the typed columns.
    derived: list[Derived] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoding":
        steps = [_STEPS[kind](**own) for kind, own in stored["steps"]]
        return cls(steps, stored["categorical"], [Derived(**own) for own in stored["derived"]])

    def to_json(self) -> dict[str, Any]:
        steps = [[type(step).__name__, _fields(step)] for step in self.steps]
        return {"steps": steps, "categorical": self.categorical, "derived": list(map(_fields, self.derived))}

    @cached_property
    def width(self) -> int:
        return sum(step(np.zeros(1)).shape[1] for step in self.steps)

    @property
    def chunk_rows(self) -> int:
        return max(_CHUNK_VALUES // self.width, 1)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = with_derived(rows, self.derived)
        return np.concatenate([step(rows[:, step.column]) for step in self.steps], axis=1, dtype=np.float32)


def _fields(stored: Any) -> dict[str, Any]:
    return {it.name: getattr(stored, it.name) for it in fields(stored)}


def with_derived(rows: np.ndarray, derived: list[Derived]) -> np.ndarray:
    return np.column_stack([rows, *(column(rows) for column in derived)]) if derived else rows
