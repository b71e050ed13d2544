"""Competitors that carry a threshold per cost, but solve no bilevel problem."""

import torch
from scipy.special import betaincinv
from torch import Tensor

from ..decisions.cost_sets import DEFAULT_SIZE, quantile_levels
from ..space import Choice, Range
from ..training.batches import Batch, Classes
from ..training.optimizers import StackOptimizer
from .gradient import COST_WARM_UP, LossMethod
from .wauc_terms import OuterProblem, SmoothInner, gaps_of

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
    # Wider sigmoids keep pushing the rows that are already on the right side, until their scores saturate.
    space = {"beta": Range(30.0, 15, 60, log=True), "warm_up": COST_WARM_UP}

    def setup(self) -> None:
        self.thresholds = self.keep((1 - self.costs).repeat(len(self.members), 1)).requires_grad_()
        self.warm_up = self.column("warm_up")
        self.beta, rates = self.column("beta")[..., None], self.column("lr")
        # The model's optimiser, but no decay: that would pull every threshold towards 0.
        self.threshold_optimizer = StackOptimizer(self.task.options.optimizer, self.thresholds, rates, 0 * rates)
        for tensor in self.threshold_optimizer.tensors():
            self.keep(tensor)

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        smoothed = SmoothInner(self.eased_costs(self.warm_up), self.positive_share, classes, self.beta)
        return smoothed.value(gaps_of(logits.sigmoid(), self.thresholds)).mean(-1, keepdim=True)

    def training_step(self, batch: Batch) -> None:
        super().training_step(batch)
        self.threshold_optimizer.step(self.now)
        self.thresholds.detach().clamp_(0, 1)
