"""A single split of the rows, which gives each TRAIN_SPLIT, VAL_SPLIT or TEST_SPLIT.

`shares` are those of the three splits, in that order.
"""

from collections.abc import Sequence

import numpy as np

from ...common.messages import counted
from ...errors import InputError
from .folds import TEST_SPLIT, TRAIN_SPLIT, VAL_SPLIT, as_binary

# With so many rows of a class, or so many units, every split gets at least one.
_ENOUGH_FOR_ALL = 3
# Keeps a product such as 0.7 * 90, which falls just short of 63, from being rounded down.
_ROUNDING = 1e-9


def stratified(classes: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each row's split, at random, with every class in the same shares."""
    train_share, val_share = shares[:2]
    random = np.random.default_rng(seed)
    assigned = np.full(len(classes), TRAIN_SPLIT, np.int8)
    for label in np.unique(classes):
        rows = random.permutation(np.flatnonzero(classes == label))
        train_count = int(train_share * len(rows) + _ROUNDING)
        val_count = int(val_share * len(rows) + _ROUNDING)
        if len(rows) >= _ENOUGH_FOR_ALL:
            val_count = max(val_count, 1)
            train_count = min(max(train_count, 1), len(rows) - val_count - 1)
        assigned[rows[train_count:]] = VAL_SPLIT
        assigned[rows[train_count + val_count :]] = TEST_SPLIT
    return assigned


def grouped(groups: np.ndarray, labels: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each row's split, at random. The `groups` are numbered from 0, and stay whole.

    Groups with positives are shared out by their positives, and the other groups by their sizes.
    """
    sizes = np.bincount(groups)
    positives = np.bincount(groups, as_binary(labels))
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    with_positives = shuffled[positives[shuffled] > 0]
    without_positives = shuffled[positives[shuffled] == 0]

    split_of_group = np.zeros(len(sizes), np.int8)
    split_of_group[with_positives] = _cut_in_three(positives[with_positives], shares)
    split_of_group[without_positives] = _cut_in_three(sizes[without_positives], shares)
    return split_of_group[groups]


def time_ordered(periods: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Each row's split, in time order. The `periods` are numbered from 0 in time order, and stay whole."""
    return _cut_in_three(np.bincount(periods), shares)[periods]


def _cut_in_three(sizes: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """The split of each of a sequence of units that have these sizes."""
    middles = np.cumsum(sizes) - sizes / 2
    val_start, test_start = np.searchsorted(middles, np.cumsum(shares[:2]) * sizes.sum())
    if len(sizes) >= _ENOUGH_FOR_ALL:
        val_start = min(max(val_start, 1), len(sizes) - 2)
        test_start = min(max(test_start, val_start + 1), len(sizes) - 1)
    return np.searchsorted([val_start, test_start], np.arange(len(sizes)), side="right").astype(np.int8)


def apart_from_test_rows(
    units: np.ndarray, is_test: np.ndarray, labels: np.ndarray, relation: str, notes: list[str]
) -> np.ndarray:
    """A mask of the rows to keep: all but the rows to learn from that share a unit with a test row.

    `relation` says in words what the rows that are left out are, as in "copies of test rows".
    """
    is_left_out = np.isin(units, units[is_test]) & ~is_test
    if is_left_out.any():
        classes_to_learn_from = np.unique(labels[~is_left_out & ~is_test])
        if len(classes_to_learn_from) < 2:
            raise InputError(f"nearly all the rows to learn from are {relation}. Give other rows to test on")
        notes.append(f"Left out, as they are {relation}: {counted(int(is_left_out.sum()), 'row')}.")
    return ~is_left_out
