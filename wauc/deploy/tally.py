"""What one request to a model keeps of its batches: for the capacity, and for the warnings."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Tally:
    # By header and problem: how many cells could not be used as they stood, and the first of them.
    doubts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    # By row of the last batch, the headers of the cells that could not be read.
    unreadable: dict[int, list[str]] = field(default_factory=dict)
    drift_counts: Any = 0
    score_counts: Any = 0
    staleness: str | None = None
    # By batch, under a capacity or when exploring. The queues have a column for each limit that goes by day or group.
    preferences: list[np.ndarray] = field(default_factory=list)
    queues: list[np.ndarray] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    # By batch, when exploring: each row's action with no capacity, its draw, and what each action is expected to cost.
    actions: list[np.ndarray] = field(default_factory=list)
    draws: list[np.ndarray] = field(default_factory=list)
    expected_costs: list[np.ndarray] = field(default_factory=list)
    queue_numbers: dict[str, int] = field(default_factory=dict)

    def numbered(self, keys: Iterable[str]) -> np.ndarray:
        """The number of the queue with each key, in the order in which they first came."""
        return np.array([self.queue_numbers.setdefault(key, len(self.queue_numbers)) for key in keys], np.int32)

    def extend(self, later: "Tally") -> None:
        self.doubts += later.doubts
        self.examples = later.examples | self.examples
        self.drift_counts = self.drift_counts + later.drift_counts
        self.score_counts = self.score_counts + later.score_counts
        self.staleness = later.staleness
        self.preferences += later.preferences
        self.weights += later.weights
        self.actions += later.actions
        self.draws += later.draws
        self.expected_costs += later.expected_costs
        numbers = self.numbered(later.queue_numbers)
        self.queues += [numbers[queues] for queues in later.queues]

    def all_queues(self, column: int | None) -> np.ndarray:
        """Each row's queue. With no column, all rows are one queue."""
        if column is None:
            return np.zeros(sum(map(len, self.preferences)), np.int32)
        return np.concatenate([batch[:, column] for batch in self.queues])

    def all_weights(self) -> np.ndarray | None:
        return np.concatenate(self.weights) if self.weights else None
