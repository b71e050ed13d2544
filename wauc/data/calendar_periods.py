"""Cuts rows into the periods that figures are shown for."""

import math

import numpy as np
import pandas as pd

# More periods would not fit in a table or a plot.
_MOST_PERIODS = 24


def period_starts(times: np.ndarray, are_days: bool) -> tuple[list[str], np.ndarray]:
    """Where each period starts, as text, and each row's period, which is -1 for a row with no time.

    Dates are cut into days, weeks, months, quarters or years: the shortest that give few enough periods.
    """
    has_time = ~np.isnan(times)
    cut = _cut_dates if are_days else _cut_numbers
    starts, known_periods = cut(times[has_time])
    periods = np.full(len(times), -1)
    periods[has_time] = known_periods
    return starts, periods


def _cut_dates(days: np.ndarray) -> tuple[list[str], np.ndarray]:
    dates = pd.to_datetime(np.floor(days), unit="D")
    for unit in ("D", "W", "M", "Q", "Y"):
        calendar_periods = dates.to_period(unit)
        if calendar_periods.nunique() <= _MOST_PERIODS:
            break
    starts, periods = np.unique(calendar_periods.start_time.strftime("%Y-%m-%d"), return_inverse=True)
    return starts.tolist(), periods


def _cut_numbers(times: np.ndarray) -> tuple[list[str], np.ndarray]:
    distinct_times = np.unique(times)
    times_in_a_period = max(math.ceil(len(distinct_times) / _MOST_PERIODS), 1)
    starts = distinct_times[::times_in_a_period]
    periods = np.searchsorted(starts, times, "right") - 1
    return [f"{start:.12g}" for start in starts], periods
