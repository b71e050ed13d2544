"""Columns of durations and of times of day, as seconds."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ..table.sheet import Sheet, is_text, matches
from .base import HOW_TO_FIX_A_CELL, UNREADABLE, Problems
from .number import Number

_MINUTES_AND_SECONDS = r":[0-5]\d(:[0-5]\d(\.\d+)?)?"
# Such as 36:10:00 and 1 days 09:50:15.
_AS_A_CLOCK = rf"-?(\d+ days?,? \+?)?\d+{_MINUTES_AND_SECONDS}"
# Such as 2 hours 30 min.
_IN_WORDS = r"-?(\d+(\.\d+)? ?(days?|hours?|min|minutes?|sec|seconds?) ?)+"
# Such as P1DT9H.
_IN_ISO_FORMAT = r"P(\d+D)?T(\d+(\.\d+)?[HMS])+"
_SECONDS_IN_HALF_A_DAY = 12 * 3600


@dataclass(frozen=True)
class Duration(Number):
    """A column of lengths of time, such as 1 days 09:50:15, 36:10:00 or P1DT9H. A plain number counts as seconds."""

    kind = "duration"
    # How a cell of this kind is written.
    pattern: ClassVar[str] = rf"(?i)^({_AS_A_CLOCK}|{_IN_WORDS}|{_IN_ISO_FORMAT})$"

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return pa.types.is_duration(sheet.column(name).type) or cls._share_matching(sheet, name) > 0.5

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        seconds, unreadable = _read_seconds(sheet, name)
        sheet.require(name, ~unreadable, "{} is not a " + cls.kind + HOW_TO_FIX_A_CELL)
        return cls(name), seconds

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        return False

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        seconds, unreadable = _read_seconds(sheet, self.name)
        return seconds, {f"{UNREADABLE} {self.kind}, taken as blank": unreadable}

    @classmethod
    def _share_matching(cls, sheet: Sheet, name: str) -> float:
        """The share of a sample of the column's filled cells that fit the `pattern`."""
        if not is_text(sheet.column(name).type):
            return 0.0
        sample = sheet.sample(name)
        return float(matches(sample, cls.pattern).mean()) if len(sample) else 0.0


@dataclass(frozen=True)
class TimeOfDay(Duration):
    """A column of times such as 14:57 or 2:57:17 PM, as the seconds since midnight."""

    kind = "time of day"
    pattern: ClassVar[str] = rf"(?i)^([01]?\d|2[0-3]){_MINUTES_AND_SECONDS} ?([ap]m)?$"

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        """Whether nearly all cells are times of day. A column of durations has many cells that look like one."""
        return pa.types.is_time(sheet.column(name).type) or cls._share_matching(sheet, name) > 0.9


def _read_seconds(sheet: Sheet, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The seconds of each cell, and a mask of the cells that cannot be read."""
    column = sheet.column(name)
    if pa.types.is_duration(column.type):
        seconds = column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
        return seconds, np.zeros(len(column), bool)
    # Each distinct cell is read only once.
    encoded = sheet.text(name).dictionary_encode("encode")
    cells = pd.Series(encoded.dictionary.to_pylist(), dtype=object).fillna("")
    seconds = _parse_seconds(cells)
    unreadable = np.isnan(seconds) & (cells != "").to_numpy()
    codes = encoded.indices.to_numpy()
    return seconds[codes], unreadable[codes]


def _parse_seconds(cells: pd.Series) -> np.ndarray:
    """The seconds of each text, or NaN for one that is no duration."""
    text = cells.str.upper()
    is_morning = text.str.endswith("AM")
    is_afternoon = text.str.endswith("PM")
    text = text.str.replace(r" ?[AP]M$", "", regex=True)
    # pandas wants the seconds of a clock,
    text = text.str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    # wants the ISO format in capitals and all else in lower case,
    text = text.where(text.str.startswith("P"), text.str.lower())
    # and takes a bare number for nanoseconds.
    text = text.str.replace(r"^(-?[\d.]+)$", r"\1s", regex=True)
    seconds = pd.to_timedelta(text, errors="coerce").dt.total_seconds().to_numpy()
    # 12:10 AM is ten minutes past midnight.
    within_half_day = seconds % _SECONDS_IN_HALF_A_DAY
    return np.select([is_morning, is_afternoon], [within_half_day, within_half_day + _SECONDS_IN_HALF_A_DAY], seconds)
