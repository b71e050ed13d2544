"""The days or groups that each have a capacity of their own."""

import numpy as np

from .categories import read_categories
from .dates import date_order, looks_like_dates, parse_dates, with_unix_times
from .sheet import Sheet
from .times import Times


def queue_keys(
    sheet: Sheet, name: str, day_first: bool | None = None, zones: list[float] | None = None, layout: str | None = None
) -> np.ndarray:
    """The name of each row's queue, which is the same in every batch: its local day, or else its category.

    Rows with a blank share one queue. `day_first`, `zones` and `layout` are training's, if the column held dates there.
    """
    has_dates = layout is not None or looks_like_dates(sheet, name)
    if has_dates or zones is not None:
        times = parse_dates(sheet, name, date_order(sheet, name, day_first), layout)
        times = with_unix_times(sheet, name, times, layout)
        if has_dates or not times.unreadable.any():
            sheet.require(name, ~times.unreadable, "{} is not a date, and the capacity goes by it")
            return _day_keys(times.as_in(zones or []))
    categories = read_categories(sheet, name)
    return np.array(categories.names, object)[categories.codes]


def _day_keys(times: Times) -> np.ndarray:
    days, codes = np.unique(np.floor(times.clock), return_inverse=True)
    keys = ["" if np.isnan(day) else f"day {day:.0f}" for day in days]
    return np.array(keys, object)[codes]
