"""Puts the effects of a row's columns into words, as the columns `reason_1`, `reason_2` and so on."""

from collections.abc import Mapping

import numpy as np

from ...data.columns import Column
from ...data.table.sheet import Sheet
from ...data.typed import split_columns

# How the names of the columns of reasons start.
REASON = "reason_"
# A smaller effect on the logit is no reason.
NOTICEABLE = 1e-4


def merged_effects(columns: list[Column], effects: np.ndarray, wordings: Mapping[str, str]) -> np.ndarray:
    """The effects, where those of columns that share one of the user's `wordings` add up in the first such column."""
    merged = effects.copy()
    first_with_wording: dict[str, int] = {}
    for number, column in enumerate(columns):
        if column.name not in wordings:
            continue
        first = first_with_wording.setdefault(wordings[column.name], number)
        if first != number:
            merged[:, first] += merged[:, number]
            merged[:, number] = 0
    return merged


def strongest_columns(effects: np.ndarray, wants_raising: np.ndarray, count: int) -> np.ndarray:
    """The numbers of each row's `count` columns that best explain it, as (rows, count).

    First come the columns that raised the score most, if the row `wants_raising` or scores above the typical row; and
    else those that lowered it most. The columns that pull the other way come after, the strongest first.
    """
    direction = np.where(wants_raising | (effects.sum(axis=1) > 0), 1, -1)[:, None]
    strengths = np.abs(effects)
    pulls_that_way = direction * effects > NOTICEABLE
    ranks = np.where(pulls_that_way, strengths, -1 / np.maximum(strengths, 1e-12))
    return np.argsort(-ranks, axis=1, kind="stable")[:, :count]


def reasons(
    sheet: Sheet,
    columns: list[Column],
    typed: np.ndarray,
    effects: np.ndarray,
    wants_raising: np.ndarray,
    count: int,
    subjects: list[str],
    wordings: Mapping[str, str],
) -> dict[str, np.ndarray]:
    """`count` columns of reasons, from each row's `strongest_columns`. `subjects` says what each row's score is of."""
    strongest = strongest_columns(effects, wants_raising, count)
    values_by_column = split_columns(typed)
    texts = np.full((len(effects), count), "", object)
    for number in np.unique(strongest):
        column = columns[number]
        is_noticeable = np.abs(effects[:, number]) > NOTICEABLE
        rows, places = np.nonzero((strongest == number) & is_noticeable[:, None])
        for row, place in zip(rows.tolist(), places, strict=True):
            raises = bool(effects[row, number] > 0)
            cause = wordings.get(column.name) or column.reason(sheet, row, values_by_column[number][row], raises)
            texts[row, place] = f"{cause} ({'raises' if raises else 'lowers'} {subjects[row]})"
    return {f"{REASON}{place + 1}": texts[:, place] for place in range(count)}


def with_first_reasons(listed: dict[str, np.ndarray], firsts: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of reasons, where a row that has a text among `firsts` lists that text before its other reasons."""
    has_first = firsts != ""
    shifted = {}
    previous = firsts
    for name, texts in listed.items():
        shifted[name] = np.where(has_first, previous, texts)
        previous = texts
    return shifted
