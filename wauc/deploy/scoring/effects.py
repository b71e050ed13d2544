"""How much each of a row's columns adds to its score, against a typical row."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from ...data.typed import split_columns

# Bounds the memory that the altered copies of the rows take.
_CELLS_AT_A_TIME = 1 << 22
# In a table with more columns than this, each row's strongest columns are found first, by screening...
_WIDEST = 400
# ...and only so many get an effect.
_SHORTLIST = 100
# Screening narrows the columns down in so many rounds.
_SCREENING_ROUNDS = 2
# In each round the columns are split at random into so many groups...
_GROUPS = 50
# ...so many times.
_PARTITIONS = 3

# Gives the scores of typed rows.
Score = Callable[[np.ndarray], np.ndarray]


def effects(score: Score, rows: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Each value's effect on the logit, as (rows, columns).

    The effect is the mean of two changes: from taking the value out of its row, and from putting it into the typical
    row. That is the Shapley value where columns interact at most in pairs, and it sees through any ensemble and derived
    column. In a wide table only each row's strongest columns get one, so that the time grows in line with the columns.
    """
    width = len(split_columns(rows))
    copies_of_a_row = min(width, _PARTITIONS * _GROUPS)
    rows_at_a_time = _CELLS_AT_A_TIME // (width * copies_of_a_row) + 1
    all_effects = np.zeros((len(rows), width))
    for start in range(0, len(rows), rows_at_a_time):
        chunk = slice(start, start + rows_at_a_time)
        columns = _shortlist(score, rows[chunk], typical, width)
        each_alone = np.arange(columns.shape[1])[None]
        column_effects = _group_effects(score, rows[chunk], typical, columns, each_alone)
        np.put_along_axis(all_effects[chunk], columns, column_effects, axis=1)
    return all_effects


def _shortlist(score: Score, rows: np.ndarray, typical: np.ndarray, width: int) -> np.ndarray:
    """The numbers of the columns that get an effect, for each row: all of them, unless the table is wide."""
    columns = np.tile(np.arange(width), (len(rows), 1))
    if width > _WIDEST:
        for kept in np.geomspace(width, _SHORTLIST, _SCREENING_ROUNDS + 1)[1:]:
            columns = _screened(score, rows, typical, columns, round(kept))
    return columns


def _screened(score: Score, rows: np.ndarray, typical: np.ndarray, columns: np.ndarray, kept: int) -> np.ndarray:
    """Of each row's `columns`, the `kept` ones that were in the groups with most effect."""
    random = np.random.default_rng(0)
    places = columns.shape[1]
    groups = np.array([index * _GROUPS + random.permutation(places) % _GROUPS for index in range(_PARTITIONS)])
    group_effects = _group_effects(score, rows, typical, columns, groups)
    # The median is not misled if a column once shares a group with a strong one, or with one that cancels it.
    strengths = np.abs(np.median(group_effects[:, groups], axis=1))
    strongest = np.argsort(-strengths, axis=1, kind="stable")[:, :kept]
    return np.take_along_axis(columns, strongest, axis=1)


def _group_effects(
    score: Score, rows: np.ndarray, typical: np.ndarray, columns: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """The effects of groups of columns, as (rows, groups).

    `columns` lists some columns for each row, as (rows, places). `groups` gives each of those places a group in each
    partition, as (partitions, places). A row is copied once for each group, and that copy has the group's cells
    swapped.
    """
    group_count = groups.max() + 1
    # The number of the copy in which each listed cell is swapped, as (partitions, rows * places).
    first_copies = group_count * np.arange(len(rows))
    copy_of_cell = (first_copies[:, None] + groups[:, None]).reshape(len(groups), -1)
    # The same numbers, split by the cell's column.
    by_column = np.argsort(columns, axis=None, kind="stable")
    listed_columns, starts = np.unique(columns.ravel()[by_column], return_index=True)
    copies_by_column = np.split(copy_of_cell[:, by_column], starts[1:], axis=1)

    def logits_of(typed: np.ndarray) -> np.ndarray:
        return logit(score(typed).clip(1e-12, 1 - 1e-12))

    def logits_after_swaps(bases: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """The logit of each base with each group's cells taken from its donor, as (rows, groups)."""
        copies = bases.repeat(group_count)
        copied_values = split_columns(copies)
        donated_values = split_columns(donors)
        for column, swapped in zip(listed_columns, copies_by_column, strict=True):
            copied_values[column][swapped] = donated_values[column][swapped // group_count]
        return logits_of(copies).reshape(-1, group_count)

    unaltered = logits_of(np.concatenate([rows, typical]))
    of_rows = unaltered[:-1, None]
    of_typical = unaltered[-1]
    typical_rows = typical.repeat(len(rows))
    taken_out = logits_after_swaps(rows, typical_rows)
    put_in = logits_after_swaps(typical_rows, rows)
    return (of_rows - taken_out + put_in - of_typical) / 2
