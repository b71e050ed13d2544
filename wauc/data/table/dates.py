"""Reads columns of dates, months and times, as days since 1970."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .date_numbers import LAYOUTS, NO_DATE, WITH_TIME, packed_days, serial_days, unix_days, with_plain_digits
from .date_text import ANY_DATE, DAY_AND_MONTH, FIRST_SHORT_YEAR, SHORT_YEAR, parse_times
from .sheet import Sheet, flags, is_text, matches
from .times import Times, days_since_1970

# The stored order of day and month gives way only if this share of the new rows shows the other.
_OVERRULING_SHARE = 1 / 3
# Such a cell may yet have to be trimmed.
_STARTS_WITH_DAY_OR_MONTH = r"^\D*\d\d?[-/.]\d\d?[-/.]"
# Beyond this, a float32 holds only every second whole number.
_EXACT_IN_FLOAT32 = 2**24


def looks_like_dates(sheet: Sheet, name: str) -> bool:
    """Whether a column has a type of date, or most of its cells are written as dates, and not as numbers."""
    if _is_typed_date(sheet.column(name)):
        return True
    if not is_text(sheet.column(name).type):
        return False
    sample = sheet.sample(name)
    return bool(2 * matches(sample, ANY_DATE).sum() > len(sample))


def read_dates(sheet: Sheet, name: str, fix: str = "", layout: str | None = None) -> Times:
    """The times of a column. A cell that is neither a date nor blank is an error, whose message ends with `fix`."""
    times = parse_dates(sheet, name, date_order(sheet, name), layout)
    problem = f"{{}} is not a date ({layout})" if layout else "{} is not a date"
    sheet.require(name, ~times.unreadable, problem + fix)
    return times


def parse_dates(sheet: Sheet, name: str, day_first: bool | None, layout: str | None = None) -> Times:
    """The times of a column, with the unreadable cells marked. `layout` is that of its numbers, if that is known."""
    day_first = bool(day_first)
    reading = name, day_first, layout
    if reading not in sheet.parsed_times:
        column = sheet.column(name)
        times = _typed_times(column) if _is_typed_date(column) else _untyped_times(sheet, name, day_first, layout)
        sheet.parsed_times[reading] = _without_missing_days(times, sheet.dialect.missing, day_first)
    return sheet.parsed_times[reading]


def with_unix_times(sheet: Sheet, name: str, times: Times, layout: str | None = None) -> Times:
    """A column's `times`, and also those of its unreadable cells that count from 1970 in UTC, as JSON's often do."""
    if not times.unreadable.any():
        return times
    text = sheet.text(name)
    days = unix_days(text)
    if layout == WITH_TIME:
        # Such a cell is a faulty date, as 2025063213 is.
        days[matches(with_plain_digits(text), r"^(19|20)(\d\d){4,6}$")] = np.nan
    return times.completed(days, offset=0)


def date_cells(sheet: Sheet, name: str, cells: pa.Array) -> pa.Array:
    """The trimmed text of some of a column's cells, with whole numbers in plain digits, and null for a missing one."""
    return sheet.text(name, with_plain_digits(sheet.text(name, cells)))


def date_order(sheet: Sheet, name: str, usual: bool | None = None) -> bool | None:
    """Whether the day comes before the month: as the user says, or else as the column shows, or else as `usual`.

    None if the order makes no difference. If it does, and nothing settles it, that is an error.
    """
    column = sheet.column(name)
    if sheet.dialect.day_first is not None or _is_typed_date(column):
        return sheet.dialect.day_first
    if not is_text(column.type):
        return usual
    distinct, _ = sheet.distinct(name)
    if not matches(distinct, _STARTS_WITH_DAY_OR_MONTH).any():
        return usual
    text, codes = _distinct_cells(sheet, name)
    numbers = pc.extract_regex(text, DAY_AND_MONTH)
    first, second = (field.cast(pa.float64()).to_numpy(zero_copy_only=False) for field in numbers.flatten())
    fits_day_first = not (second > 12).any()
    fits_month_first = not (first > 12).any()
    fits_one_order = fits_day_first != fits_month_first

    if usual is not None:
        is_contrary = (second if usual else first)[codes] > 12
        is_filled = flags(text.is_valid())[codes]
        gives_way = fits_one_order and is_contrary[is_filled].mean() >= _OVERRULING_SHARE
        return fits_day_first if gives_way else usual
    if fits_one_order:
        return fits_day_first
    if not fits_day_first:
        # No order fits. The cells that contradict this one will be refused by name.
        return True
    if matches(text, r"^\d\d?\.\d\d?[-/.]").any():
        # The countries that write dots put the day first.
        return True
    is_clear = np.isnan(first) | (first == second)
    sheet.require(name, is_clear[codes], "{} could start with the day or the month. Set `day_first`")
    return None


def _without_missing_days(times: Times, missing: list[str], day_first: bool) -> Times:
    """The times, where a day that is declared as missing, such as 9999-12-31, is so in any spelling and at any hour."""
    if not missing:
        return times
    codes = pa.array([code.strip() for code in missing], pa.large_string())
    missing_times = parse_times(codes, day_first).completed(packed_days(codes, "YYYYMMDD"))
    is_missing = np.isin(np.floor(times.clock), np.floor(missing_times.clock))
    clock = np.where(is_missing, np.nan, times.clock)
    offsets = np.where(is_missing, np.nan, times.offsets)
    return Times(clock, offsets, times.unreadable)


def _distinct_cells(sheet: Sheet, name: str) -> tuple[pa.Array, np.ndarray]:
    """The text of each distinct cell, so that it is read only once; and each row's position among those."""
    distinct, positions = sheet.distinct(name)
    return sheet.text(name, distinct), positions


def _untyped_times(sheet: Sheet, name: str, day_first: bool, layout: str | None) -> Times:
    """The times of a column of text or numbers."""
    if layout in LAYOUTS and sheet.column(name).type == pa.float32():
        is_rounded = flags(pc.greater(sheet.column(name), _EXACT_IN_FLOAT32))
        sheet.require(name, ~is_rounded, "{} is a date that float32 has rounded. Give the column as integers or text")
    text, codes = _distinct_cells(sheet, name)
    times = parse_times(text, day_first)
    if times.unreadable.any():
        times = _with_numbers(times, date_cells(sheet, name, text), _in_order(layout, sheet.dialect.day_first))
    has_short_years = layout is not None and layout.count("Y") == 2
    if has_short_years or matches(text, SHORT_YEAR).any():
        note = f"{name}: years of two digits were read as {FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}."
        if note not in sheet.notes:
            sheet.notes.append(note)
    return times[codes]


def _with_numbers(times: Times, text: pa.Array, layout: str | None) -> Times:
    """The times, with those of the cells that hold a date as a number."""
    is_filled = text.is_valid().to_numpy(zero_copy_only=False)
    if layout:
        is_filled &= ~matches(text, NO_DATE)
    times = Times(times.clock, times.offsets, times.unreadable & is_filled)
    times = times.completed(packed_days(text, layout) if layout in LAYOUTS else serial_days(text))
    if not times.unreadable.any():
        return times

    # Digits that start with the year are dates in any column, unless they are Unix time. A few of those pass for dates.
    days = packed_days(text, WITH_TIME)
    as_unix = unix_days(text)
    may_be_unix = ~np.isnan(as_unix)
    is_unix = may_be_unix & (np.isnan(days) | (as_unix % 1 == 0))
    if is_unix.any():
        days[may_be_unix] = np.nan
    return times.completed(days)


def _in_order(layout: str | None, day_first: bool | None) -> str | None:
    """A layout such as DDMMYYYY, with day and month in any order that the user has set."""
    if layout is None or day_first is None or not layout.startswith(("DDMM", "MMDD")):
        return layout
    return ("DDMM" if day_first else "MMDD") + layout[4:]


def _is_typed_date(column: pa.Array) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def _typed_times(column: pa.Array) -> Times:
    """The times of a column of Arrow's dates or timestamps."""
    days = days_since_1970(column)
    no_cells = np.zeros(len(days), bool)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        clock = days_since_1970(pc.local_timestamp(column))
        return Times(clock, offsets=np.round((clock - days) * 24, 4), unreadable=no_cells)
    return Times(days, offsets=np.full(len(days), np.nan), unreadable=no_cells)
