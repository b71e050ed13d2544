"""Cost sets: the costs that are held possible, for when the true cost is not known.

A cost c is miss / (miss + false alarm), so a miss costs c and a false alarm 1 - c. Make a `CostSet` with `cost_set`.
"""

from .decisions.cost_sets import CostSet, cost_set

__all__ = ["CostSet", "cost_set"]
