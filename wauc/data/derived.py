"""Columns worked out from others: ratios of related amounts, and how far an amount is from the usual in its category.

Trees can only approximate these, by many splits. They are chosen on a fold's training rows, without the labels.
"""

from dataclasses import replace
from itertools import combinations
from typing import TypeVar

import numpy as np

from .columns import Category, Column, Number
from .encoding import Derived

Item = TypeVar("Item")

# How many derived columns of each kind are kept.
_MOST_RATIOS = 12
_MOST_DEVIATIONS = 6
# Only this many amounts and category columns are looked at, which bounds the time on wide tables.
_MOST_AMOUNTS = 100
_MOST_CATEGORY_COLUMNS = 10
# A column with fewer distinct numbers is no amount, and fewer rows give no correlation.
_LEAST_VALUES = 21
# A column with fewer categories is one that trees split well enough by themselves.
_LEAST_CATEGORIES = 9
# A category with fewer rows has no usual amount.
_LEAST_ROWS = 3
# Two amounts are related if their logs correlate by more than this.
_RELATED = 0.2
# An amount is typical of its category if it correlates with the category's other rows by more than this.
_TYPICAL = 0.3


def fit_derived(columns: list[Column], by_column: list[np.ndarray]) -> list[Derived]:
    """The derived columns that are worth having, from the typed columns and the values of each."""
    amounts = _logs_of_amounts(columns, by_column)
    ratios = _ratios(amounts, by_column)
    groups = _category_columns(columns, by_column)
    return ratios + _deviations([*ratios, *amounts], groups, by_column)


def _logs_of_amounts(columns: list[Column], by_column: list[np.ndarray]) -> list[Derived]:
    """The log of each column that has many distinct numbers, none of them negative."""
    amounts = []
    for index, (column, values) in enumerate(zip(columns, by_column, strict=True)):
        if not isinstance(column, Number):
            continue
        distinct = _distinct(values)
        if len(distinct) >= _LEAST_VALUES and distinct.min() >= 0:
            smallest_positive = distinct[distinct > 0].min()
            amounts.append(Derived([index], floors=[float(smallest_positive / 2)]))
    return amounts[:_MOST_AMOUNTS]


def _category_columns(columns: list[Column], by_column: list[np.ndarray]) -> list[int]:
    """The places of the columns that have many categories."""
    places = []
    for index, (column, values) in enumerate(zip(columns, by_column, strict=True)):
        if isinstance(column, Category) and len(_distinct(values)) >= _LEAST_CATEGORIES:
            places.append(index)
    return places[:_MOST_CATEGORY_COLUMNS]


def _ratios(amounts: list[Derived], by_column: list[np.ndarray]) -> list[Derived]:
    """The ratios of the amounts that are most related."""
    rows = len(by_column[0])
    standard = np.empty((len(amounts), rows))
    for index, amount in enumerate(amounts):
        standard[index] = _standardised(amount(by_column))
    correlations = standard @ standard.T / rows

    candidates = []
    for first, second in combinations(range(len(amounts)), 2):
        numerator = amounts[first]
        denominator = amounts[second]
        ratio = Derived(numerator.columns + denominator.columns, numerator.floors + denominator.floors)
        candidates.append((correlations[first, second], ratio))
    return _strongest(candidates, _RELATED, _MOST_RATIOS)


def _deviations(sources: list[Derived], groups: list[int], by_column: list[np.ndarray]) -> list[Derived]:
    """The sources less their category's median, for the pairs in which a source is most typical of its category."""
    candidates = []
    for source in sources:
        values = source(by_column)
        for group in groups:
            typicality = _typicality(values, by_column[group].astype(int))
            candidates.append((typicality, (source, group)))
    strongest = _strongest(candidates, _TYPICAL, _MOST_DEVIATIONS)
    return [_deviation(source, group, by_column) for source, group in strongest]


def _strongest(candidates: list[tuple[float, Item]], least: float, most: int) -> list[Item]:
    """Of pairs of a strength and an item, the `most` strongest items, as far as they are stronger than `least`."""

    def rounded_strength(candidate: tuple[float, Item]) -> float:
        strength, _ = candidate
        # Rounded, so that the last digits of a sum cannot change the order.
        return round(strength, 9)

    ranked = sorted(candidates, key=rounded_strength, reverse=True)
    return [item for strength, item in ranked[:most] if strength > least]


def _distinct(values: np.ndarray) -> np.ndarray:
    return np.unique(values[~np.isnan(values)])


def _standardised(values: np.ndarray) -> np.ndarray:
    """The values at mean 0 and deviation 1, with 0 for a blank."""
    present = values[~np.isnan(values)]
    if not len(present) or not np.ptp(present):
        return np.zeros(len(values))
    return np.nan_to_num((values - present.mean()) / present.std())


def _typicality(values: np.ndarray, categories: np.ndarray) -> float:
    """The correlation of a value with the mean of the other values in its category."""
    is_present = ~np.isnan(values)
    values = values[is_present]
    categories = categories[is_present]
    other_counts = np.bincount(categories)[categories] - 1
    has_others = other_counts > 0
    if np.count_nonzero(has_others) < _LEAST_VALUES:
        return 0.0
    other_sums = np.bincount(categories, values)[categories] - values
    other_means = other_sums[has_others] / other_counts[has_others]
    return float(np.mean(_standardised(values[has_others]) * _standardised(other_means)))


def _deviation(source: Derived, group: int, by_column: list[np.ndarray]) -> Derived:
    """The source less its median in each category of the column `group`."""
    values = source(by_column)
    is_present = ~np.isnan(values)
    values = values[is_present]
    categories = by_column[group][is_present].astype(int)

    codes, counts = np.unique(categories, return_counts=True)
    by_category_and_value = values[np.lexsort((values, categories))]
    starts = np.cumsum(counts) - counts
    lower_middles = by_category_and_value[starts + (counts - 1) // 2]
    upper_middles = by_category_and_value[starts + counts // 2]
    medians = (lower_middles + upper_middles) / 2
    has_enough = counts >= _LEAST_ROWS
    return replace(source, group=group, codes=codes[has_enough].tolist(), medians=medians[has_enough].tolist())
