"""The `time` column, which orders the rows. It may hold dates or numbers."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np

from ...common.durations import DAY, SECOND, parse_duration, spoken_duration
from ...errors import InputError
from ..encoding import Step, Style
from ..table.dates import looks_like_dates
from ..table.numbers import decimal_mark, read_numbers
from ..table.sheet import Sheet
from .base import Problems
from .date import Calendar, Date
from .duration import Duration, TimeOfDay
from .number import Number

# Numbers that all lie between these, the years 1990 and 2100, are Unix time: in seconds, or else in milliseconds.
UNIX_SECONDS = 6.3e8, 4.1e9


@dataclass(frozen=True)
class Clock(Date):
    """Its values are local days, as a date's are. Its ticks order the rows: milliseconds in UTC.

    Numbers of no known unit are their own values and ticks.
    """

    kind = "time"

    is_number: bool = False
    decimal: str | None = None
    # Of a number's unit, if that is known.
    milliseconds: int | None = None
    # Whether its numbers are the seconds of a duration, or of a time of day.
    is_duration: bool = False

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return False

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        """The column, and its times as the file has them: local days, or numbers."""
        if looks_like_dates(sheet, name):
            return cls.of_dates(sheet, name)
        if Duration.recognises(sheet, name) or TimeOfDay.recognises(sheet, name):
            return cls(name, is_number=True, is_duration=True), Duration.learn(sheet, name, warnings)[1]
        numbers, (first, last) = read_numbers(sheet, name, " or a date"), UNIX_SECONDS
        units = [
            unit for unit in (SECOND, 1) if np.all((numbers * unit > first * SECOND) & (numbers * unit < last * SECOND))
        ]
        clock = cls(name, is_number=True, decimal=decimal_mark(sheet, name))
        return replace(clock, milliseconds=units[0] if units else None), numbers

    @property
    def has_unit(self) -> bool:
        return not self.is_number or self.milliseconds is not None

    @property
    def inputs(self) -> list[str]:
        """No column: rows that come without their time are scored as if it were blank."""
        return []

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        if self.name not in sheet.headers:
            return np.full(len(sheet), np.nan), {
                "with no such column, so no hour or weekday": np.ones(len(sheet), bool)
            }
        if not self.is_number:
            return super().read(sheet)
        numbers, problems = self._numbers.read(sheet)
        return numbers * self.milliseconds / DAY if self.milliseconds else numbers, problems

    @property
    def _numbers(self) -> Number:
        """The column that reads its times, if those are numbers."""
        return Duration(self.name) if self.is_duration else Number(self.name, self.decimal)

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        return np.isnan(values) & (self.name in sheet.headers)

    def ticks(self, sheet: Sheet) -> np.ndarray:
        """Each row's place in time. Milliseconds are whole, so that the ends of a window are exact."""
        if not self.has_unit:
            return self._numbers.read(sheet)[0]
        sheet.find(self.name)
        return np.round(DAY * (self.read(sheet)[0] if self.is_number else self.times(sheet)[0].instants))

    def length(self, written: str) -> float:
        """The ticks of a length of time in the settings."""
        length, has_unit = parse_duration(written)
        if has_unit and not self.has_unit:
            raise InputError(f"{self.name} holds numbers of no known unit, so give {written!r} as a number of those")
        if length and not has_unit and not self.is_number:
            raise InputError(f"{self.name} holds dates, so the length of time {written!r} needs a unit, as in 7d or 3h")
        return length if has_unit else length * (self.milliseconds or 1)

    def spoken(self, ticks: float) -> str:
        """A length of time, in words."""
        return spoken_duration(ticks) if self.has_unit else f"{ticks:,.6g} of {self.name}"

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
            return []
        trend = Number(self.name).steps(at, values, labels, style, columns, weights) if self.trend else []
        return [*trend, Calendar.fit(at, values)] if self.has_unit else trend

    def without_trend(self) -> Self | None:
        return replace(self, trend=False) if self.has_unit else None

    def as_cell(self, value: Any) -> Any:
        if not self.is_number:
            return super().as_cell(value)
        return value * DAY / self.milliseconds if self.milliseconds else value

    def reason(self, sheet: Sheet, row: int, value: Any, raises: bool) -> str:
        """The weekday and the hour, unless the date itself is a feature."""
        header = sheet.headers.get(self.name, self.name)
        if np.isnan(value):
            return f"{header} = blank"
        if self.trend:
            return super().reason(sheet, row, value, raises)
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(value * DAY / SECOND))
        return f"{header} = {moment:%A at %H:%M}" if value % 1 else f"{header} = {moment:%A, %Y-%m-%d}"
