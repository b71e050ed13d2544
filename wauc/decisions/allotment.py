"""The actions of least total expected cost, where some may go to only so many rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .actions import Decisions, cheapest
from .queues import Queues


def allot(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray | None = None) -> Decisions:
    """The decisions, from expected costs as (rows, actions). A row takes up as much room as it weighs."""
    actions = free_actions(expected, limited)
    weights = np.ones(len(actions)) if weights is None else weights
    gains = [_gains(expected, actions, queues.action) for queues in limited]
    parts = [queues.fill(gain, weights) for gain, queues in zip(gains, limited, strict=True)]
    if np.any(np.sum(parts, axis=0) > 1):
        parts = _share_out(gains, limited, weights)
    return Decisions(actions, {queues.action: part for queues, part in zip(limited, parts, strict=True)})


def free_actions(expected: np.ndarray, limited: Sequence[Queues]) -> np.ndarray:
    """Each row's cheapest action among those with no limit."""
    if not limited:
        return cheapest(expected)
    free = np.setdiff1d(np.arange(expected.shape[1]), [queues.action for queues in limited])
    return free[cheapest(expected[:, free])]


def _gains(expected: np.ndarray, fallbacks: np.ndarray, action: int) -> np.ndarray:
    """What each row is expected to gain by the action over its fallback, or -inf if it prefers the fallback."""
    # As without a limit, a tie goes to the earlier action.
    pairs = np.column_stack([np.minimum(fallbacks, action), np.maximum(fallbacks, action)])
    wants = cheapest(np.take_along_axis(expected, pairs, axis=1)) == (action > fallbacks)
    return np.where(wants, expected[np.arange(len(expected)), fallbacks] - expected[:, action], -np.inf)


def _share_out(gains: list[np.ndarray], limited: Sequence[Queues], weights: np.ndarray) -> list[np.ndarray]:
    """Where limited actions want the same rows: for each action, the part of every row that it gets.

    This is a transportation problem, so the simplex method cuts no row if weights are 1 and rooms are whole.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    rooms = [np.minimum(queues.room, weights.sum()) for queues in limited]
    # A row cannot be needed if more rows gain more from the action than all limits together have room for.
    same_queues = all(np.array_equal(queues.of_row, limited[0].of_row) for queues in limited)
    reach = sum(rooms) if same_queues else sum(map(np.sum, rooms))
    wanted = []
    for gain, queues in zip(gains, limited, strict=True):
        ones = np.ones(len(queues.portions))
        widened = replace(queues, whole_room=(reach + 1) * ones, portions=ones)
        wanted.append(np.flatnonzero(widened.fill(gain, weights)))
    rows, starts = np.concatenate(wanted), np.cumsum([0, *map(len, rooms)])
    distinct, places = np.unique(rows, return_inverse=True)
    room_lines = [start + queues.of_row[some] for start, queues, some in zip(starts, limited, wanted, strict=False)]
    worth = weights[rows] * np.concatenate([gain[some] for gain, some in zip(gains, wanted, strict=True)])
    entries = np.append(weights[rows], np.ones(len(rows)))
    cells = np.concatenate([*room_lines, starts[-1] + places]), np.tile(np.arange(len(rows)), 2)
    constraints = coo_array((entries, cells), shape=(starts[-1] + len(distinct), len(rows)))
    most = np.concatenate([*rooms, np.ones(len(distinct))])
    # The solver's tolerances are absolute, so the typical gain is made large.
    scale = 1000 / (np.median(worth) or worth.max() or 1)
    chosen = linprog(-scale * worth, constraints, most, bounds=(0, 1), method="highs-ds").x.round(9).clip(0, 1)
    by_action = np.split(chosen, np.cumsum(list(map(len, wanted)))[:-1])
    return [np.bincount(some, parts, len(weights)) for some, parts in zip(wanted, by_action, strict=True)]
