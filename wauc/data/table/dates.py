"""Dates and times, as days since 1970."""

import re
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
_SECONDS_A_DAY = 86_400


def _is_typed_date(column: pa.Array) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def looks_like_dates(sheet: Sheet, name: str) -> bool:
    if _is_typed_date(sheet.column(name)):
        return True
    text = sheet.text(name).drop_null()
    return bool(2 * flags(pc.match_substring_regex(text, _DATE)).sum() > len(text))


def read_dates(sheet: Sheet, name: str, fix: str = "") -> np.ndarray:
    """NaN for a missing value. A time with an offset is taken to UTC."""
    column = sheet.column(name)
    if _is_typed_date(column):
        stamps = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False)
        return stamps.to_numpy(zero_copy_only=False) / 1e6 / _SECONDS_A_DAY
    encoded = sheet.text(name).dictionary_encode()
    texts, codes = encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()
    day_first = _day_first(sheet, name, texts, codes)
    days = np.array([*(_days(text, day_first) for text in texts), np.nan])[codes]
    sheet.require(name, (codes < 0) | ~np.isnan(days), f"{{}} is not a date{fix}")
    return days


def _day_first(sheet: Sheet, name: str, texts: list[str], codes: np.ndarray) -> bool:
    if sheet.dialect.day_first is not None:
        return sheet.dialect.day_first
    found = {code: match for code, text in enumerate(texts) if (match := _YEAR_LAST.match(text))}
    if any(int(match[1]) > 12 or match[2] == "." for match in found.values()):
        return True
    if not any(int(match[3]) > 12 for match in found.values()):
        unclear = [code for code, match in found.items() if int(match[1]) != int(match[3])]
        sheet.require(name, ~np.isin(codes, unclear), "{} could start with the day or the month. Set `day_first`")
    return False


def _days(text: str, day_first: bool) -> float:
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
            moment = parser.parse(text, dayfirst=day_first and numeric is not None)
        except (ValueError, OverflowError):
            return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_A_DAY
