"""A column of dates or times, as days since 1970 by the local clock."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..encoding import Cycles, Step, Style
from ..table.dates import Times, date_order, looks_like_dates, parse_dates, read_dates, with_epochs
from ..table.sheet import Sheet
from .base import DECLARE_IT, UNREADABLE, Column, Problems
from .number import Number

_YEAR = 365.2425


@dataclass(frozen=True)
class Date(Column):
    """New rows always have later dates, so only its blanks are watched for drift."""

    kind = "date"

    # None where the training file left it open.
    day_first: bool | None = field(default=None, compare=False)
    # The hours from UTC that the training file's times had. Earlier releases have None, and took all times to UTC.
    zones: list[float] | None = None
    # Whether the date itself is a feature, and not only its place in the week and the day.
    trend: bool = True

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return looks_like_dates(sheet, name)

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        return cls.of_dates(sheet, name, DECLARE_IT)

    @classmethod
    def of_dates(cls, sheet: Sheet, name: str, fix: str = "") -> tuple[Self, np.ndarray]:
        """The column and its local days. `fix` ends the message about a cell that is no date."""
        times = read_dates(sheet, name, fix)
        return cls(name, date_order(sheet, name), times.zones), times.as_in(times.zones).clock

    @classmethod
    def settle(cls, columns: list[Self]) -> list[Self]:
        orders = {column.day_first for column in columns} - {None}
        return [replace(column, day_first=next(iter(orders))) for column in columns] if len(orders) == 1 else columns

    def times(self, sheet: Sheet) -> tuple[Times, Problems]:
        """The times of new rows, as the training file would have held them."""
        given = parse_dates(sheet, self.name, date_order(sheet, self.name, self.day_first))
        has_zone = ~np.isnan(given.offsets)
        given = with_epochs(sheet, self.name, given)
        problems = {f"{UNREADABLE} date, taken as blank": given.unreadable}
        if self.zones is None:
            return replace(given, clock=given.instants), problems
        times = given.as_in(self.zones)
        if not self.zones:
            problems["with a time zone where training had none, read by its own clock"] = has_zone
        elif np.ptp(self.zones):
            problems["of another time zone, moved to training's usual one"] = np.abs(times.clock - given.clock) > 0
        return times, problems

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        times, problems = self.times(sheet)
        return times.clock, problems

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        if style == "bands":
            # Every new row would fall into its last band.
            return []
        if self.trend:
            return [*Number(self.name).steps(at, values, labels, style, columns, weights), Cycles(at)]
        return [Calendar.fit(at, values)]

    def without_trend(self) -> Self | None:
        return replace(self, trend=False)

    def as_cell(self, value: Any) -> Any:
        return str(np.datetime64(int(value), "D"))


@dataclass(frozen=True)
class Calendar(Step):
    """A time's hour, weekday and season, so far as the training rows have gone through them more than once."""

    hours: bool
    weekdays: bool
    seasons: bool

    @classmethod
    def fit(cls, at: int, values: np.ndarray) -> Self:
        days = np.unique(np.floor(values[~np.isnan(values)]))
        span = np.ptp(days) if len(days) else 0
        # The first days of months fall on any weekday, which then says nothing.
        has_weeks = span >= 14 and np.diff(days).min() < 7
        return cls(at, bool((values % 1 > 0).any()), bool(has_weeks), bool(span >= 2 * _YEAR))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        # The first day of 1970 was a Thursday.
        weekdays = (np.floor(values) + 3) % 7
        cycles = {"hours": values % 1, "weekdays": weekdays / 7, "seasons": values / _YEAR % 1}
        features = []
        for place in (place for name, place in cycles.items() if getattr(self, name)):
            features += [4 * place - 2, np.sin(2 * np.pi * place), np.cos(2 * np.pi * place)]
        if self.hours:
            features += [np.sin(4 * np.pi * values), np.cos(4 * np.pi * values)]
        if self.weekdays:
            features += [weekdays == day for day in range(7)]
        return np.nan_to_num(np.column_stack(features or [np.zeros(len(values))]))
