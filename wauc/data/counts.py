"""Tells a table of counts from a weighted sample. A count of n is n observations, and a sample's row is one."""

import numpy as np

from .dataset import Dataset
from .splitting.folds import identical_rows

# In a table of counts, at least this share of the kinds of row come with more than one label,
_LEAST_MIXED_SHARE = 0.05
# and the mean count is at least this.
_LEAST_MEAN_COUNT = 1.5


def is_table_of_counts(same: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Whether rows were made by counting each label among identical rows, for which `same` is equal.

    Whole weights alone do not show that, and taking a sample for counts would make its intervals too narrow. So no
    row may repeat under one label, and some must recur under another.
    """
    if not len(weights) or not _are_whole(weights) or weights.mean() < _LEAST_MEAN_COUNT:
        return False
    distinct_pairs = identical_rows([same.astype(float), labels.astype(float)]).max() + 1
    if distinct_pairs < len(labels):
        return False
    _, labels_by_kind = np.unique(same, return_counts=True)
    return bool(np.mean(labels_by_kind > 1) >= _LEAST_MIXED_SHARE)


def has_counted_test_rows(data: Dataset) -> bool:
    """Whether the test rows are a table of counts: a file of them, or their share of each count of the table."""
    if data.schema is None or not data.is_typed:
        return False
    if not data.roles.weight or data.roles.time or data.roles.has_label_weights:
        return False
    weights = data.array("test", "weights")
    if data.roles.test == "file":
        identities = data.schema.identities(data.array("test", "x"))
        return is_table_of_counts(identities, data.array("test", "y"), weights)
    # Only a count can be shared out, so that one row of the table is in two splits.
    is_shared_out = np.isin(data.array("test", "rows"), data.array("val", "rows")).any()
    return bool(is_shared_out) and _are_whole(weights)


def _are_whole(weights: np.ndarray) -> bool:
    return np.allclose(weights, weights.round(), rtol=1e-12)
