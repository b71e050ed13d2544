"""Cuts rows into the periods that figures are shown for."""

import numpy as np
import pandas as pd

_MOST_PERIODS = 24


def period_starts(times: np.ndarray, are_days: bool) -> tuple[list[str], np.ndarray]:
    """Where each period starts, and each row's period, which is -1 for a row with no time.

    Dates are cut into days, weeks, months, quarters or years: the shortest that give few enough periods.
    """
    known, periods = ~np.isnan(times), np.full(len(times), -1)
    if are_days:
        dates = pd.to_datetime(np.floor(times[known]), unit="D")
        unit = next((unit for unit in "DWMQ" if dates.to_period(unit).nunique() <= _MOST_PERIODS), "Y")
        names, periods[known] = np.unique(dates.to_period(unit).start_time.strftime("%Y-%m-%d"), return_inverse=True)
        return names.tolist(), periods
    starts = np.unique(times[known])
    starts = starts[:: max(-(-len(starts) // _MOST_PERIODS), 1)]
    periods[known] = np.searchsorted(starts, times[known], "right") - 1
    return [f"{start:.12g}" for start in starts], periods
