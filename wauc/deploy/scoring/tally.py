"""What one request to a model keeps of its batches: for the capacity, for exploring, and for the warnings."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common.durations import DAY


@dataclass
class Tally:
    # By header and problem: how many cells could not be used as they stood, and the first of them.
    doubts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    # By header and problem, those rows of the last batch.
    doubtful_rows: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    drift_counts: Any = 0
    score_counts: Any = 0
    of_history: list[str] = field(default_factory=list)
    # By batch, if decisions are settled at the end. The queues have a column for each limit that goes by day or group.
    preferences: list[np.ndarray] = field(default_factory=list)
    queues: list[np.ndarray] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    queue_numbers: dict[str, int] = field(default_factory=dict)
    # Each `per` of the capacity whose queues are days.
    daily: set[str] = field(default_factory=set)
    # Under a capacity: the real rows of each day, and the first and last time of each batch that has hours.
    days: Counter[float] = field(default_factory=Counter)
    moments: list[float] = field(default_factory=list)
    # By batch, when exploring: each row's draw, and what each action is expected to cost.
    draws: list[np.ndarray] = field(default_factory=list)
    expected_costs: list[np.ndarray] = field(default_factory=list)

    def numbered(self, keys: Iterable[str]) -> np.ndarray:
        """The number of the queue with each key, in the order in which they first came."""
        return np.array([self.queue_numbers.setdefault(key, len(self.queue_numbers)) for key in keys], np.int32)

    def add_times(self, days: np.ndarray, weights: np.ndarray | None) -> None:
        """Of a batch, as local days since 1970."""
        known = ~np.isnan(days)
        dates, places = np.unique(np.floor(days[known]), return_inverse=True)
        sizes = np.bincount(places, None if weights is None else weights[known])
        self.days.update(dict(zip(dates.tolist(), sizes.tolist(), strict=True)))
        if (days[known] % 1).any():
            self.moments += [days[known].min(), days[known].max()]

    def extend(self, later: "Tally") -> None:
        self.doubts += later.doubts
        self.examples = later.examples | self.examples
        self.drift_counts = self.drift_counts + later.drift_counts
        self.score_counts = self.score_counts + later.score_counts
        self.of_history = later.of_history
        self.preferences += later.preferences
        self.weights += later.weights
        numbers = self.numbered(later.queue_numbers)
        self.queues += [numbers[queues] for queues in later.queues]
        self.daily |= later.daily
        self.days += later.days
        self.moments += later.moments
        self.draws += later.draws
        self.expected_costs += later.expected_costs

    def all_queues(self, column: int | None) -> np.ndarray:
        """Each row's queue. With no column, all rows are one queue."""
        if column is None:
            return np.zeros(sum(map(len, self.preferences)), np.int32)
        return np.concatenate([batch[:, column] for batch in self.queues])

    def all_weights(self) -> np.ndarray | None:
        return np.concatenate(self.weights) if self.weights else None

    def day_sizes(self) -> np.ndarray:
        return np.array(list(self.days.values()), float)

    def span(self) -> float | None:
        """The milliseconds from the first row to the last, if the times have hours."""
        return DAY * float(np.ptp(self.moments)) if self.moments else None
