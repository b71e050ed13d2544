"""Tells whether a column's numbers are dates, and in which layout. Ids, amounts, counters and Unix times are not."""

import re

import numpy as np
import pyarrow as pa

from .date_numbers import NO_DATE, SERIAL, SERIAL_OF_1970, WITH_TIME, packed_days, serial_days
from .dates import date_cells
from .sheet import Sheet, matches

# The names that only a date has.
_DATE_NAME = re.compile(
    r"(^|[\W_])(datum|fecha|dob|dt)([\W_]|$)|(^|[\W_])date[\W_]|(?<!candi)(?<!man)(?<![\W_]to[\W_])date$"
    r"|(birthday|ed[\W_]?(at|on))$"
)
# The names that a date may have, and so may a count or an amount.
_TIME_NAME = re.compile(r"(^|[\W_])(when|ts|ym|yy\w*|(day|week|month|period|time|timestamp)([\W_]?(id|key))?)$")
_ID_NAME = re.compile(r"(^|[\W_])(id|key|no|nr|number|code|zip|pin|phone)$")
_COUNTER_NAME = re.compile(r"(^|[\W_])(step|tick|index|seq|sequence|counter|row|secs?|seconds?|minutes?|hours?|ms)$")

# Each group of layouts that only the cells can tell apart, the likeliest first.
_GROUPS = (
    ("YYYYMMDD",),
    (WITH_TIME,),
    ("YYYYMM",),
    ("DDMMYYYY", "MMDDYYYY"),
    ("YYYYDDD",),
    ("MMYYYY",),
    ("YYMMDD", "DDMMYY", "MMDDYY"),
    ("YYYYWW",),
)
# By layout, how many distinct dates it takes to believe in it: in the time column,
_LEAST_IN_THE_TIME = {layout: 1 for group in _GROUPS for layout in group}
# in a feature that is named like a date,
_LEAST_IF_NAMED = dict.fromkeys(_LEAST_IN_THE_TIME, 13) | dict.fromkeys(("YYYYMMDD", WITH_TIME, "YYYYMM"), 1)
_LEAST_IF_NAMED |= {"DDMMYYYY": 3, "MMDDYYYY": 3}
# and in any other feature. Codes fit the layouts that are missing here too easily.
_LEAST_IF_UNNAMED = {"YYYYMMDD": 1, WITH_TIME: 2, "YYYYMM": 13, "DDMMYYYY": 13, "MMDDYYYY": 13}
# By layout, how many numbers one year or month spans. Within it, dates run on as a counter does.
_RUN_LENGTHS = {"YYYYDDD": 1000, "YYYYWW": 100, "YYMMDD": 100, "MMYYYY": 10_000}
# Any two digits pass for a year, so dates that start alike must lie in at most so many years.
_MOST_YEARS_OF_A_RUN = 10
# A layout fits if this share of the distinct numbers are dates in it, or this share of the cells. The rest are refused.
_SHARE_OF_NUMBERS = 0.9
_SHARE_OF_CELLS = 0.98
# A look at so many cells rules out most columns.
_FIRST_LOOK = 50
# Numbers that would be dates outside these years show no layout.
_YEARS = (1900, 2100)
# The last day that can be written often stands for no end.
_NO_END = r"^(9999(1231|12|365)\d*|31129999|12319999)$"
# If dates would lie in so many years, and in another layout in a third as many, the former's years are really days.
_DAYS_AS_YEARS = 20
# Numbers that never reach this one may count the days from 1960 or 1970, as those of SAS and R do.
_SERIAL_OF_1990 = 32_874
# The serial days of 2000 and of 2040.
_RECENT_SERIALS = (36_526, 51_136)


def is_named_like_a_time(name: str) -> bool:
    """Whether a column's name suggests dates or times."""
    return bool(_DATE_NAME.search(name) or _TIME_NAME.search(name))


def find_layout(sheet: Sheet, name: str, is_time: bool = False) -> str | None:
    """The layout of a column of numbers that are dates: a key of `LAYOUTS`, or SERIAL. None for any other column.

    Less evidence is needed if the column `is_time`. Dates that fit several layouts equally well are an error.
    """
    is_named = is_time or is_named_like_a_time(name)
    if not is_named and _ID_NAME.search(name):
        return None
    if not _may_be_dates(sheet.sample(name, _FIRST_LOOK), is_named):
        return None
    cells = date_cells(sheet, name, sheet.sample(name)).drop_null()
    cells = cells.filter(~matches(cells, f"{NO_DATE}|{_NO_END}"))
    if not len(cells):
        return None
    counted = cells.value_counts()
    numbers, counts = counted.field("values"), counted.field("counts").to_numpy()

    least_in_a_feature = _LEAST_IF_NAMED if is_named else _LEAST_IF_UNNAMED
    layouts = _best_layouts(numbers, counts, _LEAST_IN_THE_TIME if is_time else least_in_a_feature)
    if len(layouts) > 1:
        return _only_layout(sheet, name, layouts)
    if layouts:
        return layouts[0]
    if _DATE_NAME.search(name):
        serials = serial_days(numbers) + SERIAL_OF_1970
        return SERIAL if _fits(~np.isnan(serials), counts) and np.nanmax(serials) > _SERIAL_OF_1990 else None
    if is_time and not (_COUNTER_NAME.search(name) or _ID_NAME.search(name)):
        return SERIAL if are_recent_serials(serial_days(numbers) + SERIAL_OF_1970) else None
    return None


def are_recent_serials(numbers: np.ndarray) -> bool:
    """Whether all numbers are what a spreadsheet makes of dates from 2000 to 2039."""
    first, end = _RECENT_SERIALS
    return bool(len(numbers) and np.all((numbers >= first) & (numbers < end)))


def _may_be_dates(cells: pa.Array, is_named: bool) -> bool:
    """Whether most of a few cells have enough digits, with a year at either end if no name suggests dates."""
    if is_named:
        pattern = r"^(\d{5}|\d\.\d+[eE]\+)"
    else:
        pattern = r"^((19|20)\d{4,}|\d{3,4}(19|20)\d\d|9{4}\d+)([.,]0+)?$|^[12]\.\d+[eE]\+"
    is_like_a_date = matches(cells, pattern)
    # A column may be nearly all zeros, which stand for no date.
    is_zero = matches(cells, r"^0+([.,]0+)?$")
    return bool(len(cells) and 2 * is_like_a_date.sum() >= np.count_nonzero(~is_zero))


def _best_layouts(numbers: pa.Array, counts: np.ndarray, least_dates: dict[str, int]) -> list[str]:
    """The layouts in which most of the distinct numbers are dates, from the first group that has so many."""
    best: list[str] = []
    most_dates = 0
    for group in _GROUPS:
        dates = {layout: _count_of_dates(numbers, counts, layout, least_dates) for layout in group}
        if max(dates.values()) > most_dates:
            most_dates = max(dates.values())
            best = [layout for layout in group if dates[layout] == most_dates]
        if most_dates == len(numbers):
            break
    return best


def _count_of_dates(numbers: pa.Array, counts: np.ndarray, layout: str, least_dates: dict[str, int]) -> int:
    """How many of the distinct numbers are dates in a layout. 0 if that is too little evidence for the layout."""
    if layout not in least_dates:
        return 0
    years = _years(numbers, layout)
    is_date = (years >= _YEARS[0]) & (years <= _YEARS[1])
    date_count = int(is_date.sum())
    if not _fits(is_date, counts) or date_count < least_dates[layout]:
        return 0
    return 0 if _may_be_a_counter(numbers.filter(is_date).cast(pa.int64()).to_numpy(), layout) else date_count


def _may_be_a_counter(dates: np.ndarray, layout: str) -> bool:
    """Whether numbers that are dates in a layout skip none that a counter would have taken."""
    if layout in ("DDMMYY", "MMDDYY"):
        start_alike = np.ptp(dates // 10_000) == 0
        in_many_years = len(np.unique(dates % 100)) > _MOST_YEARS_OF_A_RUN
        return bool(start_alike and (in_many_years or np.ptp(dates // 100) < 2))
    return layout in _RUN_LENGTHS and bool(np.ptp(dates // _RUN_LENGTHS[layout]) == 0)


def _fits(is_date: np.ndarray, counts: np.ndarray) -> bool:
    return bool(is_date.mean() >= _SHARE_OF_NUMBERS or np.average(is_date, weights=counts) >= _SHARE_OF_CELLS)


def _only_layout(sheet: Sheet, name: str, layouts: list[str]) -> str:
    """Of layouts that a sample fits, the one that the whole column and the user's `day_first` leave."""
    numbers = date_cells(sheet, name, sheet.column(name).unique())
    years = {layout: _years(numbers, layout) for layout in layouts}
    date_counts = {layout: np.count_nonzero(~np.isnan(years[layout])) for layout in layouts}
    layouts = [layout for layout in layouts if date_counts[layout] == max(date_counts.values())]

    year_counts = {layout: len(np.unique(years[layout])) for layout in layouts}
    too_many_years = max(_DAYS_AS_YEARS, 3 * min(year_counts.values()))
    layouts = [layout for layout in layouts if year_counts[layout] < too_many_years]

    if sheet.dialect.day_first is not None:
        start = "DD" if sheet.dialect.day_first else "MM"
        layouts = [layout for layout in layouts if layout.startswith(start)] or layouts
    if len(layouts) > 1:
        fix = "Write the year in four digits and first" if "YYMMDD" in layouts else "Set `day_first`"
        is_no_date = np.isnan(packed_days(date_cells(sheet, name, sheet.column(name)), layouts[0]))
        first_date = int(is_no_date.argmin())
        cell = sheet.column(name)[first_date]
        raise sheet.error(name, first_date, f"'{cell}' is a date that could be {' or '.join(layouts)}. {fix}")
    return layouts[0]


def _years(numbers: pa.Array, layout: str) -> np.ndarray:
    """The year of each number in a layout, or NaN where it is no date."""
    days = packed_days(numbers, layout)
    years = np.nan_to_num(days).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
    return np.where(np.isnan(days), np.nan, years)
