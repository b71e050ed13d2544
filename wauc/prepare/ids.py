"""Tells the numbers that name a row, a customer or a moment from those that measure something."""

import re

import numpy as np

from ..data.columns.base import ENTITY_NAME
from ..data.columns.clock import UNIX_SECONDS

_ID_NAME = re.compile(r"(^|[\W_])(id|key|uuid|index|no|nr|number)$|^unnamed|^column 1$")
_TIME_NAME = re.compile(
    r"(^|[\W_])(date|day|week|month|quarter|year|period|step|time|timestamp|ts|dt)([\W_]?(no|num|number|id|index))?$"
)
# With fewer distinct values than this, numbers are no ids.
_LEAST_VALUES = 20
# A number that counts the rows off is distinct in this share of them, which allows for a few rows that come twice.
_DISTINCT_SHARE = 0.95
# The first so many rows are enough to rule out most columns.
_FIRST_ROWS = 1000
# Ids that were handed out repeat at most once for so many pairs of neighbouring values.
_NEIGHBOURS_A_REPEAT = 20
# Evenly spread values lie within this share of their range from where equal steps would put them.
_EVEN_SPREAD = 0.05
# A long code has at least so many digits.
_CODE_DIGITS = 8
# The numbers of digits of a moment such as 202505, 20250531, or that with the hour, the minute and the second.
_MOMENT_DIGITS = (6, 8, 10, 12, 14)
# Such a moment starts with its year and its month.
_YEAR_AND_MONTH_DIGITS = 6


def is_named_like_an_id(name: str) -> bool:
    """Whether a column's name is one that the rows' own ids usually have."""
    return bool(_ID_NAME.search(name))


def counts_rows_off(name: str, values: np.ndarray) -> bool:
    """Whether a column of numbers only numbers the rows."""
    # This first look spares the sorting of nearly every long column.
    first = values[:_FIRST_ROWS]
    if len(np.unique(first)) < len(first) / 2 or not _are_whole(np.nan_to_num(first)):
        return False

    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    least_distinct = max(_DISTINCT_SHARE * len(present), len(values) / 2, _LEAST_VALUES)
    if len(distinct) < least_distinct or not _are_whole(distinct):
        return False
    if is_named_like_an_id(name) or _were_handed_out(distinct, repeats=len(present) - len(distinct)):
        return True
    return _are_in_order(present) and _are_evenly_spread(distinct) and not looks_like_a_time(name, values)


def are_codes(name: str, values: np.ndarray) -> bool:
    """Whether numbers are long codes, as those of accounts, passports and telephones are."""
    present = values[~np.isnan(values)]
    if len(present) == 0 or present.min() < 10 ** (_CODE_DIGITS - 1) or not _are_whole(present):
        return False
    have_one_length = _digit_count(present.min()) == _digit_count(present.max())
    if not (have_one_length or ENTITY_NAME.search(name)):
        return False
    # Large sums of money are mostly round.
    are_mostly_round = np.mean(present % 10 == 0) > 0.5
    return not are_mostly_round and not _spell_moments(present) and len(np.unique(present)) >= _LEAST_VALUES


def looks_like_a_time(name: str, values: np.ndarray) -> bool:
    """Whether two of three things say that a number is a time: its name, its values, and the order of the rows."""
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return False
    signs = [bool(_TIME_NAME.search(name)), _spell_moments(present), _are_in_order(present)]
    return signs.count(True) >= 2


def _were_handed_out(distinct: np.ndarray, repeats: int) -> bool:
    """Whether many values are next to another, and yet hardly any comes twice.

    Of measured values, about one repeats for every two that are a smallest step apart.
    """
    gaps = np.diff(distinct)
    neighbours = int(np.count_nonzero(gaps == gaps.min()))
    return neighbours >= _LEAST_VALUES - 1 and repeats <= neighbours / _NEIGHBOURS_A_REPEAT


def _are_evenly_spread(distinct: np.ndarray) -> bool:
    places = (distinct - distinct[0]) / np.ptp(distinct)
    even_places = np.linspace(0, 1, len(distinct))
    return bool(np.abs(places - even_places).max() < _EVEN_SPREAD)


def _spell_moments(values: np.ndarray) -> bool:
    """Whether numbers are Unix times in seconds or milliseconds, or dates and times such as 20250531."""
    lowest = values.min()
    highest = values.max()
    earliest, latest = UNIX_SECONDS
    for ticks_a_second in (1, 1000):
        if earliest * ticks_a_second < lowest and highest < latest * ticks_a_second:
            return True

    digits = _digit_count(highest)
    if lowest < 1 or digits not in _MOMENT_DIGITS:
        return False
    years_and_months = values // 10 ** (digits - _YEAR_AND_MONTH_DIGITS)
    years, months = np.divmod(years_and_months, 100)
    return bool(((years >= 1900) & (years <= 2100) & (months >= 1) & (months <= 12)).all())


def _are_in_order(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def _digit_count(number: float) -> int:
    return len(f"{number:.0f}")
