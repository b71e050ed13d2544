"""Splits a table of counts, which has one row for each kind of row and label, and as its weight how many there were.

Splitting its rows would part each kind's positives from its negatives. So the counts are shared out instead.
`data/counts.py` tells such a table from a weighted sample.
"""

import numpy as np

from ..data.splitting.folds import TEST, TRAINING_ONLY, renumbered
from ..data.splitting.sampling import sample_generator
from ..settings.datasets import TableSettings
from .rows import Rows, Split

# The stream of random draws that shares counts out. Other samples of the same seed have other streams.
_STREAM = 2


def split_counts(rows: Rows, counts: np.ndarray, settings: TableSettings, fold_count: int) -> tuple[Rows, Split]:
    """The rows, each cut into a piece for every part that gets some of its count; and the split of those pieces.

    Each counted row goes to a part at random. The rows of a test file stay whole.
    """
    shares = _shares_by_part(settings, fold_count, rows.has_test_file)
    chances = np.array(list(shares.values()))
    # As (rows, parts).
    drawn = sample_generator(settings.seed, _STREAM).multinomial(
        counts.round().astype(np.int64), chances / chances.sum()
    )
    drawn[rows.from_test_file] = 0
    piece_counts = np.column_stack([drawn, np.where(rows.from_test_file, counts, 0)])
    part_of_column = np.array([*shares, TEST])

    row_numbers, columns = np.nonzero(piece_counts)
    pieces = rows.take(row_numbers)
    assert pieces.weights is not None
    pieces.weights *= piece_counts[row_numbers, columns] / counts[row_numbers]
    pieces.sheet.notes.append("The rows are counts, so each count is shared at random among the folds and the test.")
    return pieces, Split(renumbered(part_of_column[columns]), units=np.arange(len(pieces)))


def _shares_by_part(settings: TableSettings, fold_count: int, has_test_file: bool) -> dict[int, float]:
    train_share, val_share, test_share = settings.split
    if fold_count == 1:
        shares = {TRAINING_ONLY: train_share, 0: val_share}
    else:
        shares = dict.fromkeys(range(fold_count), (train_share + val_share) / fold_count)
    if not has_test_file:
        shares[TEST] = test_share
    return shares
