"""A column of dates or times."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..encoding import Cycles, Step, Style
from ..table.date_layouts import find_layout
from ..table.dates import date_order, looks_like_dates, parse_dates, read_dates, with_unix_times
from ..table.sheet import Sheet
from ..table.times import Times
from .base import HOW_TO_FIX_A_CELL, UNREADABLE, Column, Problems, without_blanks
from .number_steps import number_steps

_DAYS_A_YEAR = 365.2425
_DAYS_A_WEEK = 7
# Counting Monday as 0. The first day of 1970 was a Thursday.
_WEEKDAY_OF_DAY_ZERO = 3


@dataclass(frozen=True)
class Date(Column):
    """A column whose values are days since 1970, by the local clock.

    New rows always have later dates, so only the blanks are watched for drift.
    """

    kind = "date"

    # Whether the day is written before the month, or None where the training file left that open.
    day_first: bool | None = field(default=None, compare=False)
    # The hours from UTC that the training file's times had. Earlier releases stored None, and took all times to UTC.
    zones: list[float] | None = None
    # Whether the date itself is a feature, and not only its place in the week and the day.
    trend: bool = True
    # How the training file's numbers held the dates, such as YYYYMMDD. None where they were written out or typed.
    layout: str | None = None
    # False for a date that counts only through its gap to another.
    has_features: bool = True

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        if looks_like_dates(sheet, name):
            return True
        return sheet.headers[name] not in sheet.declared and find_layout(sheet, name) is not None

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        return cls.of_dates(sheet, name, find_layout(sheet, name), HOW_TO_FIX_A_CELL)

    @classmethod
    def of_dates(cls, sheet: Sheet, name: str, layout: str | None, fix: str = "") -> tuple[Self, np.ndarray]:
        """The column of a training file, and its local days. `fix` ends the message about a cell that is no date."""
        times = read_dates(sheet, name, fix, layout)
        zones = times.zones
        day_first = date_order(sheet, name)
        if layout and layout.startswith(("DDMM", "MMDD")):
            day_first = layout.startswith("DD")
        column = cls(name, day_first, zones, layout=layout)
        return column, times.as_in(zones).clock

    @classmethod
    def settle(cls, columns: list[Self]) -> list[Self]:
        """The columns, all with one order of day and month if those that show an order agree."""
        orders = {column.day_first for column in columns if column.day_first is not None}
        if len(orders) != 1:
            return columns
        (day_first,) = orders
        return [replace(column, day_first=day_first) for column in columns]

    def describe(self, values: np.ndarray) -> str:
        described = super().describe(values)
        return f"{described} (as {self.layout})" if self.layout else described

    def without_trend(self) -> Self | None:
        return replace(self, trend=False) if self.has_features else self

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        # Of bands, every new row would fall into the last.
        if style == "bands" or not self.has_features:
            return []
        if self.trend:
            return [*number_steps(at, values, labels, style, columns, weights), Cycles(at)]
        return [Calendar.fit(at, values)]

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        times, problems = self.times(sheet)
        return times.clock, problems

    def times(self, sheet: Sheet) -> tuple[Times, Problems]:
        """The times of new rows, as the training file would have held them, and the cells that are doubtful."""
        written = parse_dates(sheet, self.name, date_order(sheet, self.name, self.day_first), self.layout)
        given = with_unix_times(sheet, self.name, written, self.layout)
        problems = {f"{UNREADABLE} date, taken as blank": given.unreadable}
        if self.zones is None:
            return replace(given, clock=given.instants), problems
        times = given.as_in(self.zones)
        if not self.zones:
            names_a_zone = ~np.isnan(written.offsets)
            problems["with a time zone where training had none, read by its own clock"] = names_a_zone
        elif max(self.zones) > min(self.zones):
            is_moved = np.abs(times.clock - given.clock) > 0
            problems["of another time zone, moved to training's usual one"] = is_moved
        return times, problems

    def as_cell(self, value: float) -> float | str:
        return str(np.datetime64(int(value), "D"))


@dataclass(frozen=True)
class Calendar(Step):
    """A time's hour, weekday and season, each only if the training rows went through it more than once."""

    hours: bool
    weekdays: bool
    seasons: bool

    @classmethod
    def fit(cls, at: int, values: np.ndarray) -> Self:
        """The step for the column at position `at`, whose training rows have these days since 1970."""
        days = np.unique(np.floor(without_blanks(values)))
        span = np.ptp(days) if len(days) else 0
        has_hours = (values % 1 > 0).any()
        # The first days of months fall on any weekday, which then says nothing.
        has_weekdays = span >= 2 * _DAYS_A_WEEK and np.diff(days).min() < _DAYS_A_WEEK
        has_seasons = span >= 2 * _DAYS_A_YEAR
        return cls(at, bool(has_hours), bool(has_weekdays), bool(has_seasons))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        weekday = (np.floor(values) + _WEEKDAY_OF_DAY_ZERO) % _DAYS_A_WEEK
        # Stored models rely on the order of these features.
        features = []
        if self.hours:
            features += _cycle_features(values % 1)
        if self.weekdays:
            features += _cycle_features(weekday / _DAYS_A_WEEK)
        if self.seasons:
            features += _cycle_features(values / _DAYS_A_YEAR % 1)
        if self.hours:
            # A cycle of half a day.
            features += [np.sin(4 * np.pi * values), np.cos(4 * np.pi * values)]
        if self.weekdays:
            features += [weekday == day for day in range(_DAYS_A_WEEK)]
        if not features:
            return np.zeros((len(values), 1))
        return np.nan_to_num(np.column_stack(features))


def _cycle_features(phase: np.ndarray) -> list[np.ndarray]:
    """A place in a cycle, from 0 to 1: as a line from -2 to 2, and as a point on a circle."""
    angle = 2 * np.pi * phase
    return [4 * phase - 2, np.sin(angle), np.cos(angle)]
