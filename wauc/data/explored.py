"""How much the explored rows of a Dataset can tell. Each stands for many, so a few of them may carry a whole figure."""

from collections.abc import Sequence

import numpy as np

from .dataset import Dataset
from .splitting.folds import as_binary


def explored_rows(data: Dataset, split: str) -> int:
    """How many of a split's rows have their label only because they were let through at random."""
    if not data.roles.has_label_weights:
        return 0
    return int(np.count_nonzero(data.array(split, "label_weights") > 1))


def telling_rows(data: Dataset, splits: Sequence[str]) -> float:
    """How many rows a variance in effect rests on, by Satterthwaite's rule. Infinite if no row was explored.

    A variance comes from the explored rows and from the rarer classes, each by the square of its label weight.
    """
    if not any(explored_rows(data, split) for split in splits):
        return np.inf
    weights = data.joined("label_weights", splits)
    is_explored = weights > 1
    is_rare = as_binary(data.joined("y", splits)).astype(bool)
    variances = np.square(weights[is_explored | is_rare])
    return float(variances.sum() ** 2 / (variances @ variances))
