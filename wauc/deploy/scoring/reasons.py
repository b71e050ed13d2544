"""Why a row scores as it does: what each of its columns adds, against a typical row."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import logit

from ...data.columns import Column
from ...data.table.sheet import Sheet
from ...data.typed import split_columns

_CELLS_AT_A_TIME = 1 << 22
NOTICEABLE = 1e-4
# In a table that is wider than this, each row's strongest columns are found first, and only those are weighed.
_WIDEST, _SHORTLIST = 400, 100
# Each sifting deals the columns into so many groups, so many times.
_SIFTINGS, _GROUPS, _DEALS = 2, 50, 3

Score = Callable[[np.ndarray], np.ndarray]


def effects(score: Score, rows: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Each value's effect on the logit: the mean of taking it out of its row, and putting it into the typical row.

    That is the Shapley value where columns interact at most in pairs. It sees through any ensemble and derived column.
    In a wide table only each row's strongest columns get one, so that the time grows in line with the columns.
    """
    width = len(split_columns(rows))
    found, size = np.zeros((len(rows), width)), _CELLS_AT_A_TIME // (width * min(width, _DEALS * _GROUPS)) + 1
    for start in range(0, len(rows), size):
        own = rows[start : start + size]
        columns = np.tile(np.arange(width), (len(own), 1))
        for kept in np.geomspace(width, _SHORTLIST, _SIFTINGS + 1)[1:] if width > _WIDEST else ():
            columns = _sifted(score, own, typical, columns, round(kept))
        alone = np.arange(columns.shape[1])[None]
        np.put_along_axis(found[start : start + size], columns, _of_groups(score, own, typical, columns, alone), 1)
    return found


def _sifted(score: Score, rows: np.ndarray, typical: np.ndarray, columns: np.ndarray, kept: int) -> np.ndarray:
    """Each row's `kept` columns that were in the groups with most effect."""
    random = np.random.default_rng(0)
    groups = np.array([deal * _GROUPS + random.permutation(columns.shape[1]) % _GROUPS for deal in range(_DEALS)])
    # The median is not misled if a column is once dealt beside a strong one, or one that cancels it.
    strengths = np.abs(np.median(_of_groups(score, rows, typical, columns, groups)[:, groups], axis=1))
    return np.take_along_axis(columns, np.argsort(-strengths, axis=1, kind="stable")[:, :kept], 1)


def _of_groups(
    score: Score, rows: np.ndarray, typical: np.ndarray, columns: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """The effects of groups of columns, as (rows, groups).

    `columns` lists some columns for each row. Each line of `groups` gives a group for every place in those lists.
    """
    count, usual = groups.max() + 1, typical.repeat(len(rows))
    # The copy of a row in which each listed cell is swapped, as (deals, rows * places), sorted by its column.
    copies_of = (count * np.arange(len(rows))[:, None] + groups[:, None]).reshape(len(groups), -1)
    order = np.argsort(columns, axis=None, kind="stable")
    listed, starts = np.unique(columns.ravel()[order], return_index=True)
    places = np.split(copies_of[:, order], starts[1:], axis=1)

    def logits(some: np.ndarray) -> np.ndarray:
        return logit(score(some).clip(1e-12, 1 - 1e-12))

    def swapped(bases: np.ndarray, donors: np.ndarray) -> np.ndarray:
        copies = bases.repeat(count)
        values, donated = split_columns(copies), split_columns(donors)
        for at, own in zip(listed, places, strict=True):
            values[at][own] = donated[at][own // count]
        return logits(copies).reshape(-1, count)

    plain = logits(np.concatenate([rows, typical]))
    return (plain[:-1, None] - swapped(rows, usual) + swapped(usual, rows) - plain[-1]) / 2


def merged_effects(columns: list[Column], found: np.ndarray, wordings: Mapping[str, str]) -> np.ndarray:
    """The effects, where columns that share one of the `wordings` add up in the first of them."""
    found, firsts = found.copy(), dict[str, int]()
    for at, column in enumerate(columns):
        if column.name in wordings and (first := firsts.setdefault(wordings[column.name], at)) != at:
            found[:, first], found[:, at] = found[:, first] + found[:, at], 0
    return found


def with_first_reasons(listed: dict[str, np.ndarray], firsts: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of reasons, where a row that has a text among `firsts` lists that before its others."""
    before = [firsts, *listed.values()]
    return {name: np.where(firsts != "", before[place], texts) for place, (name, texts) in enumerate(listed.items())}


def reasons(
    sheet: Sheet,
    columns: list[Column],
    typed: np.ndarray,
    found: np.ndarray,
    flagged: np.ndarray,
    count: int,
    subjects: list[str],
    wordings: Mapping[str, str],
) -> dict[str, np.ndarray]:
    """What raised the score most, if a row is flagged or scores above the typical one; else what lowered it.

    `subjects` says of each row what its score is of.
    """
    side = np.where(flagged | (found.sum(axis=1) > 0), 1, -1)[:, None]
    # Those that pull the other way come after, the strongest first.
    ranks = np.where(side * found > NOTICEABLE, np.abs(found), -1 / np.maximum(np.abs(found), 1e-12))
    order = np.argsort(-ranks, axis=1, kind="stable")[:, :count]
    texts = np.full((len(found), count), "", object)
    for at in np.unique(order):
        rows, places = np.nonzero((order == at) & (np.abs(found[:, at : at + 1]) > NOTICEABLE))
        values = split_columns(typed)[at]
        for row, place in zip(rows.tolist(), places, strict=True):
            raises = bool(found[row, at] > 0)
            reason = wordings.get(columns[at].name) or columns[at].reason(sheet, row, values[row], raises)
            texts[row, place] = f"{reason} ({'raises' if raises else 'lowers'} {subjects[row]})"
    return {f"reason_{place + 1}": texts[:, place] for place in range(count)}
