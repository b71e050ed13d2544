"""Which identical rows are copies of one case, and so must stay in one fold.

Columns of few values make rows identical by nature. Later rows will repeat those, so they are split like any others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammainc

from ..data.splitting.folds import row_hashes, twins, uncommon

# Columns depend on one another, so a row may by nature be this many times as common as its values' shares say.
_SLACK = 3
# Repeats are copies if chance gives as many less often than this. Keeping a few others together does no harm.
_UNLIKELY = 0.2
# A column of few values has at most so many, and at least so many rows for each.
_FEW_VALUES, _ROWS_A_VALUE = 100, 10
# So many columns are tried as the one that others only describe.
_MOST_DESCRIBED = 5
# A row that comes this often, and has only values of at least this share, is a usual kind of row.
_OFTEN, _COMMON_VALUE = 20, 0.01
# Copies share their label. Twins by nature differ in it, for more than this share of the rare class's rows.
_DIFFERING = 0.1
_LEAST_MULTIPLES = 20


@dataclass(frozen=True)
class Keys:
    """A feature column as one number a row, which is equal just where the values are."""

    values: np.ndarray
    is_category: bool


def number_copies(columns: Sequence[Keys], labels: np.ndarray, has_label: np.ndarray) -> np.ndarray:
    """A number for each row that only its copies share, counted in the order of first appearance."""
    same = twins([column.values for column in columns])
    sizes = np.bincount(same)[same]
    if sizes.max() == 1:
        return same
    labels_differ = _labels_differ(same[has_label], labels[has_label])
    log_chances, rarest = np.zeros(len(same)), np.ones(len(same))
    for codes in _unexplained(columns, labels_differ):
        shares = np.bincount(codes)[codes] / len(codes)
        log_chances += np.log(shares)
        rarest = np.minimum(rarest, shares)
    expected = np.maximum(_SLACK * len(same) * np.exp(log_chances), 1e-12)
    # The Poisson chance of so many such rows, given that there is one.
    are_copies = gammainc(sizes, expected) / -np.expm1(-expected) < _UNLIKELY
    if labels_differ:
        are_copies &= (sizes < _OFTEN) | (rarest < _COMMON_VALUE)
    multiples = _multiples(same, np.where(has_label, labels, -1))
    return twins([np.where(are_copies, same, len(same) + multiples).astype(float)])


def _labels_differ(same: np.ndarray, labels: np.ndarray) -> bool:
    """Whether identical rows often have different labels."""
    sizes, rare = np.bincount(same)[same], uncommon(labels).astype(bool)
    rare = rare if rare.mean() <= 0.5 else ~rare
    repeated = rare & (sizes > 1)
    is_mixed = np.bincount(same, rare)[same] < sizes
    return bool(repeated.any() and is_mixed[repeated].mean() > _DIFFERING)


def _unexplained(columns: Sequence[Keys], labels_differ: bool) -> list[np.ndarray]:
    """The codes of each column, without those that only describe another, as a region does a branch.

    A column of many values may be the id of copied rows, so it explains others only as a category of mixed labels.
    """
    coded = [(pd.factorize(column.values, use_na_sentinel=False)[0], column.is_category) for column in columns]
    coded.sort(key=lambda pair: -pair[0].max())
    # For each column that others may describe: each row's first row with the same value.
    described: list[np.ndarray] = []
    kept = []
    for codes, is_category in coded:
        if any(np.array_equal(codes[firsts], codes) for firsts in described):
            continue
        kept.append(codes)
        has_few = codes.max() < min(_FEW_VALUES, len(codes) / _ROWS_A_VALUE)
        if len(described) < _MOST_DESCRIBED and (has_few or (is_category and labels_differ)):
            described.append(np.unique(codes, return_index=True)[1][codes])
    return kept


def _multiples(same: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number for each row. Where every row of a class comes a multiple of n times, n identical rows share one.

    That is how a file looks that was loaded twice, or whose rare class was repeated, however few its values.
    """
    kinds = pd.factorize(row_hashes([same.astype(float), labels.astype(float)]))[0]
    counts, places = np.bincount(kinds)[kinds], pd.Series(kinds).groupby(kinds).cumcount().to_numpy()
    times = np.ones(len(labels), int)
    for label in np.unique(labels):
        rows = labels == label
        if np.count_nonzero(places[rows] == 0) >= _LEAST_MULTIPLES:
            times[rows] = np.gcd.reduce(counts[rows])
    return twins([kinds.astype(float), (places // times).astype(float)])
