"""Groups of rows that cannot be told apart."""

from collections.abc import Sequence

import numpy as np


def tie_groups(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The number of each row's group, where rows share a group if they are equal in all the columns."""
    groups = np.zeros(len(columns[0]), int)
    for column in columns:
        _, codes = np.unique(column, return_inverse=True)
        _, groups = np.unique(groups * len(codes) + codes, return_inverse=True)
        if all_differ(groups):
            break
    return groups


def all_differ(groups: np.ndarray) -> bool:
    """Whether each row is a group of its own."""
    return bool(groups.max() == len(groups) - 1)
