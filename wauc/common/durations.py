"""Lengths of time, as people write and say them."""

import re

from ..errors import InputError

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
_UNITS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_MONTH = 365.2425 / 12 * DAY
_CALENDAR_UNITS = {"month": _MONTH, "year": 12 * _MONTH}
_SHORT = {"hr": "hour", "hrs": "hour", "mins": "minute", "secs": "second", "mos": "month", "yr": "year", "yrs": "year"}
_WRITTEN = re.compile(r"\s*((?:\d*\.)?\d+)\s*([A-Za-z]*)\s*")


def parse_duration(text: str) -> tuple[float, bool]:
    """The milliseconds of 7d or 3 hours, and True; or a bare number, and False. A month has its mean length."""
    count, unit = _count_and_unit(text)
    if not unit:
        return count, False
    return float(round(count * (_UNITS | _CALENDAR_UNITS)[unit])), True


def whole_months(text: str) -> int:
    """The months of 3mo or 1.5 years. 0 for a length in another unit, or one that ends within a month."""
    count, unit = _count_and_unit(text)
    months = count * {"month": 1, "year": 12}.get(unit, 0)
    return int(months) if months % 1 == 0 else 0


def _count_and_unit(text: str) -> tuple[float, str]:
    """The unit is empty for a bare number."""
    if match := _WRITTEN.fullmatch(text):
        count, word = float(match[1]), "month" if match[2] == "M" else match[2].lower()
        if not word:
            return count, ""
        for unit in _UNITS | _CALENDAR_UNITS:
            if f"{unit}s".startswith(_SHORT.get(word, word)):
                return count, unit
    raise InputError(f"cannot read the length of time {text!r}. Write it as 30s, 10min, 3h, 7d, 2w, 3mo or 1y")


def spoken_duration(milliseconds: float) -> str:
    """A length of time in its largest unit, such as 7 days."""
    units = [(unit, length) for unit, length in _UNITS.items() if unit != "week"]
    unit, length = next(((unit, length) for unit, length in units if milliseconds >= length), units[-1])
    count = f"{round(milliseconds / length, 1):,g}"
    return f"{count} {unit}{'' if count == '1' else 's'}"
