"""Folds for cross-validation, and the test rows beside them.

A row's *part* is the number of the fold that validates on it, or TRAINING_ONLY, or TEST.
A *unit* is a set of rows that must lie in one part, such as the copies of a row, a group or a day.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

# The part of a row that no fold validates on.
TRAINING_ONLY = -1
# The part of a test row.
TEST = -2

# A row's split, as an index into a Dataset's SPLITS.
TRAIN_SPLIT = 0
VAL_SPLIT = 1
TEST_SPLIT = 2

# More identical rows than both of these are a common value, not a repeated case, and would swamp a fold.
_COMMON_SHARE = 0.05
_COMMON_ROWS = 20
# A feature learns from the labels of at most so many classes, as each takes a fit of its own.
_MOST_LEARNT_CLASSES = 32
# An odd number whose bits are well mixed: 2**64 divided by the golden ratio.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class FoldRows:
    """Masks of the rows that each fold trains on and validates on, and of the test rows."""

    # One mask for each fold, and last that of the refit.
    training: list[np.ndarray]
    validation: list[np.ndarray]
    test: np.ndarray

    @classmethod
    def of(cls, parts: np.ndarray, trains_in: np.ndarray | None, refits_on_test: bool) -> "FoldRows":
        """The masks, from each row's part and, in time, from the first and the last fold that each row trains."""
        folds = range(int(parts.max()) + 1)
        is_test = parts == TEST
        training = [~is_test & (parts != fold) for fold in folds]
        training.append(~is_test | refits_on_test)
        if trains_in is not None:
            training = [rows & trains_fold(trains_in, fold) for fold, rows in enumerate(training)]
        validation = [parts == fold for fold in folds]
        return cls(training, validation, is_test)


def trains_fold(trains_in: np.ndarray, fold: int) -> np.ndarray:
    """A mask of the rows that train this fold. The refit counts as the fold after the last.

    `trains_in` is (rows, 2): the first and the last fold that each row trains.
    """
    first_fold, last_fold = trains_in.T
    return (first_fold <= fold) & (fold <= last_fold)


def split_of(parts: np.ndarray) -> np.ndarray:
    """Each row's split, from its part. The rows of all folds are in VAL_SPLIT."""
    return np.select([parts == TRAINING_ONLY, parts == TEST], [TRAIN_SPLIT, TEST_SPLIT], VAL_SPLIT)


def as_binary(labels: np.ndarray) -> np.ndarray:
    """The labels as two classes. Where there are more, all but the commonest are positive."""
    if labels.max() <= 1:
        return labels
    return labels != np.bincount(labels).argmax()


def against_rest(labels: np.ndarray) -> dict[int, np.ndarray]:
    """By class, the one-against-rest labels that a feature learns from.

    Of two classes that is only the positive one, and of very many only the commonest.
    """
    if labels.max() <= 1:
        return {1: labels}
    counts = np.bincount(labels)
    learnt_count = min(_MOST_LEARNT_CLASSES, np.count_nonzero(counts))
    commonest = np.argsort(-counts, kind="stable")[:learnt_count]
    return {label: labels == label for label in sorted(commonest.tolist())}


def row_hashes(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row of some columns of floats."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        # All NaNs must have the same bits, and so must 0.0 and -0.0.
        canonical = values + 0.0
        canonical[np.isnan(canonical)] = np.pi
        hashes ^= canonical.view(np.uint64)
        hashes *= _HASH_MULTIPLIER
        hashes ^= hashes >> np.uint64(31)
    return hashes


def identical_rows(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A number for each row of some columns of floats, which identical rows share. Numbers go by first appearance."""
    hashes = row_hashes(columns)
    # Sorting shows that all rows differ in a fraction of the time that numbering them takes.
    if np.diff(np.sort(hashes)).all():
        return np.arange(len(hashes))
    encoded = pa.array(hashes).dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64)


def dense_ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct values, in rising order from 0."""
    _, ranks = np.unique(values, return_inverse=True)
    return ranks


def first_rows(values: np.ndarray) -> np.ndarray:
    """For each row, the first row that has the same value."""
    _, firsts, ranks = np.unique(values, return_index=True, return_inverse=True)
    return firsts[ranks]


def inseparable(same: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Each row's unit. Rows share one if they have the same group, or the same number in `same`."""
    row_count = len(same)
    is_common = np.bincount(same)[same] > max(_COMMON_SHARE * row_count, _COMMON_ROWS)
    # Each row of a common value gets a number to itself.
    same = same.copy()
    same[is_common] = row_count + np.flatnonzero(is_common)
    if groups is not None:
        return _joined_groups(groups, same)
    return dense_ranks(same) if is_common.any() else same


def _joined_groups(groups: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Each row's unit, where groups that hold identical rows are joined."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Each row links the node of its group to that of its number in `same`, which may reach twice the row count.
    row_count = len(groups)
    node_count = 3 * row_count
    links = coo_array((np.ones(row_count), (groups, row_count + same)), shape=(node_count, node_count))
    _, components = connected_components(links, directed=False)
    joined = dense_ranks(components[groups])

    # Identical rows can chain most groups into one, and then only the groups can be kept whole.
    largest_allowed = np.bincount(groups).max() + 2 * _COMMON_SHARE * row_count
    return joined if np.bincount(joined).max() <= largest_allowed else groups


def share_out(units: np.ndarray, labels: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each row's index into `shares`. Units stay whole, and every part comes close to its share of each class."""
    class_count = max(int(labels.max()) + 1, 2)
    # As (units, classes).
    counts = np.column_stack([np.bincount(units, labels == label) for label in range(class_count)])
    unit_sizes = counts.sum(axis=1)
    class_totals = counts.sum(axis=0).clip(1)
    wanted_shares = np.array(shares)
    shuffled = np.random.default_rng(seed).permutation(len(counts))

    part_of_unit = np.zeros(len(counts), int)
    # As (parts, classes): the rows that each part has so far.
    filled = np.zeros((len(shares), class_count))

    # The largest units go first, each to where it adds least to the squared distance from the shares.
    large_units = shuffled[(unit_sizes > 1)[shuffled]]
    scales = class_totals**2 * wanted_shares[:, None]
    for unit in large_units[np.argsort(-unit_sizes[large_units], kind="stable")]:
        added_distances = (counts[unit] * (2 * filled + counts[unit]) / scales).sum(axis=1)
        part = added_distances.argmin()
        part_of_unit[unit] = part
        filled[part] += counts[unit]

    # Single rows then make up what each part lacks of their class.
    for label in range(class_count):
        is_single_row = (unit_sizes == 1) & (counts[:, label] == 1)
        single_rows = shuffled[is_single_row[shuffled]]
        lacking = np.maximum(wanted_shares * class_totals[label] - filled[:, label], 0)
        part_of_unit[single_rows] = cut_runs(np.ones(len(single_rows)), lacking + 1e-9)
    return part_of_unit[units]


def stratified_folds(units: np.ndarray, labels: np.ndarray, folds: int, test_share: float, seed: int) -> np.ndarray:
    """Each row's fold, or TEST, at random. Units stay whole."""
    fold_shares = [(1 - test_share) / folds] * folds
    pieces = share_out(units, labels, [test_share, *fold_shares], seed)
    test_piece = 0
    mixed_pieces = [piece for piece in range(folds + 1) if np.count_nonzero(np.bincount(labels[pieces == piece])) > 1]
    if mixed_pieces and test_piece not in mixed_pieces:
        # Too few groups or positives to go round: the test rows take the smallest fold that has both classes.
        smallest = min(mixed_pieces, key=lambda piece: np.count_nonzero(pieces == piece))
        pieces[pieces == smallest] = test_piece
    return renumbered(np.where(pieces == test_piece, TEST, pieces))


def forward_folds(periods: np.ndarray, folds: int, test_share: float) -> np.ndarray:
    """Each row's part, in time order. The first half of the rows before the test rows only trains.

    `periods` are numbered from 0 in time order, and stay whole.
    """
    half = (1 - test_share) / 2
    fold_shares = [half / folds] * folds
    run_of_period = cut_runs(np.bincount(periods), np.array([half, *fold_shares, test_share]))
    # However large they are, the first period only trains and the last is tested.
    run_of_period[0] = 0
    run_of_period[-1] = folds + 1
    part_of_run = np.array([TRAINING_ONLY, *range(folds), TEST])
    return renumbered(part_of_run[run_of_period[periods]])


def cut_runs(sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each item's run, where a sequence of items of these sizes is cut into runs in proportion to the shares."""
    cuts = np.cumsum(shares[:-1]) / shares.sum() * sizes.sum()
    middles = np.cumsum(sizes) - sizes / 2
    return np.searchsorted(cuts, middles)


def renumbered(parts: np.ndarray) -> np.ndarray:
    """The parts, changed in place so that folds count from 0 with no gap. Too few units can leave a fold empty."""
    in_folds = parts >= 0
    folds = parts[in_folds]
    new_numbers = np.cumsum(np.bincount(folds) > 0) - 1
    parts[in_folds] = new_numbers[folds]
    return parts
