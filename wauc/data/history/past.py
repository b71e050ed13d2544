"""What a log held of an entity before any moment."""

import numpy as np
import pandas as pd

from .log import NOBODY, Log


class Past:
    """A log as some rows look back on it, each at the rows of its own card, customer or other entity.

    The log is sorted by entity and time. So the rows of a window lie between two places, and a sum over them is the
    difference of two running sums.

    Attributes:
        rows: The numbers of the rows that can look back, as they have a time and name the entity. They are in an
            order that makes searching the log quick, and every array "for each row" is in that order.
        ticks: The times of those rows.
        log: The sorted part of the log that any of those rows can see.
    """

    def __init__(self, log: Log, entity: int, rows: Log) -> None:
        """`entity` is the number of a column of the codes, which `log` and `rows` must share."""
        row_codes = rows.codes[:, entity]
        can_look_back = (row_codes != NOBODY) & ~np.isnan(rows.ticks)
        self.rows = _by_entity_and_time(rows, entity, can_look_back)
        self.ticks = rows.ticks[self.rows]
        self._codes = row_codes[self.rows].astype(np.int64)

        is_relevant = np.isin(log.codes[:, entity], self._codes)
        self.log = log[_by_entity_and_time(log, entity, is_relevant)]
        self._log_codes = self.log.codes[:, entity].astype(np.int64)
        self._moments, moment_ranks = np.unique(self.log.ticks, return_inverse=True)
        self._log_keys = self._sort_keys(self._log_codes, moment_ranks)
        # For each row, the place in the log at which its entity's rows start.
        self._entity_starts = np.searchsorted(self._log_codes, self._codes)

    def place(self, moments: np.ndarray, including: bool = False) -> np.ndarray:
        """For each row, the place in the log that parts its entity's rows at that row's entry of `moments`.

        Rows of just that moment come after the place, unless it is `including` them.
        """
        moment_ranks = np.searchsorted(self._moments, moments, "right" if including else "left")
        return np.searchsorted(self._log_keys, self._sort_keys(self._codes, moment_ranks))

    def running_sums(self, values: np.ndarray) -> np.ndarray:
        """The running sums of one value for each row of the log, as `between` takes them. NaN counts as 0.

        Each entity's sum starts anew, so that no other entity's rows can change its last digit.
        """
        sums = pd.Series(np.nan_to_num(values), dtype=float).groupby(self._log_codes).cumsum()
        return np.append(0, sums)

    def between(self, running_sums: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """For each row, the sum of some values of the log between two places."""
        until_start = np.where(start > self._entity_starts, running_sums[start], 0)
        until_end = np.where(end > self._entity_starts, running_sums[end], 0)
        return until_end - until_start

    def since_last(self, counted: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """For each row, the time since the last row of the mask `counted` between two places, or NaN if none."""
        counted_places = np.where(counted, np.arange(len(counted)), -1)
        # For each place, the last counted row before it, or -1.
        last_counted_before = np.append(-1, np.maximum.accumulate(counted_places))
        last = last_counted_before[end]
        last_ticks = np.append(self.log.ticks, np.nan)[last]
        return np.where(last >= start, self.ticks - last_ticks, np.nan)

    def _sort_keys(self, codes: np.ndarray, moment_ranks: np.ndarray) -> np.ndarray:
        """One whole number for each pair of an entity and a moment, which sorts as the log does."""
        return codes * (len(self._moments) + 1) + moment_ranks


def _by_entity_and_time(log: Log, entity: int, among: np.ndarray) -> np.ndarray:
    """The numbers of a mask's rows, sorted by the entity's code and then by time."""
    rows = np.flatnonzero(among)
    return rows[np.lexsort((log.ticks[rows], log.codes[rows, entity]))]
