"""Lengths of time, as people write and say them. They are counted in milliseconds."""

import re
from typing import NamedTuple

from ..errors import InputError

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_MEAN_MONTH = 365.2425 / 12 * DAY

# A shortened unit stands for the first of these that starts with it, so `m` is a minute.
_UNITS: dict[str, float] = {
    "week": 7 * DAY,
    "day": DAY,
    "hour": HOUR,
    "minute": MINUTE,
    "second": SECOND,
    "month": _MEAN_MONTH,
    "year": 12 * _MEAN_MONTH,
}
# The short forms that are not the start of their unit's name.
_ABBREVIATIONS = {
    "hr": "hour",
    "hrs": "hour",
    "mins": "minute",
    "secs": "second",
    "mos": "month",
    "yr": "year",
    "yrs": "year",
}
_MONTHS_IN = {"month": 1, "year": 12}
_WRITTEN = re.compile(r"\s*(?P<count>(?:\d*\.)?\d+)\s*(?P<unit>[A-Za-z]*)\s*")


class ParsedDuration(NamedTuple):
    """A length of time: in milliseconds if it was written with a unit, and else the bare number."""

    length: float
    has_unit: bool


def parse_duration(text: str) -> ParsedDuration:
    """The length of a text such as 7d, 3 hours or 12. A month has its mean length."""
    count, unit = _count_and_unit(text)
    if not unit:
        return ParsedDuration(count, has_unit=False)
    milliseconds = round(count * _UNITS[unit])
    return ParsedDuration(float(milliseconds), has_unit=True)


def whole_months(text: str) -> int:
    """The months of 3mo or 1.5 years. 0 for a length in another unit, or one that ends within a month."""
    count, unit = _count_and_unit(text)
    months = count * _MONTHS_IN.get(unit, 0)
    return int(months) if months % 1 == 0 else 0


def spoken_duration(milliseconds: float) -> str:
    """A length of time in its largest unit up to days, such as 7 days."""
    unit = _largest_unit(milliseconds)
    count = f"{round(milliseconds / _UNITS[unit], 1):,g}"
    return f"1 {unit}" if count == "1" else f"{count} {unit}s"


def _largest_unit(milliseconds: float) -> str:
    for unit in ("day", "hour", "minute"):
        if milliseconds >= _UNITS[unit]:
            return unit
    return "second"


def _count_and_unit(text: str) -> tuple[float, str]:
    """The number in a text, and its key in `_UNITS`. The unit is empty for a bare number."""
    match = _WRITTEN.fullmatch(text)
    unit = _full_unit(match["unit"]) if match else None
    if match is None or unit is None:
        raise InputError(f"cannot read the length of time {text!r}. Write it as 30s, 10min, 3h, 7d, 2w, 3mo or 1y")
    return float(match["count"]), unit


def _full_unit(written: str) -> str | None:
    """The unit that a word stands for: empty for no word, and None for an unknown one."""
    if not written:
        return ""
    if written == "M":
        return "month"
    word = written.lower()
    word = _ABBREVIATIONS.get(word, word)
    for unit in _UNITS:
        if f"{unit}s".startswith(word):
            return unit
    return None
