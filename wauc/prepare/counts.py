"""A table of counts, which has one row for each kind of row and label, and as its weight how many there were.

Splitting its rows would part each kind's positives from its negatives. So the counts are shared out instead.
"""

from dataclasses import dataclass

import numpy as np

from ..data.splitting.folds import TEST
from ..data.splitting.sampling import draws


@dataclass(frozen=True)
class Pieces:
    """The rows of a table of counts, cut into a piece for each part that gets some of the row's count."""

    rows: np.ndarray
    parts: np.ndarray
    # Of its row's weight.
    shares: np.ndarray


def share_counts(counts: np.ndarray, shares: dict[int, float], is_test: np.ndarray, seed: int) -> Pieces:
    """Gives each counted row to a part at random, by the parts' `shares`. The rows of a test file stay whole."""
    chances = np.array(list(shares.values()))
    drawn = draws(seed, 2).multinomial(counts.round().astype(np.int64), chances / chances.sum())
    drawn = np.column_stack([drawn * ~is_test[:, None], counts * is_test])
    rows, places = np.nonzero(drawn)
    return Pieces(rows, np.array([*shares, TEST])[places], drawn[rows, places] / counts[rows])
