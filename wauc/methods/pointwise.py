"""Losses that look at one row at a time.

Each is written with class means and the training share, so oversampling positives does not change it.
"""

from torch import Tensor
from torch.nn.functional import softplus

from ..space import Choice
from ..training.batches import Classes
from .gradient import COST_WARM_UP, LossMethod


def _log_losses(logits: Tensor, classes: Classes, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
    misses, alarms = softplus(-logits), softplus(logits)
    if weights is not None:
        misses, alarms = weights * misses, weights * alarms
    return classes.positive_mean(misses), classes.negative_mean(alarms)


def cross_entropy(
    logits: Tensor, classes: Classes, positive_share: Tensor | float, weights: Tensor | None = None
) -> Tensor:
    positive, negative = _log_losses(logits, classes, weights)
    return positive_share * positive + (1 - positive_share) * negative


class CrossEntropy(LossMethod):
    stackable = True
    natural_ratio = True
    many_classes = "together"

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        if self.task.classes > 2:
            return -(self.positive_share * classes.positive_mean(logits.log_softmax(0))).sum(0, keepdim=True)
        return cross_entropy(logits, classes, self.positive_share)


class AdaCOS(CrossEntropy):
    """Andrade and Okajima (2019) with no features to buy: log-loss, cut at the Bayes threshold."""

    fixed_thresholds = True


def class_balanced_weights(beta: float, positives: float, negatives: float) -> tuple[float, float]:
    """Inverse effective counts (Cui et al. 2019), scaled to sum to 2."""
    positive, negative = (1 / (1 - beta**count) for count in (positives, negatives))
    return 2 * positive / (positive + negative), 2 * negative / (positive + negative)


class ClassBalanced(LossMethod):
    stackable = True
    space = {"beta": Choice(0.999, (0.9, 0.99, 0.999, 0.9999), legal=(0, 0.99999999))}

    def setup(self) -> None:
        counts = self.task.class_totals.tolist()
        sides = [(count, sum(counts) - count) for count in (counts if self.task.classes > 2 else counts[1:])]
        weights = self.tensor(
            [class_balanced_weights(member["beta"], *own) for member in self.members for own in sides]
        )
        self.positive_weight = self.positive_share * weights[:, :1]
        self.negative_weight = (1 - self.positive_share) * weights[:, 1:]

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        positive, negative = _log_losses(logits, classes)
        return self.positive_weight * positive + self.negative_weight * negative


class CostSensitiveHinge(LossMethod):
    """Charoenphakdee et al. (2021) with one output and no rejection. Linear in c, so the mean cost serves."""

    stackable = True
    uses_costs = True
    space = {"warm_up": COST_WARM_UP}

    def setup(self) -> None:
        self.warm_up = self.column("warm_up")

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        cost, share = self.eased_costs(self.warm_up).mean(-1, keepdim=True), self.positive_share
        misses, alarms = classes.positive_mean((1 - logits).relu()), classes.negative_mean((1 + logits).relu())
        return cost * share * misses + (1 - cost) * (1 - share) * alarms
