"""Tells a table of counts from a weighted sample. A count of n is n observations, and a sample's row is one."""

import numpy as np

from .dataset import Dataset
from .splitting.folds import twins

# At least this share of the kinds of row come with more than one label.
_MIXED_SHARE = 0.05
_LEAST_MEAN_COUNT = 1.5


def is_table_of_counts(same: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Whether rows were made by counting each label among identical rows, for which `same` is equal.

    Whole weights alone do not show that, and taking a sample for counts would make its intervals too narrow. So no
    row may repeat under one label, and some must recur under another.
    """
    if not len(weights) or not np.allclose(weights, weights.round(), 1e-12) or weights.mean() < _LEAST_MEAN_COUNT:
        return False
    comes_once_a_label = twins([same.astype(float), labels.astype(float)]).max() + 1 == len(labels)
    return bool(comes_once_a_label and np.mean(np.unique(same, return_counts=True)[1] > 1) >= _MIXED_SHARE)


def has_counted_test_rows(data: Dataset) -> bool:
    """Whether the test rows are a table of counts: a file of them, or their share of each count of the table."""
    if data.roles.time or data.roles.has_label_weights or not (data.schema and data.is_typed and data.roles.weight):
        return False
    weights = data.array("test", "weights")
    if data.roles.test == "file":
        return is_table_of_counts(data.schema.identities(data.array("test", "x")), data.array("test", "y"), weights)
    is_shared_out = np.isin(data.array("test", "rows"), data.array("val", "rows")).any()
    return bool(is_shared_out and np.allclose(weights, weights.round(), 1e-12))
