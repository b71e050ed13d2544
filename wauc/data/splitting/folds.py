"""Folds for cross-validation, beside the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

# What a row gets in place of a fold's number.
TRAINING_ONLY, TEST = -1, -2
# More identical rows than both of these are a common value, not a repeated case, and would swamp a fold.
_COMMON_SHARE, _COMMON_ROWS = 0.05, 20
_MOST_LEARNT = 32


@dataclass(frozen=True)
class FoldRows:
    """Masks of a table's rows."""

    # Those that each fold trains on, and last those of the refit.
    training: list[np.ndarray]
    validation: list[np.ndarray]
    test: np.ndarray

    @classmethod
    def of(cls, parts: np.ndarray, trains_in: np.ndarray | None, refits_on_test: bool) -> "FoldRows":
        """From each row's fold, TRAINING_ONLY or TEST; and, in time, the first and the last fold that it trains."""
        folds, test = range(int(parts.max()) + 1), parts == TEST
        training = [~test & (parts != fold) for fold in folds] + [~test | refits_on_test]
        if trains_in is not None:
            training = [rows & trains(trains_in, fold) for fold, rows in enumerate(training)]
        return cls(training, [parts == fold for fold in folds], test)


def uncommon(labels: np.ndarray) -> np.ndarray:
    """For what can only tell two classes apart: the labels as they are or, of more classes, all but the commonest."""
    return labels if labels.max() <= 1 else labels != np.bincount(labels).argmax()


def against_rest(labels: np.ndarray) -> dict[int, np.ndarray]:
    """By class, the labels that a feature learns from: the positives', or those of each of the commonest classes."""
    if labels.max() <= 1:
        return {1: labels}
    counts = np.bincount(labels)
    commonest = np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_LEARNT, np.count_nonzero(counts))])
    return {label: labels == label for label in commonest.tolist()}


def trains(trains_in: np.ndarray, fold: int) -> np.ndarray:
    """True for the rows whose span of folds holds this one. The refit counts as the fold after the last."""
    return (trains_in[:, 0] <= fold) & (fold <= trains_in[:, 1])


def split_of(parts: np.ndarray) -> np.ndarray:
    """From each row's fold, TRAINING_ONLY or TEST: 0 for training, 1 for validation and 2 for test."""
    return np.select([parts == TRAINING_ONLY, parts == TEST], [0, 2], 1)


def twins(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A number for each typed row that identical rows share, counted in the order of first appearance."""
    return pa.array(row_hashes(columns)).dictionary_encode().indices.to_numpy().astype(np.int64)


def row_hashes(columns: Sequence[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        hashes ^= np.where(np.isnan(values), np.pi, values + 0.0).view(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(31)
    return hashes


def inseparable(same: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """A number for each row, shared by those that must stay together: `twins`, and the rows of one group."""
    same, count = same.copy(), len(same)
    common = np.bincount(same)[same] > max(_COMMON_SHARE * count, _COMMON_ROWS)
    same[common] = count + np.flatnonzero(common)
    if groups is None:
        return np.unique(same, return_inverse=True)[1] if common.any() else same
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(count), (groups, count + same)), shape=(3 * count, 3 * count))
    joined = np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]
    # Identical rows can chain most groups into one, and then only the groups can be kept whole.
    return joined if np.bincount(joined).max() <= np.bincount(groups).max() + 2 * _COMMON_SHARE * count else groups


def share_out(units: np.ndarray, labels: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each row's part. Units stay whole, and every part comes close to its share of each class."""
    random, wanted = np.random.default_rng(seed), np.array(shares)[:, None]
    classes = range(max(int(labels.max()) + 1, 2))
    counts = np.column_stack([np.bincount(units, labels == label) for label in classes])
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0).clip(1)
    order, parts, filled = (
        random.permutation(len(counts)),
        np.zeros(len(counts), int),
        np.zeros((len(shares), len(classes))),
    )
    several = order[sizes[order] > 1]
    # The largest go first, each to where it adds least to the squared distance from the shares.
    for unit in several[np.argsort(-sizes[several], kind="stable")]:
        parts[unit] = (counts[unit] * (2 * filled + counts[unit]) / (totals**2 * wanted)).sum(axis=1).argmin()
        filled[parts[unit]] += counts[unit]
    for label in classes:
        single = order[(sizes[order] == 1) & (counts[order, label] == 1)]
        room = np.maximum(wanted[:, 0] * totals[label] - filled[:, label], 0)
        parts[single] = cut_runs(np.ones(len(single)), room + 1e-9)
    return parts[units]


def stratified_folds(units: np.ndarray, labels: np.ndarray, folds: int, test_share: float, seed: int) -> np.ndarray:
    parts = share_out(units, labels, [test_share, *[(1 - test_share) / folds] * folds], seed)
    mixed = [part for part in range(folds + 1) if len(np.unique(labels[parts == part])) > 1]
    if mixed and mixed[0] != 0:
        # Too few groups or positives to go round: the test rows take the smallest fold that has both classes.
        parts[parts == min(mixed, key=lambda part: np.count_nonzero(parts == part))] = 0
    return renumbered(np.where(parts == 0, TEST, parts))


def forward_folds(periods: np.ndarray, folds: int, test_share: float) -> np.ndarray:
    """Whole periods, numbered from 0 in time order. The first half of those before the test rows only trains."""
    half = (1 - test_share) / 2
    parts = cut_runs(np.bincount(periods), np.array([half, *[half / folds] * folds, test_share]))
    parts[0], parts[-1] = 0, folds + 1
    return renumbered(np.array([TRAINING_ONLY, *range(folds), TEST])[parts[periods]])


def cut_runs(sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Cuts a sequence into runs whose sizes are in proportion to the shares."""
    return np.searchsorted(np.cumsum(shares[:-1]) / shares.sum() * sizes.sum(), np.cumsum(sizes) - sizes / 2)


def renumbered(folds: np.ndarray) -> np.ndarray:
    """Too few groups or periods leave a fold empty."""
    folds[folds >= 0] = np.unique(folds[folds >= 0], return_inverse=True)[1]
    return folds
