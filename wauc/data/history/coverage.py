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
        """The stretches that these moments fill. Moments that are at most `gap` apart are in one stretch."""
        moments = np.sort(ticks[~np.isnan(ticks)])
        return cls._merged(moments, moments, gap)

    @classmethod
    def union(cls, several: Iterable["Spans"], gap: float) -> "Spans":
        """The stretches that any of `several` covers. Stretches that are at most `gap` apart become one."""
        all_starts = [np.empty(0)]
        all_ends = [np.empty(0)]
        for spans in several:
            all_starts.append(spans.starts)
            all_ends.append(spans.ends)
        starts = np.concatenate(all_starts)
        order = np.argsort(starts)
        latest_ends = np.maximum.accumulate(np.concatenate(all_ends)[order])
        return cls._merged(starts[order], latest_ends, gap)

    @classmethod
    def _merged(cls, starts: np.ndarray, ends: np.ndarray, gap: float) -> "Spans":
        """Joins the stretches that are at most `gap` apart. Both `starts` and `ends` must be in order."""
        before_gaps = np.flatnonzero(starts[1:] - ends[:-1] > gap)
        merged_starts = np.append(starts[:1], starts[before_gaps + 1])
        merged_ends = np.append(ends[before_gaps], ends[-1:])
        return cls(merged_starts, merged_ends)

    def __len__(self) -> int:
        return len(self.starts)

    def last_until(self, moments: np.ndarray) -> np.ndarray:
        """For each moment, the latest covered time that is no later, or -inf if there is none."""
        begun = np.searchsorted(self.starts, moments, "right")
        end_of_last_begun = np.append(-np.inf, self.ends)[begun]
        return np.minimum(end_of_last_begun, moments)

    def time_until(self, moments: np.ndarray) -> np.ndarray:
        """For each moment, how much of the earlier time is covered."""
        begun = np.searchsorted(self.starts, moments, "right")
        length_of_begun = np.append(0, np.cumsum(self.ends - self.starts))[begun]
        end_of_last_begun = self.ends[np.maximum(begun - 1, 0)]
        still_to_come = np.maximum(end_of_last_begun - moments, 0)
        return np.where(begun > 0, length_of_begun - still_to_come, 0)


@dataclass(frozen=True, eq=False)
class Coverage:
    """The stretches of time in which a log has rows, and those in which its rows have labels."""

    rows: Spans
    labels: Spans

    @classmethod
    def of(cls, ticks: np.ndarray, labels: np.ndarray, gap: float) -> "Coverage":
        """The coverage of rows at these times. An unknown label is NaN."""
        labelled_ticks = ticks[~np.isnan(labels)]
        return cls(Spans.of(ticks, gap), Spans.of(labelled_ticks, gap))

    @classmethod
    def union(cls, several: list["Coverage"], gap: float) -> "Coverage":
        """What any of `several` covers. Stretches that are at most `gap` apart become one."""
        rows = Spans.union([coverage.rows for coverage in several], gap)
        labels = Spans.union([coverage.labels for coverage in several], gap)
        return cls(rows, labels)
