"""The days or groups that each have a capacity of their own."""

import numpy as np

from .categories import read_categories
from .dates import date_order, looks_like_dates, parse_dates, with_epochs
from .sheet import Sheet


def queue_keys(sheet: Sheet, name: str, day_first: bool | None = None, zones: list[float] | None = None) -> np.ndarray:
    """A text for each row, the same in every batch. Rows with a blank share one, and days are local."""
    times = None
    if zones is not None or looks_like_dates(sheet, name):
        times = with_epochs(sheet, name, parse_dates(sheet, name, date_order(sheet, name, day_first)))
    if times and (looks_like_dates(sheet, name) or not times.unreadable.any()):
        sheet.require(name, ~times.unreadable, "{} is not a date, and the capacity goes by it")
        distinct, codes = np.unique(np.floor(times.as_in(zones or []).clock), return_inverse=True)
        return np.array(["" if np.isnan(it) else f"day {it:.0f}" for it in distinct], object)[codes]
    found = read_categories(sheet, name)
    return np.array(found.names, object)[found.codes]
