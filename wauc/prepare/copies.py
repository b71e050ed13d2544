"""Which identical rows are copies of one case, and so must stay in one fold.

Columns of few values make rows identical by nature. Later rows will repeat such rows, so they may be parted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammainc

from ..data.splitting.folds import as_binary, first_rows, identical_rows, row_hashes

# Columns depend on one another, so a row may by nature be this many times as common as its values' shares say.
_SLACK = 3
# Repeats are copies if chance gives as many less often than this. Keeping a few others together does no harm.
_UNLIKELY = 0.2
# A column of few values has at most so many,
_FEW_VALUES = 100
# and at least so many rows for each.
_ROWS_A_VALUE = 10
# So many columns are tried as the one that others only describe.
_MOST_DESCRIBED = 5
# A row is a usual kind of row if it comes this often,
_OFTEN = 20
# and each of its values is that of at least this share of the rows.
_COMMON_VALUE = 0.01
# Copies share their label. Rows that are identical by nature differ in it, for more than this share of the rare class.
_DIFFERING = 0.1
# A class needs so many distinct rows before a common multiple of their counts is taken for no accident.
_LEAST_MULTIPLES = 20
# In place of the label of a row that has none.
_NO_LABEL = -1


@dataclass(frozen=True)
class ColumnKeys:
    """A feature column as one number a row, which is equal just where the values are."""

    values: np.ndarray
    is_category: bool


def number_copies(columns: Sequence[ColumnKeys], labels: np.ndarray, has_label: np.ndarray) -> np.ndarray:
    """A number for each row that only its copies share, counted in the order of first appearance."""
    same = identical_rows([column.values for column in columns])
    # For each row, how many rows are identical to it, itself included.
    repeats = np.bincount(same)[same]
    if repeats.max() == 1:
        return same
    labels_differ = _labels_differ(same[has_label], labels[has_label])

    # Each row's chance if its values were independent, and the share of its rarest value.
    log_chances = np.zeros(len(same))
    rarest_shares = np.ones(len(same))
    for codes in _independent_columns(columns, labels_differ):
        shares = np.bincount(codes)[codes] / len(codes)
        log_chances += np.log(shares)
        rarest_shares = np.minimum(rarest_shares, shares)
    expected_repeats = np.maximum(_SLACK * len(same) * np.exp(log_chances), 1e-12)
    # The Poisson chance of at least so many such rows, given that there is one.
    chance_of_repeats = gammainc(repeats, expected_repeats) / -np.expm1(-expected_repeats)
    are_copies = chance_of_repeats < _UNLIKELY
    if labels_differ:
        is_usual_kind = (repeats >= _OFTEN) & (rarest_shares >= _COMMON_VALUE)
        are_copies &= ~is_usual_kind

    multiples = _number_multiples(same, np.where(has_label, labels, _NO_LABEL))
    # The offset keeps the two sets of numbers apart.
    numbers = np.where(are_copies, same, len(same) + multiples)
    return identical_rows([numbers.astype(float)])


def _labels_differ(same: np.ndarray, labels: np.ndarray) -> bool:
    """Whether identical rows often have different labels."""
    repeats = np.bincount(same)[same]
    is_rare = as_binary(labels).astype(bool)
    if is_rare.mean() > 0.5:
        is_rare = ~is_rare
    is_rare_and_repeated = is_rare & (repeats > 1)
    if not is_rare_and_repeated.any():
        return False
    recurs_in_common_class = np.bincount(same, is_rare)[same] < repeats
    return bool(recurs_in_common_class[is_rare_and_repeated].mean() > _DIFFERING)


def _independent_columns(columns: Sequence[ColumnKeys], labels_differ: bool) -> list[np.ndarray]:
    """The codes of each column, without the columns that only describe another, as a region does a branch.

    A column of many values may be the id of copied rows, so it explains others only as a category of mixed labels.
    """
    all_codes = [pd.factorize(column.values, use_na_sentinel=False)[0] for column in columns]
    most_values_first = sorted(range(len(columns)), key=lambda number: -all_codes[number].max())
    # For each column that others may describe: each row's first row with the same value.
    described: list[np.ndarray] = []
    kept = []
    for number in most_values_first:
        codes = all_codes[number]
        if any(np.array_equal(codes[firsts], codes) for firsts in described):
            continue
        kept.append(codes)
        has_few_values = codes.max() < min(_FEW_VALUES, len(codes) / _ROWS_A_VALUE)
        may_be_described = has_few_values or (columns[number].is_category and labels_differ)
        if may_be_described and len(described) < _MOST_DESCRIBED:
            described.append(first_rows(codes))
    return kept


def _number_multiples(same: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number for each row. Where every row of a class comes a multiple of n times, n identical rows share one.

    That is how a file looks that was loaded twice, or whose rare class was repeated, however few its values.
    """
    # Rows are of one kind if they have the same features and the same label.
    kinds, _ = pd.factorize(row_hashes([same.astype(float), labels.astype(float)]))
    kind_sizes = np.bincount(kinds)[kinds]
    places_in_kind = pd.Series(kinds).groupby(kinds).cumcount().to_numpy()
    multiples = np.ones(len(labels), int)
    for label in np.unique(labels):
        of_class = labels == label
        kind_count = np.count_nonzero(places_in_kind[of_class] == 0)
        if kind_count >= _LEAST_MULTIPLES:
            multiples[of_class] = np.gcd.reduce(kind_sizes[of_class])
    return identical_rows([kinds.astype(float), (places_in_kind // multiples).astype(float)])
