"""Tells a table of counts from a weighted sample. A count of n is n observations, and a sample's row is one."""

import numpy as np

from ..data.dataset import Dataset
from ..decisions.sampled_queues import are_counts


def is_table_of_counts(identities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Whether rows were made by counting each label among identical rows.

    Whole weights alone do not show that, and taking a sample for counts would make its intervals too narrow. So no
    row may repeat under one label, and most must recur under another.
    """
    if not are_counts(weights):
        return False
    _, cells, sizes = np.unique(identities, return_inverse=True, return_counts=True)
    is_distinct = len(np.unique(cells * (int(labels.max()) + 1) + labels)) == len(labels)
    rarest = labels == min(np.unique(labels), key=lambda label: weights[labels == label].sum())
    return is_distinct and bool(np.mean(sizes[cells[rarest]] > 1) > 0.5)


def has_counted_test_rows(data: Dataset) -> bool:
    """Only a test file can be a whole table of counts. Where a split deals out its rows, each is one piece of luck."""
    if data.roles.test != "file" or data.roles.time or not (data.schema and data.is_typed and data.roles.weight):
        return False
    identities = data.schema.identities(data.array("test", "x"))
    return is_table_of_counts(identities, data.array("test", "y"), data.array("test", "weights"))
