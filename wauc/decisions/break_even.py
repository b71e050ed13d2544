"""What a cost table comes to: the chances at which the best action changes, and the actions that are never best."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .cost_sets import quantile_levels

# Where rows have their own costs, about so many pairs of classes are looked at, over evenly spaced rows.
_MOST_PAIRS = 20_000
# Testing an action takes a linear program for each row, so only this many rows are tested.
_ROWS_FOR_DOMINANCE = 40
# An action that leads by less than this share of the largest cost only ties.
_LEAST_LEAD = 1e-9
# Added to each class's share, so that a class with no rows still counts a little.
_LEAST_SHARE = 1e-9


class _Switches(NamedTuple):
    """The changes of the cheapest action, as the chance goes from one class to another."""

    # The number of the pair of classes that each change belongs to.
    pairs: np.ndarray
    chances: np.ndarray
    # How much the slope of the expected cost falls at the change.
    stakes: np.ndarray


def class_costs(costs: np.ndarray, shares: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """A cost set for each class against the rest, as (classes, size), or (classes, 1) if each has one value.

    `costs` is (rows, outcomes, actions). Between two classes, a table's loss is a weighted sum of flag-or-pass losses:
    one for each chance 1 - c at which its best action changes (Schervish 1989). Other classes count by their shares.
    """
    classes = costs.shape[1]
    if weights is None:
        weights = np.ones(len(costs))
    counted_rows = np.flatnonzero(weights)
    stride = len(counted_rows) * classes**2 // _MOST_PAIRS + 1
    rows = counted_rows[::stride]

    cost_sets = [_against_the_rest(label, costs[rows], shares, weights[rows], size) for label in range(classes)]
    if all(values is None for values in cost_sets):
        raise InputError("under this cost table one action is the cheapest whatever the label, so no model is needed")
    by_class = np.array([np.full(size, 0.5) if values is None else values for values in cost_sets])
    has_spread = np.ptp(by_class, axis=1).any()
    return by_class if has_spread else by_class[:, :1]


def _against_the_rest(
    label: int, costs: np.ndarray, shares: np.ndarray, weights: np.ndarray, size: int
) -> np.ndarray | None:
    """The cost set of one class against the rest, or None if its chance never changes the best action."""
    _, classes, actions = costs.shape
    others = np.delete(np.arange(classes), label)
    # Each row gives a pair for each other class.
    under_other = costs[:, others].reshape(-1, actions)
    under_label = np.repeat(costs[:, label], len(others), axis=0)
    switches = _switches(under_other, under_label)
    if not len(switches.pairs):
        return None
    rows, other_numbers = np.divmod(switches.pairs, len(others))
    stakes = switches.stakes * (shares[others][other_numbers] + _LEAST_SHARE) * weights[rows]
    return np.quantile(1 - switches.chances, quantile_levels(size), weights=stakes, method="inverted_cdf")


def _switches(starts: np.ndarray, ends: np.ndarray) -> _Switches:
    """Follows the cheapest action from chance 0 to 1, for all pairs of classes at once.

    Each action's expected cost is a line, from `starts` at chance 0 to `ends` at chance 1. Both are (pairs, actions).
    """
    slopes = ends - starts
    pairs = np.arange(len(starts))
    # Of the actions that tie at chance 0, the one that stays cheapest.
    current = np.where(starts == starts.min(axis=1, keepdims=True), ends, np.inf).argmin(axis=1)
    found_pairs = []
    found_chances = []
    found_stakes = []
    while len(pairs):
        slope_falls = slopes[pairs, current, None] - slopes[pairs]
        gaps = starts[pairs] - starts[pairs, current, None]
        with np.errstate(all="ignore"):
            crossings = np.where(slope_falls > 0, gaps / slope_falls, np.inf)
        first_crossing = crossings.min(axis=1)
        following = np.where(crossings == first_crossing[:, None], slope_falls, -np.inf).argmax(axis=1)

        changes = first_crossing < 1
        pairs = pairs[changes]
        current = following[changes]
        found_pairs.append(pairs)
        found_chances.append(first_crossing[changes])
        found_stakes.append(slope_falls[changes, current])
    chances = np.concatenate(found_chances).clip(0, 1)
    return _Switches(np.concatenate(found_pairs), chances, np.concatenate(found_stakes))


def never_best(costs: np.ndarray) -> list[int]:
    """The actions that are not the cheapest at any chances, going by a spread of the rows' costs.

    `costs` is (rows, outcomes, actions).
    """
    # An action that is the only cheapest one under some outcome needs no further test.
    ordered = np.sort(costs, axis=2)
    least = ordered[..., :1]
    second_least = ordered[..., 1:2]
    wins_alone = (costs == least) & (least < second_least)
    doubtful = np.flatnonzero(~wins_alone.any(axis=(0, 1))).tolist()

    rows_by_total = np.argsort(costs.sum(axis=(1, 2)))
    spread = np.unique(np.linspace(0, len(costs) - 1, _ROWS_FOR_DOMINANCE).astype(int))
    matrices = costs[rows_by_total[spread]]
    return [action for action in doubtful if all(_largest_lead(matrix, action) <= _LEAST_LEAD for matrix in matrices)]


def _largest_lead(matrix: np.ndarray, action: int) -> float:
    """The most by which any chances put the action ahead of all others, as a share of the largest cost."""
    from scipy.optimize import linprog

    classes, actions = matrix.shape
    largest_cost = np.abs(matrix).max() or 1
    excess_over_rivals = (matrix[:, [action]] - np.delete(matrix, action, axis=1)).T / largest_cost
    # The variables are the chance of each class, and then the lead, which is maximised.
    solution = linprog(
        c=[0] * classes + [-1],
        A_ub=np.column_stack([excess_over_rivals, np.ones(actions - 1)]),
        b_ub=np.zeros(actions - 1),
        A_eq=[[1] * classes + [0]],
        b_eq=[1],
        bounds=[(0, 1)] * classes + [(None, None)],
    )
    return -solution.fun
