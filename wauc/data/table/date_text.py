"""Reads one date or time from its text, as people and programs write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from dateutil import parser

from .times import SECONDS_A_DAY

# Years of two digits are read as lying in the hundred years from this one.
FIRST_SHORT_YEAR = 1940

# The parts of the patterns below.
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_NUMBER = r"(?:0[1-9]|1[0-2])"
_FULL_YEAR = r"(?:19|20)\d\d"
_ANY_YEAR = r"(?:\d{4}|\d\d)"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.]{_ANY_YEAR}"
_WEEKDAY = r"[a-z]+,? "
_DAY_AND_MONTH_NAME = rf"(?:\d\d?[-/. ]+{_MONTH_NAME}|{_MONTH_NAME}[-/. ]+\d\d?)"
_WITH_MONTH_NAME = rf"(?:{_WEEKDAY})?{_DAY_AND_MONTH_NAME},?[-/. ]+{_ANY_YEAR}"
_TIME_OF_DAY = r",?[T ]+\d.*"
_YEAR_THEN_MONTH = rf"{_FULL_YEAR}[-/ ](?:{_MONTH_NUMBER}|{_MONTH_NAME})"
_MONTH_THEN_YEAR = rf"(?:{_MONTH_NUMBER}[-/]|{_MONTH_NAME}[-/, ]*){_FULL_YEAR}"

# Such as 2022-09-25, 25/09/22 or Sun, 25 Sep 2022, each with or without a time.
_DATE = re.compile(rf"(?i)^(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_WITH_MONTH_NAME})(?:{_TIME_OF_DAY})?$")
# Such as 2022-09 or Sep 2022.
_WHOLE_MONTH = re.compile(rf"(?i)^(?:{_YEAR_THEN_MONTH}|{_MONTH_THEN_YEAR})$")
# As SAS writes them: 25SEP2022, or 25SEP2022:14:57:17. The groups are the day, month, year and time.
_SAS_DATE = re.compile(rf"(?i)^(\d\d?)({_MONTH_NAME})({_ANY_YEAR})(?:[: ](\d\d?:.*))?$")
# Any text that `parse_time` may read, but for a spreadsheet's serial number.
ANY_DATE = f"{_DATE.pattern}|{_WHOLE_MONTH.pattern}|{_SAS_DATE.pattern}"
# The start of a date such as 25/09/2022, in which either number could be the day.
DAY_AND_MONTH = re.compile(r"^(?P<first>\d\d?)(?P<separator>[-/.])(?P<second>\d\d?)[-/.]")
# A date whose year has two digits.
SHORT_YEAR = r"^\d\d?[-/. ]+\w+\.?[-/. ]+\d\d([ ,T]|$)"

# A date that has lost its format in a spreadsheet, which counts the days from the end of 1899.
_SERIAL = re.compile(r"[1-6]\d{4}([.,]\d+)?")
_SERIAL_OF_1970 = 25_569

# The letters of GMT+3. With them, dateutil would read the offset as POSIX does, as three hours behind.
_NAME_BEFORE_OFFSET = re.compile(r"(?i)\s*(?:GMT|UTC)\s*(?=[-+]\d)")
# In hours from UTC. dateutil would know only the names of the machine's own zone.
_ZONE_HOURS = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
}


class Time(NamedTuple):
    """One cell of `Times`."""

    # Days since 1970, by the cell's own clock. NaN for a text that is no time.
    clock: float
    # The hours by which that clock is ahead of UTC, or NaN if the cell names no zone.
    offset: float = np.nan


class DayAndMonth(NamedTuple):
    """The two numbers that start a date such as 25/09/2022."""

    first: int
    separator: str
    second: int

    def allows(self, day_first: bool) -> bool:
        """Whether the number that would be the month in this order can be one."""
        month = self.second if day_first else self.first
        return month <= 12


def day_and_month(text: str) -> DayAndMonth | None:
    """The first two numbers of a date in digits with its year last. None for any other text."""
    match = DAY_AND_MONTH.match(text)
    if match is None:
        return None
    return DayAndMonth(int(match["first"]), match["separator"], int(match["second"]))


def parse_time(text: str, day_first: bool) -> Time:
    """The time of one trimmed cell. `day_first` says how to read a date such as 03/04/2024."""
    if _SERIAL.fullmatch(text):
        serial = float(text.replace(",", "."))
        return Time(serial - _SERIAL_OF_1970)
    moment = _parse_datetime(text, day_first)
    if moment is None:
        return Time(np.nan)
    clock = moment.replace(tzinfo=UTC).timestamp() / SECONDS_A_DAY
    offset = moment.utcoffset()
    if offset is None:
        return Time(clock)
    return Time(clock, round(offset.total_seconds() / 3600, 4))


class _FixedCenturies(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """The full year of a short one. dateutil would go by today's date, and read a row differently next year."""
        if century_specified or year >= 100:
            return year
        return FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100


_PARSER = parser.parser(_FixedCenturies())


def _parse_datetime(text: str, day_first: bool) -> datetime | None:
    text = _SAS_DATE.sub(r"\1 \2 \3 \4", text).strip()
    if not (_DATE.match(text) or _WHOLE_MONTH.match(text)):
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    numbers = day_and_month(text)
    if numbers is not None and not numbers.allows(day_first):
        # dateutil would swap the day and the month of just this value.
        return None
    options: dict[str, Any] = {"dayfirst": day_first and numbers is not None, "tzinfos": _zone_seconds}
    try:
        return _PARSER.parse(_NAME_BEFORE_OFFSET.sub(" ", text), default=datetime(1970, 1, 1), **options)
    except (ValueError, OverflowError):
        return None


def _zone_seconds(name: str | None, seconds: int | None) -> int | None:
    """A zone's offset, as dateutil asks for it. A name that is not known counts as no zone."""
    if seconds is None and name in _ZONE_HOURS:
        return 3600 * _ZONE_HOURS[name]
    return seconds
