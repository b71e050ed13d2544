"""Dates and times, as days since 1970."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from .sheet import Sheet, flags

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:[a-z]+,? )?(?:\d\d?[-/. ]+{_MONTH}|{_MONTH}[-/. ]+\d\d?),?[-/. ]+(?:\d{{4}}|\d\d))(?:,?[T ]+\d.*)?$"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]")
_SHORT_YEAR = r"^\d\d?[-/. ]+\w+\.?[-/. ]+\d\d([ ,T]|$)"
_FIRST_YEAR = 1940
# A date that has lost its format in a spreadsheet.
_SERIAL, _SERIAL_OF_1970 = re.compile(r"[1-6]\d{4}([.,]\d+)?"), 25_569
_SECONDS_A_DAY = 86_400


def _is_typed_date(column: pa.Array) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def looks_like_dates(sheet: Sheet, name: str) -> bool:
    if _is_typed_date(sheet.column(name)):
        return True
    text = sheet.sample(name)
    return bool(2 * flags(pc.match_substring_regex(text, _DATE)).sum() > len(text))


def read_dates(sheet: Sheet, name: str, fix: str = "") -> np.ndarray:
    """NaN for a missing value. Any other cell that is no date stops the reading."""
    days, unreadable = parse_dates(sheet, name, date_order(sheet, name))
    sheet.require(name, ~unreadable, f"{{}} is not a date{fix}")
    return days


def parse_dates(sheet: Sheet, name: str, day_first: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """The days, and the cells that cannot be read, which get NaN. A time with an offset is taken to UTC."""
    column = sheet.column(name)
    if _is_typed_date(column):
        return _typed_days(column), np.zeros(len(column), bool)
    encoded = column.dictionary_encode("encode")
    text, codes = sheet.text(name, encoded.dictionary), encoded.indices.to_numpy()
    days = _iso_days(text)
    if days is None:
        days = np.array([_days(it, bool(day_first)) if it else np.nan for it in text.to_pylist()])
        if flags(pc.match_substring_regex(text, _SHORT_YEAR)).any():
            note = f"{name}: years of two digits were read as {_FIRST_YEAR} to {_FIRST_YEAR + 99}."
            sheet.notes += [note] * (note not in sheet.notes)
    return days[codes], (np.isnan(days) & flags(text.is_valid()))[codes]


def date_order(sheet: Sheet, name: str, usual: bool | None = None) -> bool | None:
    """Whether the day comes first: what the user says, or else the column, or else `usual`. None if it is all one."""
    if sheet.dialect.day_first is not None or _is_typed_date(sheet.column(name)):
        return sheet.dialect.day_first
    text = sheet.text(name, sheet.column(name).unique())
    texts = text.filter(flags(pc.match_substring_regex(text, f"^{_YEAR_LAST.pattern}"))).to_pylist()
    found = {it: match for it in texts if (match := _YEAR_LAST.match(it))}
    day, month = (any(int(match[at]) > 12 for match in found.values()) for at in (1, 3))
    if day != month or usual is not None:
        return day if day != month else usual
    if day or any(match[2] == "." for match in found.values()):
        return True
    if unclear := [it for it, match in found.items() if int(match[1]) != int(match[3])]:
        clear = ~flags(pc.is_in(sheet.text(name), pa.array(unclear, pa.large_string())))
        sheet.require(name, clear, "{} could start with the day or the month. Set `day_first`")
    return None


def _typed_days(column: pa.Array) -> np.ndarray:
    stamps = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False)
    return stamps.to_numpy(zero_copy_only=False) / 1e6 / _SECONDS_A_DAY


def _iso_days(text: pa.Array) -> np.ndarray | None:
    """The quick way, for dates as a program writes them."""
    if flags(pc.match_substring_regex(text.drop_null()[:100], r"^\d{4}-\d\d-\d\d")).all():
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                text[:100].cast(pa.timestamp("us", zone))
                return _typed_days(text.cast(pa.timestamp("us", zone)))
    return None


class _Centuries(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil would go by today's date, and read a row differently next year."""
        return year if century_specified or year >= 100 else _FIRST_YEAR + (year - _FIRST_YEAR) % 100


_PARSER = parser.parser(_Centuries())


def _days(text: str, day_first: bool) -> float:
    if _SERIAL.fullmatch(text):
        return float(text.replace(",", ".")) - _SERIAL_OF_1970
    if not re.match(_DATE, text):
        return np.nan
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        numeric = _YEAR_LAST.match(text)
        # dateutil would swap the day and the month of just this value.
        if numeric and int(numeric[3 if day_first else 1]) > 12:
            return np.nan
        try:
            moment = _PARSER.parse(text, dayfirst=day_first and numeric is not None)
        except (ValueError, OverflowError):
            return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_A_DAY
