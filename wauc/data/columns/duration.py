"""Columns of durations and of times of day, as seconds."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..table.sheet import Sheet, flags, is_text
from .base import DECLARE_IT, UNREADABLE, Problems
from .number import Number

_CLOCK = r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?"
_UNIT = r"\d+(\.\d+)? ?(days?|hours?|min|minutes?|sec|seconds?)"
_HALF_DAY = 12 * 3600


@dataclass(frozen=True)
class Duration(Number):
    """Such as 1 days 09:50:15, 36:10:00 or P1DT9H. A plain number counts as seconds."""

    kind = "duration"
    pattern: ClassVar[str] = rf"(?i)^(-?(\d+ days?,? \+?)?{_CLOCK}|-?({_UNIT} ?)+|P(\d+D)?T(\d+(\.\d+)?[HMS])+)$"

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return pa.types.is_duration(sheet.column(name).type) or bool(cls._share_matching(sheet, name) > 0.5)

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        seconds, unreadable = _seconds(sheet, name)
        sheet.require(name, ~unreadable, f"{{}} is not a {cls.kind}{DECLARE_IT}")
        return cls(name), seconds

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        seconds, unreadable = _seconds(sheet, self.name)
        return seconds, {f"{UNREADABLE} {self.kind}, taken as blank": unreadable}

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        return False

    @classmethod
    def _share_matching(cls, sheet: Sheet, name: str) -> float:
        if not is_text(sheet.column(name).type) or not len(sample := sheet.sample(name)):
            return 0.0
        return float(flags(pc.match_substring_regex(sample, cls.pattern)).mean())


@dataclass(frozen=True)
class TimeOfDay(Duration):
    """Such as 14:57 or 2:57:17 PM, as the time since midnight."""

    kind = "time of day"
    pattern: ClassVar[str] = r"(?i)^([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)? ?([ap]m)?$"

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return pa.types.is_time(sheet.column(name).type) or cls._share_matching(sheet, name) > 0.9


def _seconds(sheet: Sheet, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and the cells that cannot be read."""
    column = sheet.column(name)
    if pa.types.is_duration(column.type):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), np.zeros(len(column), bool)
    encoded = sheet.text(name).dictionary_encode("encode")
    cells = pd.Series(encoded.dictionary.to_pylist(), dtype=object).fillna("").str.upper()
    is_morning, is_afternoon = cells.str.endswith("AM"), cells.str.endswith("PM")
    # pandas wants the seconds of a clock, and takes a bare number for nanoseconds.
    text = cells.str.replace(r" ?[AP]M$", "", regex=True).str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    text = text.where(text.str.startswith("P"), text.str.lower()).str.replace(r"^(-?[\d.]+)$", r"\1s", regex=True)
    seconds = pd.to_timedelta(text, errors="coerce").dt.total_seconds().to_numpy()
    seconds = np.where(is_morning | is_afternoon, seconds % _HALF_DAY + _HALF_DAY * is_afternoon, seconds)
    codes = encoded.indices.to_numpy()
    return seconds[codes], (np.isnan(seconds) & (cells != "").to_numpy())[codes]
