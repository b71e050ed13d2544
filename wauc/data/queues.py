"""The days or groups that share a capacity's room, and how much of each a split holds."""

import numpy as np

from ..decisions.capacity import Limit
from ..decisions.queues import Queues
from ..errors import InputError
from .columns import Date
from .dataset import SPLITS, Dataset


def limit_queues(data: Dataset, split: str, limit: Limit, action: int) -> Queues:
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
    keys = np.concatenate([data.column(part, name) for part in SPLITS])
    everywhere = np.unique(np.floor(keys) if is_date else keys, return_inverse=True)[1]
    splits = np.repeat(SPLITS, [data.counts[part]["rows"] for part in SPLITS])
    weights = data.all_sizes()
    if weights is None:
        weights = np.ones(len(keys))
    in_split = splits == split
    is_period = is_date or name in (data.roles.time, "day")
    sharing = np.ones(len(keys), bool) if is_period else _decided_together(data, splits, split)
    whole = np.bincount(everywhere, weights * sharing)
    present, of_row = np.unique(everywhere[in_split], return_inverse=True)
    held = np.bincount(of_row, weights[in_split])
    return of_row, np.divide(held, whole[present], out=np.ones(len(held)), where=held > 0)


def _decided_together(data: Dataset, splits: np.ndarray, split: str) -> np.ndarray:
    """True for the rows that would be decided in one call with the split's. A group has its room anew in each call.

    Another file, or another stretch of time, is another call.
    """
    together = np.ones(len(splits), bool)
    if data.roles.test == "file":
        together = (splits == "test") == (split == "test")
    if data.roles.time:
        times = np.concatenate([data.column(part, data.roles.time) for part in SPLITS])
        together &= (times >= times[splits == split].min()) & (times <= times[splits == split].max())
    return together
