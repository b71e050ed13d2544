"""The actions of least total expected cost, where some actions may go to only so many rows."""

from collections.abc import Sequence

import numpy as np

from .actions import Decisions, cheapest
from .contest import Contest
from .price_bounds import PriceBounds
from .queues import Queues
from .transportation import best_parts

# A round that closes less than this share of the open choices costs more time than it saves the linear program.
_LEAST_PROGRESS = 0.05


def allot(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray | None = None) -> Decisions:
    """The best decisions within the quotas, from expected costs as (rows, actions).

    A row takes up as much of a quota as it weighs.
    """
    fallbacks = free_actions(expected, limited)
    if weights is None:
        weights = np.ones(len(fallbacks))
    gains = [_gains(expected, fallbacks, queues.action) for queues in limited]
    parts = [queues.fill(gain, weights) for gain, queues in zip(gains, limited, strict=True)]
    some_row_is_taken_twice = np.any(np.sum(parts, axis=0) > 1)
    if some_row_is_taken_twice:
        parts = _solve_jointly(gains, limited, weights)
    return Decisions(fallbacks, {queues.action: part for queues, part in zip(limited, parts, strict=True)})


def free_actions(expected: np.ndarray, limited: Sequence[Queues]) -> np.ndarray:
    """Each row's cheapest action among the actions that have no limit."""
    if not limited:
        return cheapest(expected)
    free = np.setdiff1d(np.arange(expected.shape[1]), [queues.action for queues in limited])
    return free[cheapest(expected[:, free])]


def _gains(expected: np.ndarray, fallbacks: np.ndarray, action: int) -> np.ndarray:
    """What each row is expected to gain by the action over its fallback, or -inf if the fallback is better."""
    # As without a limit, a tie goes to the earlier action.
    pairs_in_order = np.column_stack([np.minimum(fallbacks, action), np.maximum(fallbacks, action)])
    later_is_better = cheapest(np.take_along_axis(expected, pairs_in_order, axis=1)) == 1
    action_is_better = later_is_better == (action > fallbacks)
    fallback_costs = expected[np.arange(len(expected)), fallbacks]
    return np.where(action_is_better, fallback_costs - expected[:, action], -np.inf)


def _solve_jointly(gains: list[np.ndarray], limited: Sequence[Queues], weights: np.ndarray) -> list[np.ndarray]:
    """For each limited action, the part of every row that it gets, where the actions compete for the same rows.

    Ever tighter bounds on the prices decide the clear cases, and a linear program decides the rest.
    """
    contest = Contest(np.arange(len(weights)), weights, np.array(gains), tuple(limited))
    parts = np.zeros(contest.gains.shape)
    bounds = PriceBounds.of(contest)
    is_progressing = True
    while is_progressing:
        bounds = bounds.tightened(contest)
        is_open, is_given = bounds.choices(contest)
        is_progressing = is_open.sum() < (1 - _LEAST_PROGRESS) * contest.open_choices
        parts[:, contest.rows] = is_given
        contest = contest.narrowed(is_open, is_given)
    if contest.open_choices:
        parts[:, contest.rows] = best_parts(contest)
    return list(parts)
