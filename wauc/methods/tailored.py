"""A proper loss that weights each cost as the cost set does (Buja, Stuetzle and Shen 2005).

Every proper loss has the gradient w(logit) * (probability - label), for some w > 0, and cross-entropy has w = 1. The
mean cost of deciding has a spike in w at each threshold, logit(1 - c). Here each spike is a normal curve, on a floor,
and w is called the emphasis.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from ..common.deferred import torch
from ..space import Range
from ..training.batches import Classes
from .loss import LossMethod
from .pointwise import cross_entropy

if TYPE_CHECKING:
    from torch import Tensor


EMPHASIS_SPACE = {
    "floor": Range(0.15, 0.03, 0.5, log=True),
    "width": Range(0.7, 0.4, 1.2),
}
# The logits at which the emphasis is tabulated.
LOGIT_GRID = np.linspace(-16, 16, 2049)
_GRID_STEP = LOGIT_GRID[1] - LOGIT_GRID[0]


def emphasis(costs: np.ndarray, floor: float, width: float) -> np.ndarray:
    """w at each point of `LOGIT_GRID`, with a peak of 1 above the floor. `width` is each curve's deviation."""
    # Costs of 0 and 1 need no scores, and add nothing.
    inner_costs = costs[(costs > 0) & (costs < 1)]
    distances = (LOGIT_GRID[:, None] - logit(1 - inner_costs)) / width  # (grid, costs)
    curves = np.exp(-np.square(distances) / 2).sum(axis=1)
    return floor + curves / max(curves.max(), 1e-12)


class Tailored(LossMethod):
    """Cross-entropy in which each row is weighted by the emphasis at its own logit, held fixed in the gradient."""

    stackable = True
    uses_costs = True
    natural_ratio = True
    space = EMPHASIS_SPACE

    def setup(self) -> None:
        assert self.task.costs is not None
        emphases = []
        for member in self.members:
            for class_costs in np.atleast_2d(self.task.costs):
                emphases.append(emphasis(class_costs, member["floor"], member["width"]))
        self.emphases = self.tensor(np.stack(emphases))  # (problems, grid)

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        positions = (logits.detach().nan_to_num() - LOGIT_GRID[0]) / _GRID_STEP
        nearest_points = positions.round().clamp(0, len(LOGIT_GRID) - 1).long()
        row_weights = torch.gather(self.emphases, 1, nearest_points)  # (problems, rows)
        return cross_entropy(logits, classes, self.positive_share, row_weights)
