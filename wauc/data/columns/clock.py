"""The `time` column, which orders the rows."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from ...common.durations import DAY, SECOND, parse_duration, spoken_duration
from ...errors import InputError
from ..encoding import Step, Style
from ..table.date_layouts import find_layout
from ..table.date_numbers import LAYOUTS, SERIAL
from ..table.dates import looks_like_dates
from ..table.numbers import decimal_mark, read_numbers
from ..table.sheet import Sheet
from .base import Problems
from .date import Calendar, Date
from .duration import Duration, TimeOfDay
from .number import Number
from .number_steps import number_steps

# Numbers that all lie between these, the years 1990 and 2100, are Unix time: in seconds, or else in milliseconds.
UNIX_SECONDS = 6.3e8, 4.1e9


@dataclass(frozen=True)
class Clock(Date):
    """The column that orders the rows, which may hold dates or numbers.

    Its values are local days, as a date's are. Its ticks, by which rows are ordered, are milliseconds in UTC.
    Numbers of no known unit are their own values and ticks.
    """

    kind = "time"

    # Whether the column holds numbers rather than dates. The other fields are for numbers only.
    is_number: bool = False
    decimal: str | None = None
    # The length of the numbers' unit, if that is known.
    milliseconds: int | None = None
    # Whether the numbers are the seconds of a duration, or of a time of day.
    is_duration: bool = False

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return False

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        """The column, and its times as the file has them: local days, or numbers."""
        layout = find_layout(sheet, name, is_time=True)
        if layout or looks_like_dates(sheet, name):
            return cls.of_dates(sheet, name, layout)
        if Duration.recognises(sheet, name) or TimeOfDay.recognises(sheet, name):
            _, seconds = Duration.learn(sheet, name, warnings)
            return cls(name, is_number=True, is_duration=True), seconds
        numbers = read_numbers(sheet, name, " or a date")
        column = cls(name, is_number=True, decimal=decimal_mark(sheet, name), milliseconds=unix_unit(numbers))
        return column, numbers

    @property
    def has_unit(self) -> bool:
        """Whether the column's times are real times, whose ticks are milliseconds."""
        return not self.is_number or self.milliseconds is not None

    def ticks(self, sheet: Sheet) -> np.ndarray:
        """Each row's place in time. Milliseconds are whole, so that the ends of a window are exact."""
        if not self.has_unit:
            numbers, _ = self._as_numbers.read(sheet)
            return numbers
        # Unlike `read`, this refuses a sheet that lacks the column.
        sheet.find(self.name)
        if self.is_number:
            days, _ = self.read(sheet)
        else:
            times, _ = self.times(sheet)
            days = times.instants
        return np.round(DAY * days)

    def with_unit(self, written: str) -> str:
        """A length of time in the settings. Where numbers hold the dates, a bare number counts their days or months."""
        if self.layout is None or parse_duration(written).has_unit:
            return written
        return written + ("d" if self.layout == SERIAL else LAYOUTS[self.layout].unit)

    def length(self, written: str) -> float:
        """The ticks of a length of time in the settings, such as 7d."""
        duration = parse_duration(self.with_unit(written))
        if duration.has_unit:
            if not self.has_unit:
                raise InputError(
                    f"{self.name} holds numbers of no known unit, so give {written!r} as a number of those"
                )
            return duration.length
        if duration.length != 0 and not self.is_number:
            raise InputError(f"{self.name} holds dates, so the length of time {written!r} needs a unit, as in 7d or 3h")
        # A bare number is in the column's own unit.
        return duration.length * (self.milliseconds or 1)

    def spoken(self, ticks: float) -> str:
        """A length of time, in words."""
        return spoken_duration(ticks) if self.has_unit else f"{ticks:,.6g} of {self.name}"

    def without_trend(self) -> Self | None:
        return replace(self, trend=False) if self.has_unit else None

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
        steps: list[Step] = []
        if self.trend:
            steps += number_steps(at, values, labels, style, columns, weights)
        if self.has_unit:
            steps.append(Calendar.fit(at, values))
        return steps

    @property
    def inputs(self) -> list[str]:
        """No column: rows that come without their time are scored as if it were blank."""
        return []

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        if self.name not in sheet.headers:
            all_rows = np.ones(len(sheet), bool)
            return np.full(len(sheet), np.nan), {"with no such column, so no hour or weekday": all_rows}
        if not self.is_number:
            return super().read(sheet)
        numbers, problems = self._as_numbers.read(sheet)
        if self.milliseconds:
            return numbers * self.milliseconds / DAY, problems
        return numbers, problems

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        """A mask of the blank cells. A sheet that lacks the column has none, as `read` reports that problem."""
        if self.name not in sheet.headers:
            return np.zeros(len(values), bool)
        return np.isnan(values)

    def as_cell(self, value: float) -> float | str:
        if not self.is_number:
            return super().as_cell(value)
        return value * DAY / self.milliseconds if self.milliseconds else value

    def reason(self, sheet: Sheet, row: int, value: float, raises: bool) -> str:
        """The weekday and the hour, unless the date itself is a feature."""
        header = sheet.headers.get(self.name, self.name)
        if np.isnan(value):
            return f"{header} = blank"
        if self.trend:
            return super().reason(sheet, row, value, raises)
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(value * DAY / SECOND))
        is_whole_day = value % 1 == 0
        if is_whole_day:
            return f"{header} = {moment:%A, %Y-%m-%d}"
        return f"{header} = {moment:%A at %H:%M}"

    @property
    def _as_numbers(self) -> Number:
        """The column that reads the times, if those are numbers."""
        return Duration(self.name) if self.is_duration else Number(self.name, self.decimal)


def unix_unit(numbers: np.ndarray) -> int | None:
    """The milliseconds of the numbers' unit if they are Unix time, and else None."""
    earliest, latest = UNIX_SECONDS
    for unit in (SECOND, 1):
        milliseconds = numbers * unit
        if np.all((milliseconds > earliest * SECOND) & (milliseconds < latest * SECOND)):
            return unit
    return None
