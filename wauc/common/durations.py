"""Lengths of time, as people write and say them."""

import re

from ..errors import InputError

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
_UNITS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_SHORT = {"hr": "hour", "hrs": "hour", "mins": "minute", "secs": "second"}
_WRITTEN = re.compile(r"\s*((?:\d*\.)?\d+)\s*([A-Za-z]*)\s*")


def parse_duration(text: str) -> tuple[float, bool]:
    """The milliseconds of 7d or 3 hours, and True; or a bare number, and False."""
    match = _WRITTEN.fullmatch(text)
    if match and not match[2]:
        return float(match[1]), False
    # A capital M often means months, which have no fixed length.
    word = _SHORT.get(match[2].lower(), match[2].lower()) if match and match[2] != "M" else "?"
    for unit, length in _UNITS.items():
        if match and f"{unit}s".startswith(word):
            return float(round(float(match[1]) * length)), True
    raise InputError(f"cannot read the length of time {text!r}. Write it as 30s, 10min, 3h, 7d or 2w")


def spoken_duration(milliseconds: float) -> str:
    """A length of time in its largest unit, such as 7 days."""
    units = [(unit, length) for unit, length in _UNITS.items() if unit != "week"]
    unit, length = next(((unit, length) for unit, length in units if milliseconds >= length), units[-1])
    count = f"{round(milliseconds / length, 1):,g}"
    return f"{count} {unit}{'' if count == '1' else 's'}"
