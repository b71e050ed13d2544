"""Competitors that carry a threshold per cost, but solve no bilevel problem."""

import torch
from scipy.special import betaincinv
from torch import Tensor

from ..costs import DEFAULT_SIZE, quantile_levels
from ..space import Choice, Range
from ..training.batches import Classes
from .gradient import LossMethod
from .wauc_terms import OuterProblem, SmoothInner, descend, gaps_of

BETA = Range(7.0, 1, 10)
BANDWIDTH = Range(0.2, 0.1, 0.5)


class NaiveWAUC(LossMethod):
    """The WAUC objective with its thresholds frozen at quantiles of Beta(shape, shape), blind to costs."""

    stackable = True
    space = {"beta": BETA, "bandwidth": BANDWIDTH, "shape": Choice(2.0, (2.0,))}

    def setup(self) -> None:
        levels = quantile_levels(DEFAULT_SIZE)
        self.thresholds = self.tensor([list(betaincinv(it["shape"], it["shape"], levels)) for it in self.members])
        self.outer = OuterProblem("gaussian", self.column("beta")[..., None], self.column("bandwidth")[..., None])

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        scores = logits.sigmoid()
        with torch.no_grad():
            value, slopes = self.outer.value_and_slopes(gaps_of(scores, self.thresholds), classes)
        return value + ((scores - scores.detach()) * slopes.sum(-2)).sum(-1, keepdim=True)


class ExpectedCost(LossMethod):
    """The smoothed cost, descended in the model and the thresholds together."""

    stackable = True
    uses_costs = True
    space = {"beta": BETA}

    def setup(self) -> None:
        self.thresholds = self.keep((1 - self.costs).repeat(len(self.members), 1))
        self.beta, self.rate = self.column("beta")[..., None], self.column("lr")

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        scores = logits.sigmoid()
        smoothed = SmoothInner(self.costs, self.positive_share, classes, self.beta)
        value = smoothed.value(gaps_of(scores, self.thresholds)).mean(-1, keepdim=True)
        descend(smoothed, scores, self.thresholds, steps=1, rate=self.rate)
        return value
