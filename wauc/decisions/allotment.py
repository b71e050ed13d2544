"""The actions of least total expected cost, where some may go to only so many rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .actions import cheapest
from .capacity import admit


@dataclass(frozen=True, eq=False)
class Limit:
    """One action's capacity over some rows: each row's queue, and each queue's room."""

    action: int
    queues: np.ndarray
    room: np.ndarray


def allot(expected: np.ndarray, limits: Sequence[Limit], weights: np.ndarray | None = None) -> np.ndarray:
    """Each row's action, from expected costs as (rows, actions). A row takes up as much room as it weighs."""
    if not limits:
        return cheapest(expected)
    free = np.setdiff1d(np.arange(expected.shape[1]), [limit.action for limit in limits])
    actions = free[cheapest(expected[:, free])]
    fallback = np.take_along_axis(expected, actions[:, None], axis=1)[:, 0]
    # As without a limit, a tie goes to the earlier action.
    wants = [
        cheapest(np.take_along_axis(expected, _in_order(actions, it.action), 1)) == (it.action > actions)
        for it in limits
    ]
    gains = [np.where(own, fallback - expected[:, it.action], -np.inf) for own, it in zip(wants, limits, strict=True)]
    taken = [admit(gain, limit.queues, limit.room, weights) for gain, limit in zip(gains, limits, strict=True)]
    if (np.sum(taken, axis=0) > 1).any():
        taken = _share_out(gains, limits, np.ones(len(actions)) if weights is None else weights)
    for limit, rows in zip(limits, taken, strict=True):
        actions[rows] = limit.action
    return actions


def _in_order(actions: np.ndarray, other: int) -> np.ndarray:
    return np.column_stack([np.minimum(actions, other), np.maximum(actions, other)])


def _share_out(gains: list[np.ndarray], limits: Sequence[Limit], weights: np.ndarray) -> list[np.ndarray]:
    """Where limited actions want the same rows: for each, the rows that it gets.

    This is a transportation problem, so the simplex method gives whole rows. With weights it may cut one,
    which is then left out.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    rooms = [np.minimum(limit.room + 1e-9, weights.sum()) for limit in limits]
    rooms = [np.floor(room) for room in rooms] if (weights == 1).all() else rooms
    # A row cannot be needed if more rows gain more from the action than all limits together have room for.
    same_queues = all(np.array_equal(limit.queues, limits[0].queues) for limit in limits)
    reaches = (
        [np.full(len(it), sum(map(np.sum, rooms))) for it in rooms] if not same_queues else [sum(rooms)] * len(rooms)
    )
    wanted = [
        np.flatnonzero(admit(gain, limit.queues, reach + weights.max(), weights))
        for gain, limit, reach in zip(gains, limits, reaches, strict=True)
    ]
    rows, starts = np.concatenate(wanted), np.cumsum([0, *map(len, rooms)])
    distinct, places = np.unique(rows, return_inverse=True)
    queues = np.concatenate([start + it.queues[own] for start, it, own in zip(starts, limits, wanted, strict=False)])
    worth = weights[rows] * np.concatenate([gain[own] for gain, own in zip(gains, wanted, strict=True)])
    entries = np.append(weights[rows], np.ones(len(rows)))
    cells = np.append(queues, starts[-1] + places), np.tile(np.arange(len(rows)), 2)
    constraints = coo_array((entries, cells), shape=(starts[-1] + len(distinct), len(rows)))
    most = np.concatenate([*rooms, np.ones(len(distinct))])
    # The solver's tolerances are absolute, so the typical gain is made large.
    scale = 1000 / (np.median(worth) or worth.max() or 1)
    chosen = linprog(-scale * worth, constraints, most, bounds=(0, 1), method="highs-ds").x > 1 - 1e-6
    parts = np.split(chosen, np.cumsum(list(map(len, wanted)))[:-1])
    return [np.isin(np.arange(len(weights)), own[part]) for own, part in zip(wanted, parts, strict=True)]
