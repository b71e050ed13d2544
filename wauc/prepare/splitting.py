"""Splits the rows of a table that is not in time, at random."""

from dataclasses import dataclass

import numpy as np

from ..common.messages import counted
from ..data.columns import Category, Date, Typed
from ..data.counts import is_table_of_counts
from ..data.splitting.assignment import assign, read_weights
from ..data.splitting.folds import TEST, TRAINING_ONLY, inseparable, renumbered
from ..data.splitting.splits import apart_from_test_rows
from ..settings.datasets import TableSettings
from .copies import Keys, number_copies
from .counts import share_counts
from .rows import Rows


@dataclass(frozen=True)
class Split:
    """The rows that are used, which may be fewer or more than were given, and where each goes."""

    rows: Rows
    # Each row's fold, TRAINING_ONLY or TEST.
    parts: np.ndarray
    # A number for each row, shared by those that had to stay together. None if none had to.
    units: np.ndarray | None


def split_at_random(rows: Rows, settings: TableSettings, folds: int) -> Split:
    """Copies of a row stay together, and so do groups."""
    if settings.weight and not (settings.group or rows.champion or rows.label_weights):
        counts, given = read_weights(rows.sheet, settings.weight), ~rows.from_test_file
        if is_table_of_counts(rows.identical()[given], rows.labels[given], counts[given]):
            return _split_counts(rows, counts, settings, folds)
    copies = _copies(rows)
    groups = rows.groups(settings.group)
    kept = _apart_from_test_file(rows, copies, groups)
    if not kept.all():
        rows, copies = rows.take(np.flatnonzero(kept)), np.unique(copies[kept], return_inverse=True)[1]
        groups = rows.groups(settings.group)
    if repeats := len(rows) - int(copies.max()) - 1:
        rows.sheet.notes.append(f"Copies of a row stay in its fold: {counted(repeats, 'row')}.")
    units = None if folds == 1 and groups is None and not repeats else inseparable(copies, groups)
    stages = rows.stages
    if rows.champion and stages is None:
        stages = 2 * rows.champion.test_rows(units, rows.strata, settings.split[2], settings.seed)
        rows.sheet.notes.append("The test rows are drawn from those that the champion has not learnt from.")
    return Split(rows, assign(settings, folds, rows.labels, units, stages, rows.strata), units)


def _copies(rows: Rows) -> np.ndarray:
    """A number for each row that only its copies share."""
    copies = _copies_by(rows.typed, rows)
    undated = [(column, values) for column, values in rows.typed if not isinstance(column, Date)]
    if 0 < len(undated) < len(rows.typed):
        # A copy may bear the time at which it was loaded.
        loaded_again = _copies_by(undated, rows)
        if loaded_again.max() < copies.max():
            return inseparable(loaded_again, copies)
    return copies


def _copies_by(typed: list[Typed], rows: Rows) -> np.ndarray:
    keys = [Keys(column.keys(values), isinstance(column, Category)) for column, values in typed]
    return inseparable(number_copies(keys, rows.labels, rows.has_label)) if keys else np.arange(len(rows))


def _apart_from_test_file(rows: Rows, copies: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A mask of the rows to use. A test file's rows stay where they are, so their copies and groups leave the other."""
    kept = np.ones(len(rows), bool)
    for numbers, relation in ((copies, "copies of test rows"), (groups, "in the groups of test rows")):
        if numbers is not None:
            kept &= apart_from_test_rows(numbers, rows.from_test_file, rows.labels, relation, rows.sheet.notes)
    return kept


def _split_counts(rows: Rows, counts: np.ndarray, settings: TableSettings, folds: int) -> Split:
    """Splits the rows that a table of counts stands for, so that each part gets a piece of every count."""
    training, validation, test = settings.split
    shares = dict.fromkeys(range(folds), (training + validation) / folds)
    if folds == 1:
        shares = {TRAINING_ONLY: training, 0: validation}
    if rows.stages is None:
        shares[TEST] = test
    pieces = share_counts(counts, shares, rows.from_test_file, settings.seed)
    rows = rows.take(pieces.rows)
    assert rows.weights is not None
    rows.weights *= pieces.shares
    rows.sheet.notes.append("The rows are counts, so each count is shared at random among the folds and the test.")
    return Split(rows, renumbered(pieces.parts), None)
