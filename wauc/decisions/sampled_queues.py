"""What whole queues would decide, estimated from rows that are only a sample of each.

Giving a sample its part of each queue's quota is biased where that part is a few rows. The best of a tenth of a day is
worse than the best of the day, and a thinned class crowds a few days while it is missing from the rest. There, each row
gets its probability of fitting instead, which `unseen_rows.py` estimates.

Throughout, `weights` is how many real rows each row stands for, and `seen` is how many real rows it is itself.
"""

from collections.abc import Sequence

import numpy as np

from .actions import Decisions
from .allotment import allot, free_actions
from .prices import filling_prices
from .queues import Queues
from .ties import all_differ, tie_groups
from .unseen_rows import chances_of_fitting

# If the average queue's quota holds this many of the sample's rows, the sample's part of the quota is good enough.
_ENOUGH_ROWS = 30
# A smaller share of unseen rows is only rounding.
_LEAST_UNSEEN_SHARE = 1e-9
# Keeps a divisor above 0.
_TINY = 1e-12


def allot_sample(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray | None) -> Decisions:
    """As `allot`, for rows that may stand for others: each row's part is what it would get among all the real rows."""
    if not limited:
        return allot(expected, limited)
    if weights is None:
        weights = np.ones(len(expected))
    seen = weights if _are_counts(weights) else np.minimum(weights, 1)
    if any(_is_sparse(queues, weights, seen) for queues in limited):
        decisions = _estimate(expected, limited, weights, seen)
    else:
        decisions = allot(expected, limited, weights)
    if weights.max() > 1:
        return _share_ties(decisions, expected, limited, weights)
    return decisions


def _are_counts(weights: np.ndarray) -> bool:
    """Whether weights count identical rows, and so leave none unseen.

    Counts are whole numbers that take neighbouring values. The weights of a sample come from a few rates.
    """
    rounded = weights.round()
    if not np.allclose(weights, rounded, rtol=1e-12):
        return False
    gaps = np.diff(np.unique(rounded[rounded > 1]))
    return bool((gaps == 1).any())


def _is_sparse(queues: Queues, weights: np.ndarray, seen: np.ndarray) -> bool:
    """Whether real rows are missing from several queues, whose quotas hold only a few of the sample's rows."""
    has_rows = queues.sizes(weights) > 0
    unseen = weights - seen * queues.portions[queues.of_row]
    if np.count_nonzero(has_rows) < 2 or unseen.sum() <= _LEAST_UNSEEN_SHARE * weights.sum():
        return False
    typical_weight = np.average(weights, weights=unseen.clip(0))
    return bool(queues.quotas[has_rows].mean() < _ENOUGH_ROWS * typical_weight)


def _estimate(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray, seen: np.ndarray) -> Decisions:
    """The decisions if the limited actions choose their rows in turn, each reckoning with the later ones' prices."""
    rival_costs = expected + filling_prices(expected, limited, weights)
    # The part of each row that no limited action has taken yet.
    untaken = np.ones(len(expected))
    parts = {}
    for queues in limited:
        rival_costs[:, queues.action] = np.inf
        gains = rival_costs.min(axis=1) - expected[:, queues.action]
        weights_left = weights * untaken
        seen_left = seen * untaken
        if _is_sparse(queues, weights_left, seen_left):
            fitting = chances_of_fitting(queues, gains, weights_left, seen_left)
        else:
            fitting = queues.fill(np.where(gains > 0, gains, -np.inf), weights_left)
        parts[queues.action] = untaken * fitting
        untaken = untaken * (1 - fitting)
    return Decisions(free_actions(expected, limited), parts)


def _share_ties(
    decisions: Decisions, expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray
) -> Decisions:
    """The decisions with equal parts for rows that cannot be told apart, as their real rows would come mixed."""
    # Rows share a group if they have the same expected costs and the same queues.
    groups = tie_groups([*expected.T, *(queues.of_row for queues in limited)])
    if all_differ(groups):
        return decisions
    group_weights = np.bincount(groups, weights).clip(_TINY)
    parts = {}
    for action, part in decisions.parts.items():
        mean_parts = np.bincount(groups, weights * part) / group_weights
        parts[action] = mean_parts[groups]
    return Decisions(decisions.actions, parts)
