"""The actions of least total expected cost, where some actions may go to only so many rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .actions import Decisions, cheapest
from .queues import Queues

# The solver's tolerances are absolute, so the gains are scaled to make the typical one this large.
_TYPICAL_GAIN = 1000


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

    The linear program has a variable for each pair of an action and one of its candidate rows. It is a transportation
    problem, so the simplex method splits no row if the weights are 1 and the quotas are whole numbers.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    quotas = [np.minimum(queues.quotas, weights.sum()) for queues in limited]
    candidates = _candidate_rows(gains, limited, quotas, weights)
    row_of_variable = np.concatenate(candidates)
    variables = len(row_of_variable)

    # The first constraints keep each queue within its quota.
    quota_constraints = []
    quota_count = 0
    for queues, rows in zip(limited, candidates, strict=True):
        quota_constraints.append(quota_count + queues.of_row[rows])
        quota_count += len(queues.portions)
    # The other constraints give each row out at most once.
    distinct_rows, distinct_row_of_variable = np.unique(row_of_variable, return_inverse=True)
    row_constraints = quota_count + distinct_row_of_variable

    # So each variable is in two constraints.
    coefficients = np.append(weights[row_of_variable], np.ones(variables))
    constraint_numbers = np.concatenate([*quota_constraints, row_constraints])
    variable_numbers = np.tile(np.arange(variables), 2)
    upper_bounds = np.concatenate([*quotas, np.ones(len(distinct_rows))])
    constraints = coo_array((coefficients, (constraint_numbers, variable_numbers)), (len(upper_bounds), variables))

    candidate_gains = np.concatenate([gain[rows] for gain, rows in zip(gains, candidates, strict=True)])
    worth = weights[row_of_variable] * candidate_gains
    scale = _TYPICAL_GAIN / (np.median(worth) or worth.max() or 1)
    solution = linprog(-scale * worth, constraints, upper_bounds, bounds=(0, 1), method="highs-ds")
    parts = solution.x.round(9).clip(0, 1)

    action_ends = np.cumsum([len(rows) for rows in candidates])
    by_action = np.split(parts, action_ends[:-1])
    return [np.bincount(rows, part, len(weights)) for rows, part in zip(candidates, by_action, strict=True)]


def _candidate_rows(
    gains: list[np.ndarray], limited: Sequence[Queues], quotas: list[np.ndarray], weights: np.ndarray
) -> list[np.ndarray]:
    """For each limited action, the rows that the best allotment might give it to.

    A row is no candidate if more rows gain more from the action than all the quotas together can hold.
    """
    share_queues = all(np.array_equal(queues.of_row, limited[0].of_row) for queues in limited)
    joint_quota = sum(quotas) if share_queues else sum(np.sum(by_queue) for by_queue in quotas)
    candidates = []
    for gain, queues in zip(gains, limited, strict=True):
        ones = np.ones(len(queues.portions))
        widened = replace(queues, whole_quotas=(joint_quota + 1) * ones, portions=ones)
        candidates.append(np.flatnonzero(widened.fill(gain, weights)))
    return candidates
