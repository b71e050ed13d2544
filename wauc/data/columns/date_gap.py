"""The days from one of a row's dates to another."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...common.durations import DAY, spoken_duration
from ..table.sheet import Sheet
from .base import Problems
from .clock import Clock
from .date import Date
from .number import Number


@dataclass(frozen=True)
class DateGap(Number):
    """A column that no file has: the days from its `start` to its `end`, which are negative if the end comes first."""

    kind = "gap between dates"

    # For each of the two columns, the fields of the Clock that reads it.
    start: dict[str, Any] = field(default_factory=dict)
    end: dict[str, Any] = field(default_factory=dict)
    # Whether the end is the table's time column, which new rows may lack.
    ends_at_time: bool = False
    # Whether days of the calendar are counted, as one of the two columns has no hours.
    is_in_whole_days: bool = False

    @classmethod
    def between(cls, start: Date, end: Date, ends_at_time: bool, is_in_whole_days: bool) -> Self:
        """The gap from one column to another."""
        name = cls.name_of(start.name, end.name)
        return cls(
            name, start=asdict(start), end=asdict(end), ends_at_time=ends_at_time, is_in_whole_days=is_in_whole_days
        )

    @staticmethod
    def name_of(start: str, end: str) -> str:
        """The name by which reports and settings know the gap between two columns."""
        return f"days from {start} to {end}"

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return False

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        return False

    def warnings(self, values: np.ndarray) -> Iterator[str]:
        """None, as a gap has no cells of its own to doubt."""
        yield from ()

    def identity(self, values: np.ndarray) -> None:
        """None, as the dates themselves tell the rows apart."""
        return

    @property
    def inputs(self) -> list[str]:
        """The features that the gap is made of."""
        return [self.start["name"]] if self.ends_at_time else [self.start["name"], self.end["name"]]

    @classmethod
    def as_spelt_in(cls, columns: list[Self], sheet: Sheet, training_delimiter: str) -> list[Self]:
        return columns

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        start, end = self._clocks
        if self.ends_at_time and end.name not in sheet.headers:
            return np.full(len(sheet), np.nan), {f"with no column {end.name!r} to count to": np.ones(len(sheet), bool)}
        if self._goes_by_instants:
            return (end.ticks(sheet) - start.ticks(sheet)) / DAY, {}
        # The dates' own columns report the cells that cannot be read.
        start_days, _ = start.read(sheet)
        end_days, _ = end.read(sheet)
        # Whole milliseconds, so that a gap is the same however its dates were written.
        start_ticks = np.round(DAY * start_days)
        end_ticks = np.round(DAY * end_days)
        if self.is_in_whole_days:
            return end_ticks // DAY - start_ticks // DAY, {}
        return (end_ticks - start_ticks) / DAY, {}

    def reason(self, sheet: Sheet, row: int, value: float, raises: bool) -> str:
        """Such as: booked is 12 days before visit."""
        start, end = (sheet.headers.get(clock.name, clock.name) for clock in self._clocks)
        if np.isnan(value):
            return f"{start} or {end} is blank"
        if value == 0:
            return f"{start} is on the same day as {end}" if self.is_in_whole_days else f"{start} is the same as {end}"
        return f"{start} is {spoken_duration(DAY * abs(value))} {'before' if value > 0 else 'after'} {end}"

    @cached_property
    def _clocks(self) -> tuple[Clock, Clock]:
        return Clock(**self.start), Clock(**self.end)

    @property
    def _goes_by_instants(self) -> bool:
        """Whether both columns have zones. If one has none, it is taken to go by the other's clock."""
        return not self.is_in_whole_days and all(clock.zones or clock.is_number for clock in self._clocks)
