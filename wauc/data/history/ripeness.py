"""Which rows' labels were known when they were read. Training and the commands after deployment go by the same rule."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ...common.durations import DAY
from ...errors import InputError
from ...settings.datasets import Dialect
from ..columns import Clock
from ..columns.duration import Duration
from ..table.dates import looks_like_dates, read_dates
from ..table.numbers import read_numbers
from ..table.sheet import Sheet
from .delay import Delay

READ_LATER = "If the labels were read later, give that date with --as-of"


def ripe_rows(delay: Delay, ticks: np.ndarray, as_of: str | None, dialect: Dialect, notes: list[str]) -> np.ndarray:
    """True for the rows whose labels were known when they were read: at `as_of`, or else at the last row's time.

    What a younger row holds does not matter. Its 0 may yet become a 1, and early positives are seldom typical.
    """
    read_at, when = ticks.max(), "the last row's time"
    if as_of:
        read_at, when = read_moments(delay.clock, [as_of], "as_of", dialect)[1][0], as_of
    young = delay.after(ticks) > read_at
    if young.all():
        raise InputError(f"every row is younger than the label delay of {delay}, counted from {when}. {READ_LATER}")
    if young.any():
        last_rows = f"The last {np.count_nonzero(young):,} rows"
        note = f"{last_rows} are only history, as their labels were not yet known at {when}."
        notes.append(note if as_of else f"{note} {READ_LATER}.")
    return ~young


def read_moments(clock: Clock, written: list[str], option: str, dialect: Dialect) -> tuple[np.ndarray, np.ndarray]:
    """The times and the ticks of moments in the settings. One with no zone is by the rows' own clock."""
    origins = [(Path("the settings"), np.arange(1, len(written) + 1))]
    sheet = Sheet(pa.table({option: written}), origins, dialect)
    if not clock.is_number:
        dates = read_dates(sheet, option, ", such as 2024-12-31").as_in(clock.zones or [])
        return dates.clock, np.round(DAY * dates.instants)
    if clock.milliseconds and looks_like_dates(sheet, option):
        ticks = np.round(DAY * read_dates(sheet, option).instants)
        return ticks / clock.milliseconds, ticks
    numbers = Duration.learn(sheet, option, [])[1] if clock.is_duration else read_numbers(sheet, option)
    return numbers, numbers * (clock.milliseconds or 1)
