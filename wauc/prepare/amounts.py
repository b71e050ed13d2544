"""Picks the numbers that a history compares with their recent means, where the user has named none."""

import re
from collections.abc import Collection

import numpy as np

from ..data.columns import Number
from ..data.columns.number import are_smooth
from .ids import counts_rows_off

# So many amounts are picked.
_MOST_AMOUNTS = 2
# An amount has at least so many distinct values,
_LEAST_VALUES = 21
# and no more than this share of it is negative.
_MOST_NEGATIVE = 0.05
# With fewer rows than this for each value, the counts are too small to show whether they are smooth.
_ROWS_A_VALUE = 4

_NAME_OF_A_CODE = re.compile(
    r"(model|code|type|kind|category|class|group|brand|version|channel|status|zip|mcc|sku|region|branch|store|shop"
    r"|year|month|day|hour)$"
)
_NAME_OF_AN_AMOUNT = re.compile(
    r"amount|amt|price|cost|fee|value|total|sum|balance|spen[dt]|paid|revenue|cents|quantity|qty|size|bytes|weight"
    r"|distance|duration|length|seconds|minutes"
)
# As in visits_per_year.
_NAME_OF_A_RATE = re.compile(r"(^|[\W_])per[\W_]")


def likely_amounts(
    numbers: list[tuple[Number, np.ndarray]], in_costs: Collection[str], usable: np.ndarray
) -> list[Number]:
    """The columns that the costs name, then the most skewed, of those that take many values and are seldom negative."""
    candidates = []
    skews = {}
    for column, values in numbers:
        present = values[usable & ~np.isnan(values)]
        if len(np.unique(present)) < _LEAST_VALUES or np.mean(present < 0) > _MOST_NEGATIVE:
            continue
        if column.name not in in_costs and _may_be_codes(column, present):
            continue
        candidates.append(column)
        skews[column.name] = (present.mean() - np.median(present)) / present.std()
    candidates.sort(key=lambda column: (column.name not in in_costs, -skews[column.name]))
    return candidates[:_MOST_AMOUNTS]


def _may_be_codes(column: Number, values: np.ndarray) -> bool:
    """Whether numbers may name things, so that their mean would mean nothing."""
    if (values != values.round()).any():
        return False
    if counts_rows_off(column.name, values) or column.looks_like_an_entity(values):
        return True
    if _NAME_OF_A_CODE.search(column.name) and not _NAME_OF_A_RATE.search(column.name):
        return True
    return not _NAME_OF_AN_AMOUNT.search(column.name) and not _are_spread_like_amounts(values)


def _are_spread_like_amounts(values: np.ndarray) -> bool:
    """Whether whole numbers seldom repeat, are mostly round, or are each about as common as their neighbours."""
    distinct, counts = np.unique(values, return_counts=True)
    # Codes are often handed out from 1, the commonest thing first.
    if distinct[counts.argmax()] == 1:
        return False
    if len(values) < _ROWS_A_VALUE * len(distinct) or np.mean(values % 5 == 0) > 0.5:
        return True
    return are_smooth(counts)
