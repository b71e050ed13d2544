"""Cost sets. A miss costs c and a false alarm 1 - c."""

from .decisions.cost_sets import CostSet, cost_set

__all__ = ["CostSet", "cost_set"]
