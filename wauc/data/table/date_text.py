"""Reads dates and times as people and programs write them.

pandas is the parser. It is given only what it would otherwise guess: the century, and the order of day and month.
The zone is split off first, as a column of pandas cannot hold several, and each cell's own clock is wanted.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import matches, only_matching
from .times import Times, days_since_1970

# Years of two digits are read as lying in the hundred years from this one.
FIRST_SHORT_YEAR = 1940

# The parts of the patterns below.
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_NUMBER = r"(?:0[1-9]|1[0-2])"
_FULL_YEAR = r"(?:19|20)\d\d"
_WEEKDAY = r"[a-z]+,? "
_DAY_AND_MONTH_NAME = rf"(?:\d\d?[-/. ]+{_MONTH_NAME}|{_MONTH_NAME}[-/. ]+\d\d?)"
# The start of 25/09/2022, of Sun, 25 Sep 2022, or of SAS's 25SEP2022.
_BEFORE_YEAR = rf"(?:\d\d?[-/.]\d\d?[-/.]|(?:{_WEEKDAY})?{_DAY_AND_MONTH_NAME},?[-/. ]+|\d\d?{_MONTH_NAME})"
_DATE = rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_BEFORE_YEAR}(?:\d{{4}}|\d\d))"
_TIME_OF_DAY = r"(?:,?[T ]+\d|:\d\d?:\d\d).*"
# Such as 20220925T145717.
_COMPACT_TIME = rf"{_FULL_YEAR}{_MONTH_NUMBER}[0-3]\d(?:T\d\d| \d\d?:?\d\d).*"
_YEAR_THEN_MONTH = rf"{_FULL_YEAR}[-/ ](?:{_MONTH_NUMBER}|{_MONTH_NAME})"
_MONTH_THEN_YEAR = rf"(?:{_MONTH_NUMBER}[-/]|{_MONTH_NAME}[-/, ]*){_FULL_YEAR}"

# The texts that are taken for dates. pandas would also read `today`, `March` and `2022`.
ANY_DATE = rf"(?i)^(?:{_DATE}(?:{_TIME_OF_DAY})?|{_COMPACT_TIME}|{_YEAR_THEN_MONTH}|{_MONTH_THEN_YEAR})$"
# The start of a date such as 25/09/2022, in which either number could be the day.
DAY_AND_MONTH = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]"
# A date whose year has two digits.
SHORT_YEAR = rf"(?i)^{_BEFORE_YEAR}\d\d(?:[ ,T:]|$)"

# Each pattern with its replacement, for the dates that do not start with their year.
_REWRITES = {
    # The centuries that FIRST_SHORT_YEAR gives. pandas would go by today's date, and read a row differently next year.
    rf"(?i)^({_BEFORE_YEAR})([4-9]\d(?:[ ,T:]|$))": r"\119\2",
    rf"(?i)^({_BEFORE_YEAR})([0-3]\d(?:[ ,T:]|$))": r"\120\2",
    # SAS puts a colon before the time.
    r"^(\w+\d{4}):": r"\1 ",
}
# Nanoseconds would narrow the range of the whole column, to the years 1677 to 2262.
_BEYOND_MICROSECONDS = r"([.,]\d{6})\d+"

_OFFSET = r"(?P<sign>[-+])(?P<hours>2[0-3]|[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
# The end of a time of day, and then a zone such as Z, +02:00, EST, GMT+3 or -0300 (BRT).
_TIME_AND_ZONE = (
    r"(?i)(\d:\d\d|\d[T ]\d\d|\d ?[ap]m)([\d:.,]*(?: ?[ap]\.?m\.?)?) *"
    rf"((?:z|[a-z]t|[a-z]{{3,5}}|(?:[a-z]{{3,5}} *)?{_OFFSET}(?: [a-z]{{3,5}})?)(?: ?[(\[].*[)\]])?)$"
)
# In hours from UTC. The libraries know only the names of the machine's own zone.
_ZONE_HOURS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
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


def parse_times(text: pa.Array, day_first: bool) -> Times:
    """The times of trimmed cells. `day_first` says how to read a date such as 03/04/2024."""
    dates = _unambiguous(only_matching(text, ANY_DATE), day_first)
    clocks, offsets = _clocks_and_offsets(dates)
    clocks = pc.replace_substring_regex(clocks, _BEYOND_MICROSECONDS, r"\1").to_numpy(zero_copy_only=False)
    moments = pd.to_datetime(clocks, format="mixed", errors="coerce", utc=True, cache=False)
    days = days_since_1970(pa.array(moments))
    is_filled = text.is_valid().to_numpy(zero_copy_only=False)
    return Times(days, np.where(np.isnan(days), np.nan, offsets), unreadable=np.isnan(days) & is_filled)


def _unambiguous(dates: pa.Array, day_first: bool) -> pa.Array:
    """The dates with years of four digits, and with the year first if the month is a number."""
    if not matches(dates, r"^\d{0,3}\D").any():
        return dates
    for pattern, replacement in _REWRITES.items():
        dates = pc.replace_substring_regex(dates, pattern, replacement)
    # Given `dayfirst`, pandas would swap the day and the month of just the cells that do not fit.
    year_first = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    return pc.replace_substring_regex(dates, DAY_AND_MONTH + r"(\d{4})", year_first)


def _clocks_and_offsets(dates: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The dates without their zones, and each zone's hours from UTC."""
    parted = pc.replace_substring_regex(dates, _TIME_AND_ZONE, "\\1\\2\n\\3").fill_null("")
    # A further line end gives a date with no zone an empty one.
    line_end, nothing = (pa.scalar(text, parted.type) for text in ("\n", ""))
    parts = pc.split_pattern(pc.binary_join_element_wise(parted, nothing, line_end), "\n")
    zones = pc.list_element(parts, 1).dictionary_encode()
    hours = np.array([_hours_from_utc(zone) for zone in zones.dictionary.to_pylist()], float)
    return pc.list_element(parts, 0), hours[zones.indices.to_numpy()]


def _hours_from_utc(zone: str) -> float:
    """A zone's offset. NaN for no zone, and for a name that is not known."""
    offset = re.search(_OFFSET, zone)
    if offset is None:
        name = re.split(r"\W", zone)[0]
        return _ZONE_HOURS.get(name.upper(), np.nan)
    hours = round(int(offset["hours"]) + int(offset["minutes"] or 0) / 60, 4)
    return -hours if offset["sign"] == "-" and hours else hours
