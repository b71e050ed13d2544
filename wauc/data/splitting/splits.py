"""Which rows train, validate and test. A split gives each row 0 (training), 1 (validation) or 2 (test)."""

from collections.abc import Sequence

import numpy as np

from ...common.messages import counted
from ...errors import InputError
from .folds import uncommon


def stratified(classes: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    assigned = np.zeros(len(classes), dtype=np.int8)
    for label in np.unique(classes):
        rows = random.permutation(np.flatnonzero(classes == label))
        train, val = (int(share * len(rows) + 1e-9) for share in shares[:2])
        if len(rows) >= 3:
            val = max(val, 1)
            train = min(max(train, 1), len(rows) - val - 1)
        assigned[rows[train:]] = 1
        assigned[rows[train + val :]] = 2
    return assigned


def grouped(groups: np.ndarray, labels: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Whole groups, numbered from 0. Those with positives and those without are shared out apart."""
    sizes, positives = np.bincount(groups), np.bincount(groups, uncommon(labels))
    order = np.random.default_rng(seed).permutation(len(sizes))
    assigned = np.zeros(len(sizes), dtype=np.int8)
    for members, weights in ((order[positives[order] > 0], positives), (order[positives[order] == 0], sizes)):
        assigned[members] = _in_order(weights[members], shares)
    return assigned[groups]


def time_ordered(periods: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Whole periods, numbered from 0 in time order."""
    return _in_order(np.bincount(periods), shares)[periods]


def _in_order(sizes: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    middles = np.cumsum(sizes) - sizes / 2
    first, second = np.searchsorted(middles, np.cumsum(shares[:2]) * sizes.sum())
    if len(sizes) >= 3:
        first = min(max(first, 1), len(sizes) - 2)
        second = min(max(second, first + 1), len(sizes) - 1)
    return np.searchsorted([first, second], np.arange(len(sizes)), side="right").astype(np.int8)


def apart_from_test_rows(
    units: np.ndarray, is_test: np.ndarray, labels: np.ndarray, relation: str, notes: list[str]
) -> np.ndarray:
    """False for the rows to learn from that share a unit with a test row. `relation` says in words what they are."""
    left_out = np.isin(units, units[is_test]) & ~is_test
    if left_out.any():
        if len(np.unique(labels[~left_out & ~is_test])) < 2:
            raise InputError(f"nearly all the rows to learn from are {relation}. Give other rows to test on")
        notes.append(f"Left out, as they are {relation}: {counted(int(left_out.sum()), 'row')}.")
    return ~left_out
