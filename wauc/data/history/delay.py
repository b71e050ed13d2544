"""How long a label takes to be known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...common.durations import HOUR, whole_months
from ...common.messages import counted
from ..columns import Clock

_LONGEST_MONTH = 31 * 24 * HOUR


@dataclass(frozen=True)
class Delay:
    """A label delay: a fixed length of time, or a number of calendar months."""

    clock: Clock
    # In the clock's ticks. For months, the longest that so many can be.
    length: float
    months: int = 0

    @classmethod
    def parse(cls, clock: Clock, written: str) -> "Delay":
        """The delay that the user wrote, such as `7d` or `2mo`."""
        length = clock.length(written)
        months = whole_months(clock.with_unit(written))
        if months:
            length = months * _LONGEST_MONTH
        return cls(clock, length, months)

    def after(self, ticks: np.ndarray) -> np.ndarray:
        """When the labels of rows at these times become known."""
        if self.months:
            return self._months_later(ticks, self.months)
        return ticks + self.length

    def before(self, ticks: np.ndarray) -> np.ndarray:
        """For each of these times, the time of the latest row whose label is known by then."""
        if self.months:
            return self._months_later(ticks, -self.months)
        return ticks - self.length

    def __str__(self) -> str:
        if self.months:
            return counted(self.months, "month")
        return self.clock.spoken(self.length)

    def _months_later(self, ticks: np.ndarray, months: int) -> np.ndarray:
        """The times so many calendar months later. Ticks are in UTC, and a month ends by the local clock."""
        utc_offset = self.clock.zones[0] * HOUR if self.clock.zones else 0
        local_times = pd.DatetimeIndex((ticks + utc_offset).astype("datetime64[ms]"))
        later = local_times + pd.DateOffset(months=months)
        return later.as_unit("ms").asi8 - float(utc_offset)
