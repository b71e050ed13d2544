"""Exact metrics of any model's scores: what they cost, and how well they rank.

A row is flagged when its score is above the threshold. At the cost c, a miss costs c and a false alarm 1 - c.
"""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from .decisions.cost_sets import CostSet, as_costs
from .decisions.ranking import MAX_FPR, Metrics, Ranking, ranking_of
from .errors import InputError

__all__ = ["Metrics", "average_precision", "evaluate", "optimal_thresholds", "pauc"]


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


def pauc(
    y_true: ArrayLike, y_score: ArrayLike, max_fpr: float = MAX_FPR, sample_weight: ArrayLike | None = None
) -> float:
    """The one-way partial AUC: the area under the ROC curve up to a false positive rate, divided by that rate.

    It is the probability that a positive outranks one of the highest-scoring `max_fpr` of the negatives. Perfect scores
    get 1, and random ones `max_fpr / 2`. scikit-learn's `roc_auc_score(..., max_fpr=)` rescales the same area so that
    random scores get 0.5: it gives `(1 + (pauc - max_fpr / 2) / (1 - max_fpr / 2)) / 2`.

    Args:
        y_true: Each row's label, 0 or 1. Both must occur.
        y_score: Each row's score, which is higher for a likelier positive. The curve is straight across tied scores.
        max_fpr: The highest false positive rate that counts, in (0, 1]. At 1 the result is the AUC.
        sample_weight: How many times each row counts. The default is once.

    Returns:
        A number in [0, 1]. Higher is better.

    Raises:
        InputError: If the labels, scores, bound or weights are not as described.

    Example:
        >>> from wauc.metrics import pauc
        >>> pauc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], max_fpr=0.5)
        0.5
    """
    if not isinstance(max_fpr, Real) or not 0 < float(max_fpr) <= 1:
        raise InputError(f"max_fpr must be a number above 0 and at most 1, got {max_fpr!r}")
    return ranking_of(y_true, y_score, sample_weight).pauc(float(max_fpr))


def average_precision(y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The area under the precision-recall curve, without interpolation, as scikit-learn's `average_precision_score`.

    Args:
        y_true: Each row's label, 0 or 1. Both must occur.
        y_score: Each row's score, which is higher for a likelier positive. Tied rows are flagged together.
        sample_weight: How many times each row counts. The default is once.

    Returns:
        A number in [0, 1]. Higher is better, and constant scores get the share of positives.

    Raises:
        InputError: If the labels, scores or weights are not as described.

    Example:
        >>> from wauc.metrics import average_precision
        >>> average_precision([0, 0, 1, 1], [0.5, 0.6, 0.4, 0.9])
        0.75
    """
    return ranking_of(y_true, y_score, sample_weight).average_precision()
