"""Splits the rows of a table that is not in time, at random."""

import numpy as np

from ..common.messages import counted
from ..data.columns import Category, Date, Typed
from ..data.counts import is_table_of_counts
from ..data.splitting.assignment import assign, read_weights
from ..data.splitting.folds import TEST_SPLIT, TRAIN_SPLIT, dense_ranks, inseparable
from ..data.splitting.splits import apart_from_test_rows
from ..settings.datasets import TableSettings
from .copies import ColumnKeys, number_copies
from .count_split import split_counts
from .rows import Rows, Split


def split_at_random(rows: Rows, settings: TableSettings, fold_count: int) -> tuple[Rows, Split]:
    """The rows that are used, and their split. Copies of a row stay together, and so do groups.

    There are fewer rows than were given if some are copies of a test file's, and more for a table of counts.
    """
    counts = _counts(rows, settings)
    if counts is not None:
        return split_counts(rows, counts, settings, fold_count)

    copies = _copies(rows)
    groups = rows.keep_groups(settings.group)
    is_kept = _apart_from_test_file(rows, copies, groups)
    if not is_kept.all():
        rows = rows.take(np.flatnonzero(is_kept))
        copies = dense_ranks(copies[is_kept])
        groups = rows.keep_groups(settings.group)
    distinct_count = int(copies.max()) + 1
    copy_count = len(rows) - distinct_count
    if copy_count:
        rows.sheet.notes.append(f"Copies of a row stay in its fold: {counted(copy_count, 'row')}.")

    needs_units = fold_count > 1 or groups is not None or copy_count > 0
    units = inseparable(copies, groups) if needs_units else None
    given_splits = rows.splits_by_file
    if rows.champion and given_splits is None:
        is_test = rows.champion.test_rows(units, rows.strata, settings.split[TEST_SPLIT], settings.seed)
        given_splits = np.where(is_test, TEST_SPLIT, TRAIN_SPLIT)
        rows.sheet.notes.append("The test rows are drawn from those that the champion has not learnt from.")
    parts = assign(settings, fold_count, rows.labels, units, given_splits, rows.strata)
    if units is None:
        return rows, Split(parts, units=np.arange(len(rows)))
    return rows, Split(parts, units, groups=units)


def _counts(rows: Rows, settings: TableSettings) -> np.ndarray | None:
    """The user's weights, if they make the rows a table of counts whose rows need not stay whole."""
    if not settings.weight or settings.group or rows.champion or rows.label_weights:
        return None
    weights = read_weights(rows.sheet, settings.weight)
    in_table = ~rows.from_test_file
    if is_table_of_counts(rows.identical()[in_table], rows.labels[in_table], weights[in_table]):
        return weights
    return None


def _copies(rows: Rows) -> np.ndarray:
    """A number for each row that only its copies share."""
    copies = _copies_by(rows.typed, rows)
    undated = [(column, values) for column, values in rows.typed if not isinstance(column, Date)]
    if 0 < len(undated) < len(rows.typed):
        # A copy may bear the time at which it was loaded.
        copies_but_for_dates = _copies_by(undated, rows)
        if copies_but_for_dates.max() < copies.max():
            return inseparable(copies_but_for_dates, copies)
    return copies


def _copies_by(typed: list[Typed], rows: Rows) -> np.ndarray:
    """A number for each row that only its copies share, as far as these columns show."""
    if not typed:
        return np.arange(len(rows))
    keys = [ColumnKeys(column.keys(values), isinstance(column, Category)) for column, values in typed]
    return inseparable(number_copies(keys, rows.labels, rows.has_label))


def _apart_from_test_file(rows: Rows, copies: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A mask of the rows to use. A test file's rows all stay, so their copies and their groups leave the table."""
    notes = rows.sheet.notes
    is_kept = apart_from_test_rows(copies, rows.from_test_file, rows.labels, "copies of test rows", notes)
    if groups is not None:
        is_kept &= apart_from_test_rows(groups, rows.from_test_file, rows.labels, "in the groups of test rows", notes)
    return is_kept
