"""Why a row scores as it does: what each of its columns adds, against a typical row."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from ..data.table.sheet import Sheet

_CELLS_AT_A_TIME = 1 << 22
_NOTICEABLE = 1e-4


def effects(score: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """In logits, as (rows, columns): the mean of taking a value out of its row, and putting it into the typical row.

    That is the Shapley value where columns interact at most in pairs. It sees through any ensemble and derived column.
    """

    def logits(some: np.ndarray) -> np.ndarray:
        return logit(score(some.reshape(-1, width)).clip(1e-12, 1 - 1e-12)).reshape(some.shape[:-1])

    width, parts = rows.shape[1], []
    alone, usual = np.eye(width, dtype=bool), logits(typical[None])
    for start in range(0, len(rows), size := _CELLS_AT_A_TIME // width**2 + 1):
        own = rows[start : start + size, None]
        without, only = logits(np.where(alone, typical, own)), logits(np.where(alone, own, typical))
        parts.append((logits(own) - without + only - usual) / 2)
    return np.concatenate(parts)


def reasons(
    sheet: Sheet, names: list[str], found: np.ndarray, flagged: np.ndarray, count: int
) -> dict[str, np.ndarray]:
    """What raised the score most, if a row is flagged or scores above the typical one; else what lowered it."""
    side = np.where(flagged | (found.sum(axis=1) > 0), 1, -1)[:, None]
    # Those that pull the other way come after, the strongest first.
    ranks = np.where(side * found > _NOTICEABLE, np.abs(found), -1 / np.maximum(np.abs(found), 1e-12))
    order = np.argsort(-ranks, axis=1, kind="stable")[:, :count]
    texts = np.full((len(found), count), "", object)
    for at in np.unique(order):
        rows, places = np.nonzero((order == at) & (np.abs(found[:, at : at + 1]) > _NOTICEABLE))
        header, cells = sheet.headers[names[at]], sheet.column(names[at]).take(rows).to_pylist()
        texts[rows, places] = [
            f"{header} = {_shown(cell)} ({'raises' if effect > 0 else 'lowers'} the score)"
            for cell, effect in zip(cells, found[rows, at], strict=True)
        ]
    return {f"reason_{place + 1}": texts[:, place] for place in range(count)}


def _shown(cell: object) -> str:
    return (
        "blank" if cell in (None, "") or cell != cell else f"{cell:.10g}" if isinstance(cell, float) else str(cell)[:80]
    )
