"""The times of a column, each with its time zone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Times:
    """The cells of a column of times. A cell that is blank or unreadable has NaN."""

    # Days since 1970, by the cell's own clock.
    clock: np.ndarray
    # The hours by which that clock is ahead of UTC, or NaN where the cell names no zone.
    offsets: np.ndarray
    # A mask of the cells that are filled, and hold no time.
    unreadable: np.ndarray

    @property
    def instants(self) -> np.ndarray:
        """Days since 1970 in UTC. A time with no zone is taken to be in UTC."""
        return self.clock - np.nan_to_num(self.offsets) / 24

    @property
    def zones(self) -> list[float]:
        """The offsets that occur, the commonest first."""
        offsets, counts = np.unique(self.offsets[~np.isnan(self.offsets)], return_counts=True)
        return offsets[np.argsort(-counts, kind="stable")].tolist()

    def __getitem__(self, cells: np.ndarray) -> "Times":
        """The times at these positions."""
        return Times(self.clock[cells], self.offsets[cells], self.unreadable[cells])

    def completed(self, days: np.ndarray, offset: float = np.nan) -> "Times":
        """The times, where an unreadable cell takes its value from `days`, unless that is NaN."""
        is_taken = self.unreadable & ~np.isnan(days)
        clock = np.where(is_taken, days, self.clock)
        return Times(clock, np.where(is_taken, offset, self.offsets), self.unreadable & ~is_taken)

    def as_in(self, zones: list[float]) -> "Times":
        """The times as a training file with these `zones` would have held them."""
        if not zones:
            no_offsets = np.full(len(self.clock), np.nan)
            return Times(self.clock, no_offsets, self.unreadable)
        usual_offset = zones[0]
        offsets = np.where(np.isnan(self.offsets), usual_offset, self.offsets)
        if max(zones) - min(zones) > 1:
            # The rows come from several places, and each keeps its own clock.
            return Times(self.clock, offsets, self.unreadable)
        # An hour's difference is summer time, unless one of the two is UTC, which programs turn any zone into.
        is_summer_time = (np.abs(offsets - usual_offset) == 1) & (offsets != 0) & (usual_offset != 0)
        is_local = np.isin(offsets, zones) | is_summer_time
        new_offsets = np.where(is_local, offsets, usual_offset)
        return Times(self.clock + (new_offsets - offsets) / 24, new_offsets, self.unreadable)


def days_since_1970(moments: pa.Array) -> np.ndarray:
    """Arrow's dates or timestamps as days since 1970, with NaN for a null."""
    microseconds = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False)
    return microseconds.to_numpy(zero_copy_only=False) / 1e6 / SECONDS_A_DAY
