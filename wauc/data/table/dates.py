"""Reads columns of dates, months and times, as days since 1970."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .date_text import ANY_DATE, DAY_AND_MONTH, FIRST_SHORT_YEAR, SHORT_YEAR, DayAndMonth, day_and_month, parse_time
from .sheet import Sheet, flags, matches, only_matching
from .times import SECONDS_A_DAY, Times

_ISO_DATE = r"^\d{4}-\d\d-\d\d"
_ISO_OFFSET = r"(?:Z|[-+]\d\d:?(?:\d\d)?)$"
# Arrow's own parser is tried on this many cells first, as it takes long to fail on a whole column.
_TRIAL_CELLS = 100
# A count since 1970 in seconds or in a smaller unit, in digits or as a float is printed.
_UNIX_TIME = r"^-?(\d{9,19}(\.\d+)?|\d(\.\d+)?e\+(09|1[0-8]))$"
# Such a count is in the first unit whose bound it stays under, and else in nanoseconds. The seconds reach to 2100.
_MOST_SECONDS = 4.1e9
_MOST_MILLISECONDS = 1e15
_MOST_MICROSECONDS = 1e17
# The stored order of day and month gives way only if this share of the new rows shows the other.
_OVERRULING_SHARE = 1 / 3


def looks_like_dates(sheet: Sheet, name: str) -> bool:
    """Whether a column has a type of date, or most of its cells are written as dates."""
    if _is_typed_date(sheet.column(name)):
        return True
    sample = sheet.sample(name)
    return bool(2 * matches(sample, ANY_DATE).sum() > len(sample))


def read_dates(sheet: Sheet, name: str, fix: str = "") -> Times:
    """The times of a column. A cell that is neither a date nor blank is an error, whose message ends with `fix`."""
    times = parse_dates(sheet, name, date_order(sheet, name))
    sheet.require(name, ~times.unreadable, "{} is not a date" + fix)
    return times


def parse_dates(sheet: Sheet, name: str, day_first: bool | None) -> Times:
    """The times of a column, with the unreadable cells marked.

    A day that is declared as missing, such as 9999-12-31, is missing in any spelling and type, and at any hour.
    """
    column = sheet.column(name)
    times = _typed_times(column) if _is_typed_date(column) else _written_times(sheet, name, bool(day_first))
    codes = [code.strip() for code in sheet.dialect.missing if not code.isdigit()]
    missing_days = np.floor([parse_time(code, bool(day_first)).clock for code in codes])
    is_missing = np.isin(np.floor(times.clock), missing_days)
    if not is_missing.any():
        return times
    clock = np.where(is_missing, np.nan, times.clock)
    offsets = np.where(is_missing, np.nan, times.offsets)
    return Times(clock, offsets, times.unreadable)


def with_unix_times(sheet: Sheet, name: str, times: Times) -> Times:
    """A column's `times`, and also those of its unreadable cells that count from 1970 in UTC, as JSON's often do."""
    if not times.unreadable.any():
        return times
    counts = only_matching(sheet.text(name), _UNIX_TIME).cast(pa.float64()).to_numpy(zero_copy_only=False)
    days = counts / _units_in_a_second(counts) / SECONDS_A_DAY
    is_unix_time = times.unreadable & ~np.isnan(days)
    clock = np.where(is_unix_time, days, times.clock)
    offsets = np.where(is_unix_time, 0, times.offsets)
    return Times(clock, offsets, times.unreadable & ~is_unix_time)


def date_order(sheet: Sheet, name: str, usual: bool | None = None) -> bool | None:
    """Whether the day comes before the month: as the user says, or else as the column shows, or else as `usual`.

    None if the order makes no difference. If it does, and nothing settles it, that is an error.
    """
    if sheet.dialect.day_first is not None or _is_typed_date(sheet.column(name)):
        return sheet.dialect.day_first
    dates = _dates_with_year_last(sheet, name)
    fits_day_first = all(date.allows(day_first=True) for date in dates.values())
    fits_month_first = all(date.allows(day_first=False) for date in dates.values())
    fits_one_order = fits_day_first != fits_month_first

    if usual is not None:
        if not fits_one_order or fits_day_first == usual:
            return usual
        contrary = [text for text, date in dates.items() if not date.allows(day_first=usual)]
        contrary_share = _is_among(sheet.text(name).drop_null(), contrary).mean()
        return fits_day_first if contrary_share >= _OVERRULING_SHARE else usual
    if fits_one_order:
        return fits_day_first
    if not fits_day_first:
        # No order fits. The cells that contradict this one will be refused by name.
        return True
    if any(date.separator == "." for date in dates.values()):
        # The countries that write dots put the day first.
        return True
    ambiguous = [text for text, date in dates.items() if date.first != date.second]
    if ambiguous:
        is_clear = ~_is_among(sheet.text(name), ambiguous)
        sheet.require(name, is_clear, "{} could start with the day or the month. Set `day_first`")
    return None


def _dates_with_year_last(sheet: Sheet, name: str) -> dict[str, DayAndMonth]:
    """The first two numbers of each distinct cell such as 25/09/2022, by its text."""
    distinct = sheet.text(name, sheet.column(name).unique())
    dates = {}
    for text in distinct.filter(matches(distinct, DAY_AND_MONTH.pattern)).to_pylist():
        numbers = day_and_month(text)
        if numbers is not None:
            dates[text] = numbers
    return dates


def _is_among(text: pa.Array, wanted: list[str]) -> np.ndarray:
    return flags(pc.is_in(text, pa.array(wanted, pa.large_string())))


def _units_in_a_second(counts: np.ndarray) -> np.ndarray:
    """The unit of each count since 1970, which its size shows."""
    sizes = np.abs(counts)
    # In milliseconds, so small a count would be in the first weeks of 1970. That is likely only for a whole day.
    is_whole_day_in_milliseconds = counts % (1000 * SECONDS_A_DAY) == 0
    is_seconds = (sizes < _MOST_SECONDS) & ~is_whole_day_in_milliseconds
    return np.select([is_seconds, sizes < _MOST_MILLISECONDS, sizes < _MOST_MICROSECONDS], [1, 1e3, 1e6], 1e9)


def _written_times(sheet: Sheet, name: str, day_first: bool) -> Times:
    """The times of a column of text or numbers. Each distinct cell is read only once."""
    encoded = sheet.column(name).dictionary_encode("encode")
    text = sheet.text(name, encoded.dictionary)
    distinct = _iso_times(text)
    if distinct is None:
        distinct = _times_cell_by_cell(text, day_first)
        if matches(text, SHORT_YEAR).any():
            note = f"{name}: years of two digits were read as {FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}."
            if note not in sheet.notes:
                sheet.notes.append(note)
    codes = encoded.indices.to_numpy()
    return Times(distinct.clock[codes], distinct.offsets[codes], distinct.unreadable[codes])


def _times_cell_by_cell(text: pa.Array, day_first: bool) -> Times:
    times = [parse_time(cell or "", day_first) for cell in text.to_pylist()]
    clock = np.array([time.clock for time in times])
    offsets = np.array([time.offset for time in times])
    return Times(clock, offsets, unreadable=np.isnan(clock) & flags(text.is_valid()))


def _iso_times(text: pa.Array) -> Times | None:
    """The times by Arrow's quick parser. None unless all are in ISO format, and either all or none have a zone."""
    if not matches(text.drop_null()[:_TRIAL_CELLS], _ISO_DATE).all():
        return None
    with suppress(pa.ArrowInvalid):
        return _typed_times(_as_timestamps(text, zone=None))
    with suppress(pa.ArrowInvalid):
        instants = _days(_as_timestamps(text, zone="UTC"))
        without_offsets = pc.replace_substring_regex(text, _ISO_OFFSET, "")
        clock = _days(without_offsets.cast(pa.timestamp("us")))
        return _times_with_zones(clock, instants)
    return None


def _as_timestamps(text: pa.Array, zone: str | None) -> pa.Array:
    """Raises ArrowInvalid if a cell does not fit, and does so early if one of the first does not."""
    kind = pa.timestamp("us", zone)
    text[:_TRIAL_CELLS].cast(kind)
    return text.cast(kind)


def _is_typed_date(column: pa.Array) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def _typed_times(column: pa.Array) -> Times:
    """The times of a column of Arrow's dates or timestamps."""
    days = _days(column)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return _times_with_zones(clock=_days(pc.local_timestamp(column)), instants=days)
    return Times(days, offsets=np.full(len(days), np.nan), unreadable=np.zeros(len(days), bool))


def _times_with_zones(clock: np.ndarray, instants: np.ndarray) -> Times:
    offsets = np.round((clock - instants) * 24, 4)
    return Times(clock, offsets, unreadable=np.zeros(len(clock), bool))


def _days(column: pa.Array) -> np.ndarray:
    """Arrow's dates or timestamps as days since 1970."""
    microseconds = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False)
    return microseconds.to_numpy(zero_copy_only=False) / 1e6 / SECONDS_A_DAY
