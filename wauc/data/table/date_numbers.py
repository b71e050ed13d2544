"""Reads dates that are written as numbers: packed as in 20250531, as a spreadsheet's serial days, or as Unix time.

Each reader takes trimmed cells, and gives days since 1970, with NaN for a cell that it cannot read.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .date_text import FIRST_SHORT_YEAR
from .sheet import only_matching
from .times import SECONDS_A_DAY, days_since_1970


class Layout(NamedTuple):
    """A way of packing a date into digits."""

    # As `strptime` takes it.
    format: str
    # The numbers of digits that a cell may have. A number has lost its leading zeros.
    lengths: tuple[int, ...]
    # The unit of a length of time that the user gives as a bare number. Empty if that would be unclear.
    unit: str = "d"


# The layout of a day with its hour, and perhaps with the minute, the second and the millisecond.
WITH_TIME = "YYYYMMDDhhmmss"
# By the name that a model stores.
LAYOUTS = {
    "YYYYMMDD": Layout("%Y%m%d", (8,)),
    WITH_TIME: Layout("%Y%m%d%H%M%S.%f", (8, 10, 12, 14, 17), unit=""),
    "YYYYMM": Layout("%Y%m", (6,), unit="mo"),
    "DDMMYYYY": Layout("%d%m%Y", (7, 8)),
    "MMDDYYYY": Layout("%m%d%Y", (7, 8)),
    "YYYYDDD": Layout("%Y%j", (7,)),
    "MMYYYY": Layout("%m%Y", (5, 6), unit="mo"),
    "YYMMDD": Layout("%y%m%d", (3, 4, 5, 6)),
    "DDMMYY": Layout("%d%m%y", (5, 6)),
    "MMDDYY": Layout("%m%d%y", (5, 6)),
    "YYYYWW": Layout("%G%V %u", (6,), unit="w"),
}
# Stands in place of a layout, for the days that a spreadsheet counts from the end of 1899.
SERIAL = "spreadsheet days"
SERIAL_OF_1970 = 25_569
# What databases that allow no blank hold for no date.
NO_DATE = r"^(0+|9{6,})$"

# Digits that would give an earlier year than this are in some other layout.
_FIRST_YEAR = 1800
_SERIAL = r"^[1-6]\d{4}([.,]\d+)?$"
# A count since 1970 in seconds or in a smaller unit, in digits or as a float is printed.
_UNIX_TIME = r"^-?(\d{9,19}(\.\d+)?|\d(\.\d+)?e\+(09|1[0-8]))$"
# Such a count is in the first unit whose bound it stays under, and else in nanoseconds. The seconds reach to 2100.
_MOST_SECONDS = 4.1e9
_MOST_MILLISECONDS = 1e15
_MOST_MICROSECONDS = 1e17


def with_plain_digits(text: pa.Array) -> pa.Array:
    """The cells, where a whole number that was held as a float, such as 20250531.0 or 2.0250531e+07, is just digits."""
    floats = only_matching(text, r"^\d(\.\d+)?[eE]\+(0?\d|1[0-4])$").cast(pa.float64())
    whole = pc.if_else(pc.equal(floats, pc.floor(floats)), floats, None).cast(pa.int64())
    without_zeros = pc.replace_substring_regex(text, r"^(-?\d+)[.,]0+$", r"\1")
    return pc.coalesce(whole.cast(text.type), without_zeros)


def packed_days(text: pa.Array, layout: str) -> np.ndarray:
    """The days of cells whose digits are in one of the `LAYOUTS`."""
    date_format, lengths, _ = LAYOUTS[layout]
    digits = only_matching(text, "|".join(rf"^\d{{{length}}}$" for length in lengths))
    if layout == WITH_TIME:
        # The dot makes each field take two digits. Otherwise the fraction would take those that the others leave.
        digits = pc.utf8_replace_slice(pc.utf8_rpad(digits, max(lengths), "0"), 14, 14, ".")
    elif layout == "YYYYWW":
        # A week is its Monday.
        digits = pc.utf8_replace_slice(digits, 6, 6, " 1")
    else:
        digits = pc.utf8_lpad(digits, max(lengths), "0")
    moments = pd.to_datetime(digits.to_numpy(zero_copy_only=False), format=date_format, errors="coerce", cache=False)
    if "%y" in date_format:
        moments = moments.where(moments.year < FIRST_SHORT_YEAR + 100, moments - pd.DateOffset(years=100))
    return np.where(moments.year >= _FIRST_YEAR, days_since_1970(pa.array(moments)), np.nan)


def serial_days(text: pa.Array) -> np.ndarray:
    """The days of dates that have lost their format in a spreadsheet, from 1927 to 2091."""
    return _floats(pc.replace_substring(only_matching(text, _SERIAL), ",", ".")) - SERIAL_OF_1970


def unix_days(text: pa.Array) -> np.ndarray:
    """The days of counts since 1970 in UTC, each in the unit that its size shows."""
    counts = _floats(only_matching(text, _UNIX_TIME))
    sizes = np.abs(counts)
    # In milliseconds, so small a count would be in the first weeks of 1970. That is likely only for a whole day.
    is_whole_day_in_milliseconds = counts % (1000 * SECONDS_A_DAY) == 0
    is_seconds = (sizes < _MOST_SECONDS) & ~is_whole_day_in_milliseconds
    in_a_second = np.select([is_seconds, sizes < _MOST_MILLISECONDS, sizes < _MOST_MICROSECONDS], [1, 1e3, 1e6], 1e9)
    return counts / in_a_second / SECONDS_A_DAY


def _floats(text: pa.Array) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
