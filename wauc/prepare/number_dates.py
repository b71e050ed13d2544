"""Finds the features of numbers that only a table's other dates show to be dates."""

import numpy as np
import pandas as pd

from ..common.durations import DAY
from ..data.columns import Clock, Column, Date, Number
from ..data.columns.base import without_blanks
from ..data.columns.clock import unix_unit
from ..data.table.date_layouts import are_recent_serials, is_named_like_a_time
from ..data.table.date_numbers import SERIAL, SERIAL_OF_1970
from .rows import TrainingTable

# Numbers are dates if their ranks correlate by this much with those of a known date,
_FOLLOWS = 0.5
# and they usually lie within so many days of it.
_NEARBY_DAYS = 730
# To save time, only so many rows are compared.
_ROWS_SEEN = 20_000


def read_serial_dates(table: TrainingTable) -> None:
    """Makes dates of the numbers that follow a known date as a spreadsheet's days. Notes others that may be such."""
    typed = table.rows.typed
    for place, (column, numbers) in enumerate(typed):
        if not _may_be_a_date(table, column):
            continue
        present = without_blanks(numbers)
        if not are_recent_serials(present):
            continue
        if _follows_a_date(table, numbers - SERIAL_OF_1970):
            typed[place] = Date.of_dates(table.sheet, column.name, SERIAL)
        else:
            day = np.datetime64(int(present[0]) - SERIAL_OF_1970, "D")
            table.sheet.notes.append(
                f"{column.name}: read as numbers. If {present[0]:.10g} is a spreadsheet's date, {day}, "
                "add the word `date` to the column's name."
            )


def unix_clock(table: TrainingTable, column: Column, numbers: np.ndarray) -> Clock | None:
    """The clock that reads a feature as Unix time, if its size and either its name or a known date show it to be."""
    if not _may_be_a_date(table, column):
        return None
    present = without_blanks(numbers)
    unit = unix_unit(present) if len(present) else None
    if unit and (is_named_like_a_time(column.name) or _follows_a_date(table, numbers * unit / DAY)):
        return Clock(column.name, is_number=True, milliseconds=unit)
    return None


def _may_be_a_date(table: TrainingTable, column: Column) -> bool:
    """Whether a column holds numbers that the settings do not show to measure something."""
    measures = {*table.names.in_costs, *map(table.sheet.find, table.settings.amounts)}
    return type(column) is Number and not column.direction and column.name not in measures


def _follows_a_date(table: TrainingTable, days: np.ndarray) -> bool:
    """Whether these days since 1970 rise with the time or with a feature of dates, and keep near it."""
    known = [values for column, values in table.rows.typed if type(column) is Date]
    if table.timeline and table.timeline.clock.has_unit:
        known.append(table.timeline.ticks / DAY)
    step = len(days) // _ROWS_SEEN + 1
    for dates in known:
        both = pd.DataFrame({"days": days[::step], "dates": dates[::step]}).dropna()
        if both.nunique().min() < 2:
            continue
        is_near = (both["days"] - both["dates"]).abs().median() <= _NEARBY_DAYS
        if is_near and both["days"].corr(both["dates"], "spearman") > _FOLLOWS:
            return True
    return False
