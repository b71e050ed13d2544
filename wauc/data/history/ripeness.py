"""Which rows are ripe: old enough that their labels were known when the labels were read.

Training and the commands after deployment go by the same rule.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...common.durations import DAY
from ...errors import InputError
from ...settings.datasets import Dialect
from ..columns import Clock
from ..columns.duration import Duration
from ..table.date_layouts import find_layout
from ..table.dates import looks_like_dates, read_dates
from ..table.numbers import read_numbers
from ..table.sheet import Sheet
from .delay import Delay

READ_LATER = "If the labels were read later, give that date with --as-of"


class Moments(NamedTuple):
    """Some moments, in the two forms that a table's times have."""

    # As the time column holds them: local days, or numbers.
    times: np.ndarray
    # In the clock's ticks.
    ticks: np.ndarray


def ripe_rows(delay: Delay, ticks: np.ndarray, as_of: str | None, dialect: Dialect, notes: list[str]) -> np.ndarray:
    """A mask of the rows whose labels were known when they were read: at `as_of`, or else at the last row's time.

    What a younger row holds does not matter. Its 0 may yet become a 1, and early positives are seldom typical.
    """
    read_at = ticks.max()
    when = "the last row's time"
    if as_of:
        (read_at,) = read_moments(delay.clock, [as_of], "as_of", dialect).ticks
        when = as_of

    is_young = delay.after(ticks) > read_at
    if is_young.all():
        raise InputError(f"every row is younger than the label delay of {delay}, counted from {when}. {READ_LATER}")
    if is_young.any():
        young_count = np.count_nonzero(is_young)
        note = f"The last {young_count:,} rows are only history, as their labels were not yet known at {when}."
        if not as_of:
            note += f" {READ_LATER}."
        notes.append(note)
    return ~is_young


def read_moments(clock: Clock, written: list[str], option: str, dialect: Dialect) -> Moments:
    """The moments that the user gave for an option. A time with no zone is by the rows' own clock."""
    # As a sheet of one column, they are read and refused just as a table's cells are.
    row_numbers = np.arange(1, len(written) + 1)
    sheet = Sheet(pa.table({option: written}), [(Path("the settings"), row_numbers)], dialect)

    if not clock.is_number:
        dates = read_dates(sheet, option, ", such as 2024-12-31", clock.layout).as_in(clock.zones or [])
        return Moments(dates.clock, np.round(DAY * dates.instants))
    if clock.milliseconds and (looks_like_dates(sheet, option) or find_layout(sheet, option) == "YYYYMMDD"):
        ticks = np.round(DAY * read_dates(sheet, option).instants)
        return Moments(ticks / clock.milliseconds, ticks)
    if clock.is_duration:
        _, numbers = Duration.learn(sheet, option, [])
    else:
        numbers = read_numbers(sheet, option)
    return Moments(numbers, numbers * (clock.milliseconds or 1))
