"""Tells the numbers that name a row, a customer or a moment from those that measure something."""

import re

import numpy as np

from ..data.columns.base import ENTITY_NAME
from ..data.columns.clock import UNIX_SECONDS

_ID_NAME = re.compile(r"(^|[\W_])(id|key|uuid|index|no|nr|number)$|^unnamed|^column 1$")
_TIME_NAME = re.compile(
    r"(^|[\W_])(date|day|week|month|quarter|year|period|step|time|timestamp|ts|dt)([\W_]?(no|num|number|id|index))?$"
)
_LEAST_VALUES, _DISTINCT_SHARE = 20, 0.95
_CODE_DIGITS, _FIRST_ROWS = 8, 1000


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def counts_rows_off(name: str, values: np.ndarray) -> bool:
    """Whether a column of numbers only numbers the rows."""
    first = values[:_FIRST_ROWS]
    if len(np.unique(first)) < len(first) / 2 or not _are_whole(np.nan_to_num(first)):
        # This spares the sorting of nearly every long column.
        return False
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if len(distinct) < max(_DISTINCT_SHARE * len(present), len(values) / 2, _LEAST_VALUES) or not _are_whole(distinct):
        return False
    if is_named_like_an_id(name) or _are_dealt_out(distinct, repeats=len(present) - len(distinct)):
        return True
    return _are_in_order(present) and _are_evenly_spread(distinct) and not looks_like_a_time(name, values)


def are_codes(name: str, values: np.ndarray) -> bool:
    """Whether numbers are long codes, as those of accounts, passports and telephones are."""
    present = values[~np.isnan(values)]
    if len(present) == 0 or present.min() < 10 ** (_CODE_DIGITS - 1) or not _are_whole(present):
        return False
    have_one_length = _digits(present.min()) == _digits(present.max())
    # Large sums of money are mostly round.
    if not (have_one_length or ENTITY_NAME.search(name)) or np.mean(present % 10 == 0) > 0.5:
        return False
    return not _spell_moments(present) and len(np.unique(present)) >= _LEAST_VALUES


def looks_like_a_time(name: str, values: np.ndarray) -> bool:
    """Whether two of three things say that a number is a time: its name, its values, and the order of the rows."""
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return False
    return sum([bool(_TIME_NAME.search(name)), _spell_moments(present), _are_in_order(present)]) >= 2


def _are_dealt_out(distinct: np.ndarray, repeats: int) -> bool:
    """Whether many values are next to another, and yet hardly any comes twice.

    Of measured values, about one repeats for every two that are a smallest step apart.
    """
    gaps = np.diff(distinct)
    neighbours = int(np.count_nonzero(gaps == gaps.min()))
    return neighbours >= _LEAST_VALUES - 1 and repeats <= neighbours / 20


def _are_evenly_spread(distinct: np.ndarray) -> bool:
    places = (distinct - distinct[0]) / np.ptp(distinct)
    return bool(np.abs(places - np.linspace(0, 1, len(distinct))).max() < 0.05)


def _spell_moments(values: np.ndarray) -> bool:
    """Whether they are Unix times in seconds or milliseconds, or dates and times such as 20250531."""
    low, high = values.min(), values.max()
    if any(UNIX_SECONDS[0] * unit < low and high < UNIX_SECONDS[1] * unit for unit in (1, 1000)):
        return True
    if low < 1 or _digits(high) not in (6, 8, 10, 12, 14):
        return False
    years, months = np.divmod(values // 10 ** (_digits(high) - 6), 100)
    return bool(((years >= 1900) & (years <= 2100) & (months >= 1) & (months <= 12)).all())


def _are_in_order(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def _digits(number: float) -> int:
    return len(f"{number:.0f}")
