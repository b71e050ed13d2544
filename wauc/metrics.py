"""Exact cost-sensitive metrics. A row is flagged when its score is above the threshold."""

import numpy as np
from numpy.typing import ArrayLike

from .decisions.cost_sets import CostSet, as_costs
from .decisions.ranking import Metrics, Ranking

__all__ = ["Metrics", "evaluate", "optimal_thresholds"]


def optimal_thresholds(y_true: ArrayLike, y_score: ArrayLike, costs: ArrayLike | CostSet) -> np.ndarray:
    """The threshold of least loss for each cost; the highest one on a tie, and -inf at cost 1."""
    return Ranking(y_true, y_score).optimal_thresholds(as_costs(costs))


def evaluate(
    y_true: ArrayLike, y_score: ArrayLike, costs: ArrayLike | CostSet, thresholds: ArrayLike | None = None
) -> Metrics:
    """All metrics at `thresholds`, one per cost.

    Without them it measures the ranking at its best thresholds, so `cost` is `cost_oracle`. To forecast a saving,
    give the `optimal_thresholds` of other rows.
    """
    return Ranking(y_true, y_score).evaluate(as_costs(costs), thresholds)
