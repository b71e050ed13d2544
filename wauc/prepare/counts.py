"""A table of counts, which has one row for each kind of row and label, and as its weight how many there were.

Splitting its rows would part each kind's positives from its negatives. So the counts are shared out instead.
"""

from dataclasses import dataclass

import numpy as np

from ..data.folds import TEST, twins
from ..data.sampling import draws

# At least this share of the kinds of row come with more than one label.
_MIXED_SHARE = 0.05
_LEAST_MEAN_COUNT = 1.5


@dataclass(frozen=True)
class Pieces:
    """The rows of a table of counts, cut into a piece for each part that gets some of the row's count."""

    rows: np.ndarray
    parts: np.ndarray
    # Of its row's weight.
    shares: np.ndarray


def is_table_of_counts(same: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """`same` is equal for rows with identical features."""
    if (weights != np.round(weights)).any() or weights.mean() < _LEAST_MEAN_COUNT:
        return False
    comes_once_a_label = twins([same.astype(float), labels.astype(float)]).max() + 1 == len(labels)
    return bool(comes_once_a_label and np.mean(np.bincount(same) > 1) >= _MIXED_SHARE)


def share_counts(counts: np.ndarray, shares: dict[int, float], is_test: np.ndarray, seed: int) -> Pieces:
    """Gives each counted row to a part at random, by the parts' `shares`. The rows of a test file stay whole."""
    chances = np.array(list(shares.values()))
    drawn = draws(seed, 2).multinomial(counts.astype(np.int64), chances / chances.sum())
    drawn = np.column_stack([drawn * ~is_test[:, None], counts * is_test])
    rows, places = np.nonzero(drawn)
    return Pieces(rows, np.array([*shares, TEST])[places], drawn[rows, places] / counts[rows])
