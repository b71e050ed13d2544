"""Dates, months and times, as days since 1970."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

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
# As SAS writes them: 25SEP2022, or 25SEP2022:14:57:17.
_SAS = re.compile(rf"(?i)^(\d\d?)({_MONTH})(\d{{4}}|\d\d)(?:[: ](\d\d?:.*))?$")
_YEAR, _MONTH_NUMBER = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])"
_WHOLE_MONTH = rf"(?i)^(?:{_YEAR}[-/ ](?:{_MONTH_NUMBER}|{_MONTH})|(?:{_MONTH_NUMBER}[-/]|{_MONTH}[-/, ]*){_YEAR})$"
_OFFSET = r"(?:Z|[-+]\d\d:?(?:\d\d)?)$"
# dateutil would read GMT+3 as POSIX does, as three hours behind.
_NAMED_OFFSET = re.compile(r"(?i)\s*(?:GMT|UTC)\s*(?=[-+]\d)")
# In hours from UTC. dateutil would know only those of the machine's own zone.
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "BST": 1}
_ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]")
_SHORT_YEAR = r"^\d\d?[-/. ]+\w+\.?[-/. ]+\d\d([ ,T]|$)"
_FIRST_YEAR = 1940
# A date that has lost its format in a spreadsheet.
_SERIAL, _SERIAL_OF_1970 = re.compile(r"[1-6]\d{4}([.,]\d+)?"), 25_569
_EPOCH = r"^-?(\d{9,19}(\.\d+)?|\d(\.\d+)?e\+(09|1[0-8]))$"
# The stored order of day and month gives way only if this share of the new rows shows the other.
_OVERRULING = 1 / 3
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Times:
    """The cells of a column of times. A cell that is blank or unreadable has NaN."""

    # Days since 1970, by the cell's own clock.
    clock: np.ndarray
    # The hours by which that clock is ahead of UTC, or NaN where the cell names no zone.
    offsets: np.ndarray
    unreadable: np.ndarray

    @property
    def instants(self) -> np.ndarray:
        """Days since 1970 in UTC, which a time with no zone is taken to be in."""
        return self.clock - np.nan_to_num(self.offsets) / 24

    @property
    def zones(self) -> list[float]:
        """The offsets that occur, the commonest first."""
        offsets, counts = np.unique(self.offsets[~np.isnan(self.offsets)], return_counts=True)
        return offsets[np.argsort(-counts, kind="stable")].tolist()

    def as_in(self, zones: list[float]) -> "Times":
        """The times as a training file with these `zones` would have held them."""
        if not zones:
            return Times(self.clock, np.full(len(self.clock), np.nan), self.unreadable)
        offsets = np.where(np.isnan(self.offsets), zones[0], self.offsets)
        if max(zones) - min(zones) > 1:
            # The rows come from several places, and each keeps its own clock.
            return Times(self.clock, offsets, self.unreadable)
        # An hour's difference is summer time, unless one of the two is UTC, which programs turn any zone into.
        is_local = np.isin(offsets, zones) | ((np.abs(offsets - zones[0]) == 1) & (offsets * zones[0] != 0))
        wanted = np.where(is_local, offsets, zones[0])
        return Times(self.clock + (wanted - offsets) / 24, wanted, self.unreadable)


def _is_typed_date(column: pa.Array) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def looks_like_dates(sheet: Sheet, name: str) -> bool:
    if _is_typed_date(sheet.column(name)):
        return True
    text = sheet.sample(name)
    return bool(2 * flags(pc.match_substring_regex(text, f"{_DATE}|{_WHOLE_MONTH}|{_SAS.pattern}")).sum() > len(text))


def read_dates(sheet: Sheet, name: str, fix: str = "") -> Times:
    """The times of a column. A cell that is neither a date nor blank stops the reading."""
    times = parse_dates(sheet, name, date_order(sheet, name))
    sheet.require(name, ~times.unreadable, f"{{}} is not a date{fix}")
    return times


def parse_dates(sheet: Sheet, name: str, day_first: bool | None) -> Times:
    """A day that is declared as missing, such as 9999-12-31, is so in any spelling and type, and at any hour."""
    times = _all_times(sheet, name, day_first)
    codes = [_parse(code.strip(), bool(day_first))[0] for code in sheet.dialect.missing if not code.isdigit()]
    if not (missing := np.isin(np.floor(times.clock), np.floor(codes))).any():
        return times
    return Times(np.where(missing, np.nan, times.clock), np.where(missing, np.nan, times.offsets), times.unreadable)


def with_epochs(sheet: Sheet, name: str, times: Times) -> Times:
    """The times, with the cells that count from 1970 in UTC, as JSON often has them. Their size shows their unit."""
    if not times.unreadable.any():
        return times
    text = sheet.text(name)
    counts = pc.if_else(pc.match_substring_regex(text, _EPOCH), text, None).cast(pa.float64())
    counts = counts.to_numpy(zero_copy_only=False)
    sizes = np.abs(counts)
    # In milliseconds, these would be the first weeks of 1970, at other times than midnight.
    are_seconds = (sizes < 4.1e9) & (counts % (1000 * _SECONDS_A_DAY) != 0)
    days = counts / np.select([are_seconds, sizes < 1e15, sizes < 1e17], [1, 1e3, 1e6], 1e9) / _SECONDS_A_DAY
    found = times.unreadable & ~np.isnan(days)
    return Times(np.where(found, days, times.clock), np.where(found, 0, times.offsets), times.unreadable & ~found)


def _all_times(sheet: Sheet, name: str, day_first: bool | None) -> Times:
    column = sheet.column(name)
    if _is_typed_date(column):
        clock, offsets = _typed_times(column)
        return Times(clock, offsets, np.zeros(len(column), bool))
    encoded = column.dictionary_encode("encode")
    text, codes = sheet.text(name, encoded.dictionary), encoded.indices.to_numpy()
    parsed = _iso_times(text)
    if parsed is None:
        parsed = np.array([_parse(cell or "", bool(day_first)) for cell in text.to_pylist()]).T
        if flags(pc.match_substring_regex(text, _SHORT_YEAR)).any():
            note = f"{name}: years of two digits were read as {_FIRST_YEAR} to {_FIRST_YEAR + 99}."
            if note not in sheet.notes:
                sheet.notes.append(note)
    clock, offsets = parsed
    return Times(clock[codes], offsets[codes], (np.isnan(clock) & flags(text.is_valid()))[codes])


def date_order(sheet: Sheet, name: str, usual: bool | None = None) -> bool | None:
    """Whether the day comes first: what the user says, or else the column, or else `usual`. None if it is all one."""
    if sheet.dialect.day_first is not None or _is_typed_date(sheet.column(name)):
        return sheet.dialect.day_first
    text = sheet.text(name, sheet.column(name).unique())
    texts = text.filter(flags(pc.match_substring_regex(text, f"^{_YEAR_LAST.pattern}"))).to_pylist()
    found = {it: match for it in texts if (match := _YEAR_LAST.match(it))}
    day, month = (any(int(match[at]) > 12 for match in found.values()) for at in (1, 3))
    if usual is not None:
        against = [it for it, match in found.items() if int(match[3 if usual else 1]) > 12]
        if day == month or not against:
            return usual
        share = flags(pc.is_in(sheet.text(name).drop_null(), pa.array(against, pa.large_string()))).mean()
        return day if share >= _OVERRULING else usual
    if day != month:
        return day
    if day or any(match[2] == "." for match in found.values()):
        return True
    if unclear := [it for it, match in found.items() if int(match[1]) != int(match[3])]:
        clear = ~flags(pc.is_in(sheet.text(name), pa.array(unclear, pa.large_string())))
        sheet.require(name, clear, "{} could start with the day or the month. Set `day_first`")
    return None


def _typed_days(column: pa.Array) -> np.ndarray:
    stamps = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False)
    return stamps.to_numpy(zero_copy_only=False) / 1e6 / _SECONDS_A_DAY


def _typed_times(column: pa.Array) -> np.ndarray:
    """The clock and the offsets of a column of Arrow's dates or timestamps."""
    instants = _typed_days(column)
    if not getattr(column.type, "tz", None):
        return np.array([instants, np.full(len(column), np.nan)])
    clock = _typed_days(pc.local_timestamp(column))
    return np.array([clock, np.round((clock - instants) * 24, 4)])


def _iso_times(text: pa.Array) -> np.ndarray | None:
    """The clock and the offsets by the quick way, if the dates are as a program writes them."""
    if not flags(pc.match_substring_regex(text.drop_null()[:100], r"^\d{4}-\d\d-\d\d")).all():
        return None
    with suppress(pa.ArrowInvalid):
        text[:100].cast(pa.timestamp("us"))
        return _typed_times(text.cast(pa.timestamp("us")))
    with suppress(pa.ArrowInvalid):
        text[:100].cast(pa.timestamp("us", "UTC"))
        instants = _typed_days(text.cast(pa.timestamp("us", "UTC")))
        clock = _typed_days(pc.replace_substring_regex(text, _OFFSET, "").cast(pa.timestamp("us")))
        return np.array([clock, np.round((clock - instants) * 24, 4)])
    return None


class _Centuries(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil would go by today's date, and read a row differently next year."""
        return year if century_specified or year >= 100 else _FIRST_YEAR + (year - _FIRST_YEAR) % 100


_PARSER = parser.parser(_Centuries())


def _zone_seconds(name: str | None, seconds: int | None) -> int | None:
    """dateutil's callback for a zone. One that is not known counts as none."""
    return 3600 * _ZONES[name] if seconds is None and name in _ZONES else seconds


def _parse(text: str, day_first: bool) -> tuple[float, float]:
    """One cell's clock and offset."""
    if _SERIAL.fullmatch(text):
        return float(text.replace(",", ".")) - _SERIAL_OF_1970, np.nan
    text = _SAS.sub(r"\1 \2 \3 \4", text).strip()
    moment = _moment(text, day_first) if re.match(_DATE, text) or re.match(_WHOLE_MONTH, text) else None
    if moment is None:
        return np.nan, np.nan
    offset = moment.utcoffset()
    clock = moment.replace(tzinfo=UTC).timestamp() / _SECONDS_A_DAY
    return clock, np.nan if offset is None else round(offset.total_seconds() / 3600, 4)


def _moment(text: str, day_first: bool) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    numeric = _YEAR_LAST.match(text)
    # dateutil would swap the day and the month of just this value.
    if numeric and int(numeric[3 if day_first else 1]) > 12:
        return None
    options: Any = {"dayfirst": day_first and numeric is not None, "tzinfos": _zone_seconds}
    with suppress(ValueError, OverflowError):
        return _PARSER.parse(_NAMED_OFFSET.sub(" ", text), datetime(1970, 1, 1), **options)
    return None
