"""Columns worked out from others: ratios of related amounts, and how far an amount is from the usual in its category.

Trees can only approximate these, by many splits. They are chosen on a fold's training rows, without the labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    from .schema import Schema

Item = TypeVar("Item")
_MOST_RATIOS, _MOST_DEVIATIONS = 12, 6
# Only this many amounts and category columns are looked at, which bounds the time on wide tables.
_MOST_AMOUNTS, _MOST_CATEGORIES = 100, 10
_LEAST_VALUES, _LEAST_CATEGORIES, _LEAST_ROWS = 21, 9, 3
# Correlations: between two amounts, and between an amount and the others of its category.
_RELATED, _TYPICAL = 0.2, 0.3


@dataclass(frozen=True)
class Derived:
    """The log of one column, or of the ratio of two; less its median in the row's category, if there is a `group`."""

    columns: list[int]
    # What stands for zero and less, in each column.
    floors: list[float]
    group: int | None = None
    codes: Sequence[int] = ()
    medians: Sequence[float] = ()

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(rows[:, self.columns], self.floors))
        values = logs[:, 0] - logs[:, 1:].sum(axis=1)
        if self.group is None:
            return values
        positions, medians = self._lookup
        return values - medians[positions(rows[:, self.group])]

    @cached_property
    def _lookup(self) -> tuple["Positions", np.ndarray]:
        return Positions(self.codes), np.append(self.medians, np.nan)


class Positions:
    """Gives each value's place among some codes of categories, or one past the last."""

    def __init__(self, codes: Sequence[int]) -> None:
        self._places = np.full(max(codes, default=-1) + 2, len(codes))
        self._places[list(codes)] = np.arange(len(codes))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._places.take(np.fmin(values, len(self._places) - 1).astype(np.intp))


def fit_derived(schema: "Schema", rows: np.ndarray) -> list[Derived]:
    amounts, groups = [], []
    for at, column in enumerate(schema.columns):
        distinct = np.unique(rows[~np.isnan(rows[:, at]), at])
        if column.kind == "number" and len(distinct) >= _LEAST_VALUES and distinct[0] >= 0:
            amounts.append(Derived([at], [float(distinct[distinct > 0][0] / 2)]))
        elif column.kind == "category" and len(distinct) >= _LEAST_CATEGORIES:
            groups.append(at)
    amounts = amounts[:_MOST_AMOUNTS]
    standard = np.array([_standardised(amount(rows)) for amount in amounts]).reshape(len(amounts), len(rows))
    correlations = standard @ standard.T / len(rows)
    pairs = [(correlations[a, b], (amounts[a], amounts[b])) for a, b in combinations(range(len(amounts)), 2)]
    ratios = [Derived(a.columns + b.columns, a.floors + b.floors) for a, b in _strongest(pairs, _RELATED, _MOST_RATIOS)]
    typical = [
        (_typicality(values, rows[:, group].astype(int)), (source, group))
        for source in (*ratios, *amounts)
        for values in [source(rows)]
        for group in groups[:_MOST_CATEGORIES]
    ]
    return ratios + [_deviation(*it, rows) for it in _strongest(typical, _TYPICAL, _MOST_DEVIATIONS)]


def _strongest(scored: list[tuple[float, Item]], least: float, most: int) -> list[Item]:
    # Rounded, so that the last digits of a sum cannot change the order.
    return [item for score, item in sorted(scored, key=lambda it: -round(it[0], 9))[:most] if score > least]


def _standardised(values: np.ndarray) -> np.ndarray:
    """With 0 for a blank."""
    present = values[~np.isnan(values)]
    return (
        np.nan_to_num((values - present.mean()) / present.std())
        if len(present) and np.ptp(present)
        else np.zeros(len(values))
    )


def _typicality(values: np.ndarray, cells: np.ndarray) -> float:
    """The correlation of a value with the mean of the others in its category."""
    values, cells = values[~np.isnan(values)], cells[~np.isnan(values)]
    others = np.bincount(cells)[cells] - 1
    if np.count_nonzero(shared := others > 0) < _LEAST_VALUES:
        return 0.0
    means = (np.bincount(cells, values)[cells] - values)[shared] / others[shared]
    return float(np.mean(_standardised(values[shared]) * _standardised(means)))


def _deviation(source: Derived, group: int, rows: np.ndarray) -> Derived:
    values = source(rows)
    cells, values = rows[~np.isnan(values), group].astype(int), values[~np.isnan(values)]
    codes, counts = np.unique(cells, return_counts=True)
    ordered, starts, enough = values[np.lexsort((values, cells))], np.cumsum(counts) - counts, counts >= _LEAST_ROWS
    medians = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return Derived(source.columns, source.floors, group, codes[enough].tolist(), medians[enough].tolist())
