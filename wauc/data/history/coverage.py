"""The stretches of time for which a log has rows, and labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of time, in order, with a gap between each two."""

    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, ticks: np.ndarray, gap: float) -> "Spans":
        """Moments that are at most `gap` apart are in one stretch."""
        ticks = np.sort(ticks[~np.isnan(ticks)])
        return cls._merged(ticks, ticks, gap)

    @classmethod
    def union(cls, several: Iterable["Spans"], gap: float) -> "Spans":
        pairs = np.concatenate([np.empty((2, 0)), *([spans.starts, spans.ends] for spans in several)], axis=1)
        starts, ends = pairs[:, np.argsort(pairs[0])]
        return cls._merged(starts, np.maximum.accumulate(ends), gap)

    @classmethod
    def _merged(cls, starts: np.ndarray, ends: np.ndarray, gap: float) -> "Spans":
        breaks = np.flatnonzero(starts[1:] - ends[:-1] > gap)
        return cls(np.append(starts[:1], starts[breaks + 1]), np.append(ends[breaks], ends[-1:]))

    def __len__(self) -> int:
        return len(self.starts)

    def last_until(self, moments: np.ndarray) -> np.ndarray:
        """For each moment, the last one up to it that is in a stretch; or -inf."""
        ends = np.append(-np.inf, self.ends)[np.searchsorted(self.starts, moments, "right")]
        return np.minimum(ends, moments)

    def time_until(self, moments: np.ndarray) -> np.ndarray:
        """For each moment, how much of the time before it is in a stretch."""
        lengths, begun = self.ends - self.starts, np.searchsorted(self.starts, moments, "right")
        still_to_come = np.maximum(self.ends[np.maximum(begun - 1, 0)] - moments, 0)
        return np.where(begun > 0, np.append(0, np.cumsum(lengths))[begun] - still_to_come, 0)


@dataclass(frozen=True, eq=False)
class Coverage:
    rows: Spans
    labels: Spans

    @classmethod
    def of(cls, ticks: np.ndarray, labels: np.ndarray, gap: float) -> "Coverage":
        return cls(Spans.of(ticks, gap), Spans.of(ticks[~np.isnan(labels)], gap))

    @classmethod
    def union(cls, several: list["Coverage"], gap: float) -> "Coverage":
        rows, labels = [part.rows for part in several], [part.labels for part in several]
        return cls(Spans.union(rows, gap), Spans.union(labels, gap))
