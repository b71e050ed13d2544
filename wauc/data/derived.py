"""Columns worked out from others: ratios of related amounts, and how far an amount is from the usual in its category.

Trees can only approximate these, by many splits. They are chosen on a fold's training rows, without the labels.
"""

from itertools import combinations
from typing import TypeVar

import numpy as np

from .columns import Category, Column, Number
from .encoding import Derived

Item = TypeVar("Item")
_MOST_RATIOS, _MOST_DEVIATIONS = 12, 6
# Only this many amounts and category columns are looked at, which bounds the time on wide tables.
_MOST_AMOUNTS, _MOST_CATEGORIES = 100, 10
_LEAST_VALUES, _LEAST_CATEGORIES, _LEAST_ROWS = 21, 9, 3
# Correlations: between two amounts, and between an amount and the others of its category.
_RELATED, _TYPICAL = 0.2, 0.3


def fit_derived(columns: list[Column], by_column: list[np.ndarray]) -> list[Derived]:
    amounts, groups = [], []
    for at, (column, values) in enumerate(zip(columns, by_column, strict=True)):
        distinct = np.unique(values[~np.isnan(values)]) if isinstance(column, Number | Category) else np.empty(0)
        if isinstance(column, Number) and len(distinct) >= _LEAST_VALUES and distinct[0] >= 0:
            amounts.append(Derived([at], [float(distinct[distinct > 0][0] / 2)]))
        elif isinstance(column, Category) and len(distinct) >= _LEAST_CATEGORIES:
            groups.append(at)
    amounts, rows = amounts[:_MOST_AMOUNTS], len(by_column[0])
    standard = np.fromiter((_standardised(amount(by_column)) for amount in amounts), (float, (rows,)), len(amounts))
    correlations = standard @ standard.T / rows
    del standard
    pairs = [(correlations[a, b], (amounts[a], amounts[b])) for a, b in combinations(range(len(amounts)), 2)]
    ratios = [Derived(a.columns + b.columns, a.floors + b.floors) for a, b in _strongest(pairs, _RELATED, _MOST_RATIOS)]
    typical = []
    for source in (*ratios, *amounts):
        values = source(by_column)
        typical += [(_typicality(values, by_column[at].astype(int)), (source, at)) for at in groups[:_MOST_CATEGORIES]]
    strongest = _strongest(typical, _TYPICAL, _MOST_DEVIATIONS)
    return ratios + [_deviation(source, group, by_column) for source, group in strongest]


def _strongest(scored: list[tuple[float, Item]], least: float, most: int) -> list[Item]:
    # Rounded, so that the last digits of a sum cannot change the order.
    return [item for score, item in sorted(scored, key=lambda pair: -round(pair[0], 9))[:most] if score > least]


def _standardised(values: np.ndarray) -> np.ndarray:
    """The values at mean 0 and deviation 1, with 0 for a blank."""
    present = values[~np.isnan(values)]
    if not len(present) or not np.ptp(present):
        return np.zeros(len(values))
    return np.nan_to_num((values - present.mean()) / present.std())


def _typicality(values: np.ndarray, cells: np.ndarray) -> float:
    """The correlation of a value with the mean of the others in its category."""
    values, cells = values[~np.isnan(values)], cells[~np.isnan(values)]
    others = np.bincount(cells)[cells] - 1
    shared = others > 0
    if np.count_nonzero(shared) < _LEAST_VALUES:
        return 0.0
    means = (np.bincount(cells, values)[cells] - values)[shared] / others[shared]
    return float(np.mean(_standardised(values[shared]) * _standardised(means)))


def _deviation(source: Derived, group: int, by_column: list[np.ndarray]) -> Derived:
    values = source(by_column)
    cells, values = by_column[group][~np.isnan(values)].astype(int), values[~np.isnan(values)]
    codes, counts = np.unique(cells, return_counts=True)
    ordered, starts, enough = values[np.lexsort((values, cells))], np.cumsum(counts) - counts, counts >= _LEAST_ROWS
    medians = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return Derived(source.columns, source.floors, group, codes[enough].tolist(), medians[enough].tolist())
