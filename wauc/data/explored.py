"""How much the explored rows of a Dataset can tell. Each stands for many, so a few of them may carry a whole figure."""

from collections.abc import Sequence

import numpy as np

from .dataset import Dataset
from .splitting.folds import uncommon


def explored_rows(data: Dataset, split: str) -> int:
    return int(np.count_nonzero(data.array(split, "label_weights") > 1)) if data.roles.has_label_weights else 0


def telling_rows(data: Dataset, splits: Sequence[str]) -> float:
    """How many rows a variance in effect rests on, by Satterthwaite's rule. Infinite if no row was explored.

    A variance comes from the explored rows and from the rarer classes, each by the square of its label weight.
    """
    if not any(explored_rows(data, split) for split in splits):
        return np.inf
    labels, weights = (np.concatenate([data.array(split, name) for split in splits]) for name in ("y", "label_weights"))
    squares = np.square(weights[(weights > 1) | uncommon(labels).astype(bool)])
    return float(squares.sum() ** 2 / (squares @ squares))
