"""A Dataset's queues: the days or groups that each have a quota, and how much of each one a split holds."""

import numpy as np

from ..decisions.capacity import Limit
from ..decisions.queues import Queues
from ..errors import InputError
from .columns import Date
from .dataset import SPLITS, Dataset


def limit_queues(data: Dataset, split: str, limit: Limit, action: int) -> Queues:
    """The queues of a split's rows under a limit on this action."""
    of_row, portions = queue_numbers(data, split, limit.per)
    return Queues.of(limit, action, of_row, data.sizes(split), portions)


def queue_numbers(data: Dataset, split: str, per: str | None) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row's day or group, and the part of each day or group's real rows that the split stands for."""
    if per is None:
        return np.zeros(data.counts[split]["rows"], int), np.ones(1)
    if data.schema is None:
        raise InputError(f"a capacity per {per} needs a table")
    name = data.roles.queue_column(per, data.headers)
    is_date = name == data.roles.day or type(data.schema.find(name)) is Date
    is_period = is_date or name in (data.roles.time, "day")

    # These arrays cover the rows of all splits.
    keys = _whole_column(data, name)
    _, queue_of_row = np.unique(np.floor(keys) if is_date else keys, return_inverse=True)
    split_of_row = np.repeat(SPLITS, [data.counts[other]["rows"] for other in SPLITS])
    in_split = split_of_row == split
    sizes = data.all_sizes()
    if sizes is None:
        sizes = np.ones(len(keys))
    shares_quota = np.ones(len(keys), bool) if is_period else _decided_together(data, split_of_row, split)
    whole_sizes = np.bincount(queue_of_row, sizes * shares_quota)

    queues_in_split, numbers = np.unique(queue_of_row[in_split], return_inverse=True)
    sizes_in_split = np.bincount(numbers, sizes[in_split])
    portions = np.ones(len(sizes_in_split))
    np.divide(sizes_in_split, whole_sizes[queues_in_split], out=portions, where=sizes_in_split > 0)
    return numbers, portions


def _decided_together(data: Dataset, split_of_row: np.ndarray, split: str) -> np.ndarray:
    """A mask of the rows that would be decided in one call with the split's rows.

    A group has its quota anew in each call. Another file, or another stretch of time, is another call.
    """
    together = np.ones(len(split_of_row), bool)
    if data.roles.test == "file":
        in_test_file = split_of_row == "test"
        together = in_test_file if split == "test" else ~in_test_file
    if data.roles.time:
        times = _whole_column(data, data.roles.time)
        times_in_split = times[split_of_row == split]
        together &= (times >= times_in_split.min()) & (times <= times_in_split.max())
    return together


def _whole_column(data: Dataset, name: str) -> np.ndarray:
    return np.concatenate([data.column(split, name) for split in SPLITS])
