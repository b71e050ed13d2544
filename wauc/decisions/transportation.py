"""The linear program that shares rows among limited actions.

It is a transportation problem, so it splits no row if the weights are 1 and the quotas are whole numbers. A solver's
time grows with the square of a queue's length, so rows enter the program in groups, by their mean gains. Groups are
split until the rows of each prefer the same action at the program's prices, and then the solution is the best for
single rows too. This is the method of Bienstock and Zuckerberg (2010).
"""

import numpy as np

from .contest import Contest
from .queues import Queues
from .ties import tie_groups

# The solver's tolerances are absolute, so the gains are scaled to make the typical one this large.
_TYPICAL_GAIN = 1000
# A group with at most this many different rows is split into those at once, which saves rounds.
_FEW_ROWS = 32
# Keeps a divisor above 0.
_TINY = 1e-12


def best_parts(contest: Contest) -> np.ndarray:
    """The part of each row that each limited action gets, shaped as the gains."""
    contest = contest.renumbered()
    queue_numbers = [queues.of_row for queues in contest.limited]
    ties = tie_groups([*contest.gains, *queue_numbers])
    groups = tie_groups([*(contest.gains > -np.inf), *queue_numbers])
    while True:
        groups = _small_groups_split(groups, ties)
        amounts, prices = _solve(_merged(contest, groups))
        finer_groups = tie_groups([groups, contest.preferred(prices)])
        if finer_groups.max() == groups.max():
            return _shared_out(amounts, groups, contest)
        groups = finer_groups


def _small_groups_split(groups: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """The groups, where each that has few different rows is split into its groups of `ties`."""
    _, first_rows = np.unique(ties, return_index=True)
    is_small = np.bincount(groups[first_rows]) <= _FEW_ROWS
    return tie_groups([groups, np.where(is_small[groups], ties, 0)])


def _merged(contest: Contest, groups: np.ndarray) -> Contest:
    """The contest with one row for each group, which has the group's total weight and its mean gains."""
    _, first_rows = np.unique(groups, return_index=True)
    weights = contest.weights.clip(_TINY)
    mean_gains = [np.bincount(groups, weights * gains) / np.bincount(groups, weights) for gains in contest.gains]
    limited = tuple(Queues.whole(queues.action, queues.of_row[first_rows], queues.quotas) for queues in contest.limited)
    return Contest(contest.rows[first_rows], np.bincount(groups, contest.weights), np.array(mean_gains), limited)


def _shared_out(amounts: np.ndarray, groups: np.ndarray, contest: Contest) -> np.ndarray:
    """The rows' parts of their groups' amounts. A group's first rows get the first action, the next the second."""
    equal_gains = np.where(contest.weights > 0, 0, -np.inf)
    parts_so_far = [
        Queues.whole(queues.action, groups, amounts_so_far).fill(equal_gains, contest.weights)
        for queues, amounts_so_far in zip(contest.limited, amounts.cumsum(axis=0), strict=True)
    ]
    return np.diff(parts_so_far, axis=0, prepend=0).round(9)


def _solve(contest: Contest) -> tuple[np.ndarray, list[np.ndarray]]:
    """How much of each row's weight each limited action gets, shaped as the gains; and each action's queues' prices."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    # There is a variable for each choice that is not ruled out.
    action_numbers, rows = np.nonzero(contest.gains > -np.inf)
    variables = len(rows)

    # The first constraints give each row out at most once, and the others keep each queue within its quota.
    upper_bounds = [contest.weights, *(queues.quotas for queues in contest.limited)]
    *queue_starts, constraint_count = np.cumsum([len(bounds) for bounds in upper_bounds])
    queue_numbers = np.array([queues.of_row for queues in contest.limited])
    queue_constraints = np.take(queue_starts, action_numbers) + queue_numbers[action_numbers, rows]

    # So each variable is in two constraints.
    places = (np.append(rows, queue_constraints), np.tile(np.arange(variables), 2))
    constraints = coo_array((np.ones(2 * variables), places), (constraint_count, variables))

    gains = contest.gains[action_numbers, rows]
    gain_unit = (np.median(np.abs(gains)) or np.abs(gains).max() or 1) / _TYPICAL_GAIN
    weight_unit = min(contest.weights.mean(), 1) or 1
    solution = linprog(
        -gains / gain_unit,
        constraints,
        np.concatenate(upper_bounds) / weight_unit,
        bounds=np.column_stack([np.zeros(variables), contest.weights[rows] / weight_unit]),
        method="highs-ds",
        # Presolving takes longer than solving.
        options={"presolve": False},
    )
    amounts = np.zeros(contest.gains.shape)
    amounts[action_numbers, rows] = weight_unit * solution.x.clip(0)
    _, *prices = np.split(-gain_unit * solution.ineqlin.marginals, queue_starts)
    return amounts, prices
