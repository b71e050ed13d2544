"""Competitors that carry a threshold per cost, but solve no bilevel problem."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scipy.special import betaincinv

from ..common.deferred import torch
from ..decisions.cost_sets import DEFAULT_SIZE, quantile_levels
from ..space import Choice, Range
from ..training.batches import Classes
from .loss import COST_WARM_UP, LossMethod
from .wauc_terms import OuterProblem, SmoothInner, gaps_of, with_gradient

if TYPE_CHECKING:
    from torch import Tensor


# The paper's ranges for the sigmoids' steepness and the kernel's width.
BETA = Range(7.0, 1, 10)
BANDWIDTH = Range(0.2, 0.1, 0.5)


class NaiveWAUC(LossMethod):
    """The WAUC objective with its thresholds frozen at quantiles of Beta(shape, shape), blind to costs."""

    stackable = True
    space = {"beta": BETA, "bandwidth": BANDWIDTH, "shape": Choice(2.0, (2.0,))}

    def setup(self) -> None:
        levels = quantile_levels(DEFAULT_SIZE)
        shapes = [member["shape"] for member in self.members]
        # (members, thresholds)
        self.thresholds = self.tensor([betaincinv(shape, shape, levels).tolist() for shape in shapes])
        beta = self.column("beta")[..., None]
        bandwidth = self.column("bandwidth")[..., None]
        self.outer = OuterProblem("gaussian", beta, bandwidth)

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        scores = logits.sigmoid()
        with torch.no_grad():
            value, slopes = self.outer.value_and_slopes(gaps_of(scores, self.thresholds), classes)
        return with_gradient(value, scores, slopes.sum(-2))


class ExpectedCost(LossMethod):
    """The smoothed cost, descended in the model and the thresholds together."""

    stackable = True
    uses_costs = True
    space = {
        # Wider sigmoids keep pushing the rows that are already on the right side, until their scores saturate.
        "beta": Range(30.0, 15, 60, log=True),
        "warm_up": COST_WARM_UP,
    }

    def setup(self) -> None:
        # (problems, costs)
        starts = (1 - self.costs).repeat(len(self.members), 1)
        self.thresholds = self.keep(torch.nn.Parameter(starts), bounds=(0, 1))
        self.warm_up = self.column("warm_up")
        self.beta = self.column("beta")[..., None]

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        smoothed_cost = SmoothInner(self.eased_costs(self.warm_up), self.positive_share, classes, self.beta)
        gaps = gaps_of(logits.sigmoid(), self.thresholds)
        return smoothed_cost.value(gaps).mean(-1, keepdim=True)
