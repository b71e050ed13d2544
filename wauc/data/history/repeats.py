"""Tells a row that a log holds twice from two rows that are alike.

Each row gets a *mark*, which is a hash, and rows of the same entities with the same mark may be one row. How sure
that is depends on the *kind* of the mark, which says what it is a hash of.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..table.cell_hashes import cell_hashes, combined
from ..table.sheet import Sheet

# The kinds of mark. An unmarked row repeats no other.
UNMARKED = 0
# A hash of cells that two real rows can share.
LIKENESS = 1
# A hash of cells that two real rows do not share.
CELLS = 2
# A hash of the row's id.
ID = 3

# So many distinct rows on end, each of which comes several times, are an export that was added again.
LEAST_STRETCH = 20


def with_cells(marks: np.ndarray, sheet: Sheet, columns: Iterable[str], rows: np.ndarray) -> np.ndarray:
    """The marks, with the cells of these columns hashed into the marks of the mask `rows`."""
    if not rows.any():
        return marks
    chosen = sheet if rows.all() else sheet.filter(rows)
    hashes = [cell_hashes(chosen, name) for name in sorted(columns)]
    marks = marks.copy()
    marks[rows] = combined([marks[rows], *hashes], len(chosen))
    return marks


def is_duplicated(keys: np.ndarray) -> np.ndarray:
    """A mask of the rows whose key another row has too."""
    return pd.Series(keys).duplicated(keep=False).to_numpy()


def real_rows(keys: np.ndarray, kinds: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """A number for each row of a log, which its repeats share. `keys` are hashes of the marks and the entities."""
    # Rows with one key are one real row, unless these numbers tell them apart.
    tie_breaks = np.zeros(len(keys), np.int64)
    is_unmarked = kinds == UNMARKED
    tie_breaks[is_unmarked] = np.flatnonzero(is_unmarked)
    is_only_alike = kinds == LIKENESS
    if is_only_alike.any():
        tie_breaks[is_only_alike] = _number_alike_rows(keys[is_only_alike], ticks[is_only_alike])
    numbers, _ = pd.factorize(combined([keys, tie_breaks], len(keys)))
    return numbers


def _number_alike_rows(keys: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """For each row, which of the real rows with its key it is.

    Rows that are alike are all real, except in a stretch of time of which every row comes twice, or thrice.
    """
    _, firsts, groups, group_sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    group_ticks = ticks[firsts]
    in_time_order = np.argsort(group_ticks, kind="stable")
    real_sizes = group_sizes.copy()
    real_sizes[in_time_order] //= _times_added(group_ticks[in_time_order], group_sizes[in_time_order])
    places_in_group = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    return places_in_group % real_sizes[groups]


def _times_added(ticks: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For distinct rows in time order, each of which comes `counts` times: how often its export was added."""
    moment_starts = np.flatnonzero(np.diff(ticks, prepend=-np.inf))
    # By moment: its distinct rows, and how many times over it may have been added.
    moment_sizes = np.diff(moment_starts, append=len(ticks))
    multiples = np.gcd.reduceat(counts, moment_starts)
    # A stretch is a run of moments that all may have been added again, or of which none was.
    stretches = np.cumsum(np.diff(multiples > 1, prepend=False))
    is_in_long_stretch = np.bincount(stretches, moment_sizes)[stretches] >= LEAST_STRETCH
    return np.where(is_in_long_stretch, multiples, 1).repeat(moment_sizes)
