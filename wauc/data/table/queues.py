"""The days or groups that each have a capacity of their own."""

import numpy as np

from .categories import read_categories
from .dates import date_order, looks_like_dates, parse_dates
from .sheet import Sheet


def queue_keys(sheet: Sheet, name: str, day_first: bool | None = None) -> np.ndarray:
    """A text for each row, the same in every batch. Rows with a blank share one."""
    if looks_like_dates(sheet, name):
        days, unreadable = parse_dates(sheet, name, date_order(sheet, name, day_first))
        sheet.require(name, ~unreadable, "{} is not a date, and the capacity goes by it")
        distinct, codes = np.unique(np.floor(days), return_inverse=True)
        return np.array(["" if np.isnan(it) else f"day {it:.0f}" for it in distinct], object)[codes]
    found = read_categories(sheet, name)
    return np.array(found.names, object)[found.codes]
