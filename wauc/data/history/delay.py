"""How long a label takes to be known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...common.durations import HOUR, whole_months
from ...common.messages import counted
from ..columns import Clock


@dataclass(frozen=True)
class Delay:
    """A fixed length of time, or a number of calendar months."""

    clock: Clock
    # In the clock's ticks. For months, the longest that so many can be.
    length: float
    months: int = 0

    @classmethod
    def parse(cls, clock: Clock, written: str) -> "Delay":
        length, months = clock.length(written), whole_months(written)
        return cls(clock, months * 31 * 24 * HOUR if months else length, months)

    def after(self, ticks: np.ndarray) -> np.ndarray:
        """When the labels of rows at these times become known."""
        return self._months_later(ticks, self.months) if self.months else ticks + self.length

    def before(self, ticks: np.ndarray) -> np.ndarray:
        """The latest row's time whose label is known at each of these times."""
        return self._months_later(ticks, -self.months) if self.months else ticks - self.length

    def __str__(self) -> str:
        return counted(self.months, "month") if self.months else self.clock.spoken(self.length)

    def _months_later(self, ticks: np.ndarray, months: int) -> np.ndarray:
        """Ticks are in UTC, and a month ends by the local clock."""
        offset = self.clock.zones[0] * HOUR if self.clock.zones else 0
        local = pd.DatetimeIndex((ticks + offset).astype("datetime64[ms]"))
        return (local + pd.DateOffset(months=months)).as_unit("ms").asi8 - float(offset)
