"""A proper loss that weights each cost as the cost set does (Buja, Stuetzle and Shen 2005).

Every proper loss has the gradient w(logit) * (chance - label), for some w > 0, and cross-entropy has w = 1. The mean
cost of deciding has a spike in w at each cut, logit(1 - c). Here each spike is a normal curve, on a floor.
"""

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor

from ..space import Range
from ..training.batches import Classes
from .gradient import LossMethod
from .pointwise import cross_entropy

EMPHASIS_SPACE = {"floor": Range(0.15, 0.03, 0.5, log=True), "width": Range(0.7, 0.4, 1.2)}
LOGITS = np.linspace(-16, 16, 2049)


def emphasis(costs: np.ndarray, floor: float, width: float) -> np.ndarray:
    """w at each of LOGITS, with a peak of 1 above the floor. Costs of 0 and 1 need no scores, and add nothing."""
    cuts = logit(1 - costs[(costs > 0) & (costs < 1)])
    bumps = np.exp(-np.square((LOGITS[:, None] - cuts) / width) / 2).sum(axis=1)
    return floor + bumps / max(bumps.max(), 1e-12)


class Tailored(LossMethod):
    stackable = True
    uses_costs = True
    natural_ratio = True
    space = EMPHASIS_SPACE

    def setup(self) -> None:
        assert self.task.costs is not None
        by_class = np.atleast_2d(self.task.costs)
        emphases = [emphasis(costs, member["floor"], member["width"]) for member in self.members for costs in by_class]
        self.emphases = self.tensor(np.stack(emphases))

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        places = (logits.detach().nan_to_num() - LOGITS[0]) / (LOGITS[1] - LOGITS[0])
        weights = torch.gather(self.emphases, 1, places.round().clamp(0, len(LOGITS) - 1).long())
        return cross_entropy(logits, classes, self.positive_share, weights)
