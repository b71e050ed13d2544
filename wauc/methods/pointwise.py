"""Losses that look at one row at a time.

Each is written with class means and the training share, so oversampling positives does not change it.
Logits are (problems, rows), and losses (problems, 1).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..space import Choice
from ..training.batches import Classes
from .loss import COST_WARM_UP, LossMethod
from .softplus import softplus

if TYPE_CHECKING:
    from torch import Tensor


def _mean_log_losses(logits: Tensor, classes: Classes, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The mean log-loss of the positives, and that of the negatives."""
    if_positive = softplus(-logits)
    if_negative = softplus(logits)
    if weights is not None:
        if_positive = weights * if_positive
        if_negative = weights * if_negative
    return classes.positive_mean(if_positive), classes.negative_mean(if_negative)


def cross_entropy(
    logits: Tensor, classes: Classes, positive_share: Tensor | float, weights: Tensor | None = None
) -> Tensor:
    """The log-loss that rows with this share of positives would have. `weights` multiply each row's term."""
    positive, negative = _mean_log_losses(logits, classes, weights)
    return positive_share * positive + (1 - positive_share) * negative


class CrossEntropy(LossMethod):
    """Plain log-loss, or with more than two classes the softmax loss."""

    stackable = True
    natural_ratio = True
    multiclass = "together"

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        if self.task.classes == 2:
            return cross_entropy(logits, classes, self.positive_share)
        log_likelihoods = classes.positive_mean(logits.log_softmax(0))  # (classes, 1)
        return -(self.positive_share * log_likelihoods).sum(0, keepdim=True)


class AdaCOS(CrossEntropy):
    """Andrade and Okajima (2019) with no features to buy: log-loss, cut at the Bayes threshold."""

    fixed_thresholds = True


def class_balanced_weights(beta: float, positives: float, negatives: float) -> tuple[float, float]:
    """The weights of a positive and of a negative: inverse effective counts (Cui et al. 2019), scaled to sum to 2."""
    positive = 1 / (1 - beta**positives)
    negative = 1 / (1 - beta**negatives)
    return 2 * positive / (positive + negative), 2 * negative / (positive + negative)


class ClassBalanced(LossMethod):
    """Log-loss with `class_balanced_weights`. As `beta` goes from 0 to 1, they go from equal to inverse frequency."""

    stackable = True
    space = {"beta": Choice(0.999, (0.9, 0.99, 0.999, 0.9999), legal=(0, 0.99999999))}

    def setup(self) -> None:
        class_totals = self.task.class_totals.tolist()
        positive_totals = class_totals if self.task.classes > 2 else [class_totals[1]]
        weights = []
        for member in self.members:
            for positives in positive_totals:
                weights.append(class_balanced_weights(member["beta"], positives, sum(class_totals) - positives))
        of_a_positive, of_a_negative = self.tensor(weights).split(1, dim=1)  # each (problems, 1)
        self.positive_weight = self.positive_share * of_a_positive
        self.negative_weight = (1 - self.positive_share) * of_a_negative

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        positive, negative = _mean_log_losses(logits, classes)
        return self.positive_weight * positive + self.negative_weight * negative


class CostSensitiveHinge(LossMethod):
    """Charoenphakdee et al. (2021) with one output and no rejection. It is linear in c, so the mean cost serves."""

    stackable = True
    uses_costs = True
    space = {"warm_up": COST_WARM_UP}

    def setup(self) -> None:
        self.warm_up = self.column("warm_up")

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        cost = self.eased_costs(self.warm_up).mean(-1, keepdim=True)
        misses = classes.positive_mean((1 - logits).relu())
        alarms = classes.negative_mean((1 + logits).relu())
        return cost * self.positive_share * misses + (1 - cost) * (1 - self.positive_share) * alarms
