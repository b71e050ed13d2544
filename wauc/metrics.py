"""Exact cost-sensitive metrics of any model's scores.

A row is flagged when its score is above the threshold. At the cost c, a miss costs c and a false alarm 1 - c.
"""

import numpy as np
from numpy.typing import ArrayLike

from .decisions.cost_sets import CostSet, as_costs
from .decisions.ranking import Metrics, Ranking

__all__ = ["Metrics", "evaluate", "optimal_thresholds"]


def optimal_thresholds(y_true: ArrayLike, y_score: ArrayLike, costs: str | ArrayLike | CostSet) -> np.ndarray:
    """The threshold that loses least on these rows, for each cost.

    Args:
        y_true: Each row's label, 0 or 1. Both must occur.
        y_score: Each row's score, which is higher for a likelier positive. Any finite numbers will do.
        costs: A `CostSet`, its specification such as `"beta(2,4)"`, or one or more costs in [0, 1].

    Returns:
        A threshold for each cost, in the order of the costs. It lies halfway between two scores, or is `inf` to flag
        no row, or `-inf` to flag all. A tie goes to the highest threshold, except that the cost 1 gives `-inf`.

    Raises:
        InputError: If the labels, scores or costs are not as described.

    Example:
        >>> from wauc.metrics import optimal_thresholds
        >>> optimal_thresholds([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], costs=[0.2, 0.8])
        array([0.75, 0.25])
    """
    return Ranking(y_true, y_score).optimal_thresholds(as_costs(costs))


def evaluate(
    y_true: ArrayLike, y_score: ArrayLike, costs: str | ArrayLike | CostSet, thresholds: ArrayLike | None = None
) -> Metrics:
    """The cost, savings, AUC and weighted AUC of some scores, averaged over the costs.

    Args:
        y_true: Each row's label, 0 or 1. Both must occur.
        y_score: Each row's score, which is higher for a likelier positive. `wauc` needs scores in [0, 1].
        costs: A `CostSet`, its specification such as `"beta(2,4)"`, or one or more costs in [0, 1]. Each cost counts
            equally, whatever its stake in money.
        thresholds: A threshold for each cost. To forecast a saving, give the `optimal_thresholds` of other rows.
            The default is the best thresholds on these rows, which measures only the ranking: `cost` is then
            `cost_oracle`.

    Returns:
        The `Metrics` at those thresholds.

    Raises:
        InputError: If the labels, scores, costs or thresholds are not as described.

    Example:
        Fit the thresholds on validation rows, and measure them on test rows:

        >>> from wauc.metrics import evaluate, optimal_thresholds
        >>> thresholds = optimal_thresholds([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], costs=0.75)
        >>> metrics = evaluate([0, 0, 1, 1], [0.2, 0.3, 0.5, 0.8], costs=0.75, thresholds=thresholds)
        >>> metrics.cost, metrics.cost_oracle, metrics.savings
        (0.0625, 0.0, 0.5)
    """
    return Ranking(y_true, y_score).evaluate(as_costs(costs), thresholds)
