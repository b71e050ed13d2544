"""What a cost table comes to: the chances at which the best action changes, and the actions that are never best."""

import numpy as np

from ..errors import InputError
from .cost_sets import quantile_levels

# So many pairs of classes, over rows with their own costs, are looked at.
_MOST_LINES = 20_000
_ROWS_FOR_DOMINANCE = 40


def class_costs(costs: np.ndarray, shares: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """For each class against the rest, a cost set: (classes, size), or (classes, 1) if each has one value.

    `costs` is (rows, outcomes, actions). Between two classes, a table's loss is a weighted sum of flag-or-pass losses:
    one for each chance 1 - c at which its best action changes (Schervish 1989). Other classes count by their shares.
    """
    classes = costs.shape[1]
    weights = np.ones(len(costs)) if weights is None else weights
    some = np.flatnonzero(weights)[:: np.count_nonzero(weights) * classes**2 // _MOST_LINES + 1]
    costs, weights, levels, sets = costs[some], weights[some], quantile_levels(size), []
    for label in range(classes):
        others = np.delete(np.arange(classes), label)
        starts, ends = costs[:, others], np.repeat(costs[:, [label]], len(others), axis=1)
        lines, chances, stakes = _switches(*(it.reshape(-1, costs.shape[2]) for it in (starts, ends)))
        stakes = stakes * (shares[others][lines % len(others)] + 1e-9) * weights[lines // len(others)]
        sets.append(np.quantile(1 - chances, levels, weights=stakes, method="inverted_cdf") if len(lines) else None)
    if all(own is None for own in sets):
        raise InputError("under this cost table one action is the cheapest whatever the label, so no model is needed")
    values = np.array([np.full(size, 0.5) if own is None else own for own in sets])
    return values if np.ptp(values, axis=1).any() else values[:, :1]


def never_best(costs: np.ndarray) -> list[int]:
    """The actions that no chances make cheaper than all others, in a spread of these rows."""
    from scipy.optimize import linprog

    _, classes, actions = costs.shape
    ordered = np.sort(costs, axis=2)
    alone = (costs == ordered[..., :1]) & (ordered[..., :1] < ordered[..., 1:2])
    spread = np.unique(np.linspace(0, len(costs) - 1, _ROWS_FOR_DOMINANCE).astype(int))
    some = costs[np.argsort(costs.sum(axis=(1, 2)))[spread]]

    def margin(matrix: np.ndarray, action: int) -> float:
        """The most by which any chances put the action ahead, as a share of the largest cost."""
        excess = (matrix[:, [action]] - np.delete(matrix, action, axis=1)).T / (np.abs(matrix).max() or 1)
        ahead, sums_to_one = np.column_stack([excess, np.ones(actions - 1)]), [[1] * classes + [0]]
        bounds = [(0, 1)] * classes + [(None, None)]
        return -linprog([0] * classes + [-1], ahead, np.zeros(actions - 1), sums_to_one, [1], bounds).fun

    doubtful = np.flatnonzero(~alone.any(axis=(0, 1))).tolist()
    return [action for action in doubtful if all(margin(matrix, action) <= 1e-9 for matrix in some)]


def _switches(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walks the cheapest action from chance 0 to 1, where each line's costs go from `starts` to `ends`.

    Gives each change's line, its chance, and how much the slope of the cost falls there.
    """
    slopes, lines, found = ends - starts, np.arange(len(starts)), []
    current = np.where(starts == starts.min(axis=1, keepdims=True), ends, np.inf).argmin(axis=1)
    while len(lines):
        falls = slopes[lines, current, None] - slopes[lines]
        with np.errstate(all="ignore"):
            crossings = np.where(falls > 0, (starts[lines] - starts[lines, current, None]) / falls, np.inf)
        first = crossings.min(axis=1)
        following = np.where(crossings == first[:, None], falls, -np.inf).argmax(axis=1)
        going = first < 1
        found.append((lines[going], first[going], falls[going, following[going]]))
        lines, current = lines[going], following[going]
    changed, chances, stakes = (np.concatenate(part) for part in zip(*found, strict=True))
    return changed, chances.clip(0, 1), stakes
