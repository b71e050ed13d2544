"""Tells a row that a log holds twice from two rows that are alike.

Each row gets a mark, and rows of the same entities with the same mark may be one row. How sure that is depends on what
the mark is a hash of.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..table.cell_hashes import cell_hashes, combined
from ..table.sheet import Sheet

# A row's mark is of nothing; of cells that real rows can share; of cells that they do not share; or of its id.
UNMARKED, LIKENESS, CELLS, ID = range(4)
# So many distinct rows on end, each of which comes several times, are an export that was added again.
LEAST_STRETCH = 20


def with_cells(marks: np.ndarray, sheet: Sheet, columns: Iterable[str], rows: np.ndarray) -> np.ndarray:
    """The marks, where those of the mask `rows` also stand for their cells in these columns."""
    if not rows.any():
        return marks
    some, marks = sheet if rows.all() else sheet.filter(rows), marks.copy()
    marks[rows] = combined([marks[rows], *(cell_hashes(some, name) for name in sorted(columns))], len(some))
    return marks


def have_twins(keys: np.ndarray) -> np.ndarray:
    return pd.Series(keys).duplicated(keep=False).to_numpy()


def real_rows(keys: np.ndarray, kinds: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """A number for each row of a log, which its repeats share. `keys` are hashes of the marks and the entities."""
    copies = np.zeros(len(keys), np.int64)
    copies[kinds == UNMARKED] = np.flatnonzero(kinds == UNMARKED)
    if (alike := kinds == LIKENESS).any():
        copies[alike] = _places_among_twins(keys[alike], ticks[alike])
    return pd.factorize(combined([keys, copies], len(keys)))[0]


def _places_among_twins(keys: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """For each row, which of the real rows with its key it is.

    Rows that are alike are all real, except in a stretch of time of which every row comes twice, or thrice.
    """
    groups, firsts, counts = _groups(keys)
    places = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    order = np.argsort(ticks[firsts], kind="stable")
    starts = np.flatnonzero(np.diff(ticks[firsts][order], prepend=-np.inf))
    # By moment: its distinct rows, and how many times over it may have been added.
    sizes, times = np.diff(starts, append=len(order)), np.gcd.reduceat(counts[order], starts)
    stretches = np.cumsum(np.diff(times > 1, prepend=False))
    is_long = np.bincount(stretches, sizes)[stretches] >= LEAST_STRETCH
    real = counts.copy()
    real[order] //= np.where(is_long, times, 1).repeat(sizes)
    return places % real[groups]


def _groups(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's group of equal keys, and each group's first row and size."""
    _, firsts, groups, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return groups, firsts, counts
