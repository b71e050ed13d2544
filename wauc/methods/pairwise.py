"""Means over all positive-negative pairs, factorised so that a batch costs O(n).

Logits and scores are (problems, rows), and losses (problems, 1).
"""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from ..common.deferred import torch
from ..space import FROM_ZERO, Choice, Range
from ..training.batches import Classes
from .loss import PAPER_EPOCHS, LossMethod

if TYPE_CHECKING:
    from torch import Tensor


# For so many epochs per `PAPER_EPOCHS`, a partial AUC loss weighs all pairs alike.
_WARM_UP = Range(10, 3, 20, integer=True, legal=FROM_ZERO)
# 2 weights the hard rows of both classes, and 1 only the hard negatives.
_SIDES = Choice(2, (2,), integer=True, legal=(1, 2))


def pairwise_square(scores: Tensor, classes: Classes, positive_weights: Tensor, negative_weights: Tensor) -> Tensor:
    """The mean over pairs of (positive's weight) * (negative's weight) * (1 - positive's score + negative's score)^2.

    With u = 1 - the positive's score and v = the negative's, the square is u^2 + 2uv + v^2. Each of those terms is a
    mean over the positives times a mean over the negatives.
    """
    shortfalls = 1 - scores
    squared_shortfalls = shortfalls * shortfalls
    positive_mass = classes.positive_mean(positive_weights)
    mean_u = classes.positive_mean(positive_weights * shortfalls)
    mean_u_squared = classes.positive_mean(positive_weights * squared_shortfalls)

    squared_scores = scores * scores
    negative_mass = classes.negative_mean(negative_weights)
    mean_v = classes.negative_mean(negative_weights * scores)
    mean_v_squared = classes.negative_mean(negative_weights * squared_scores)
    return mean_u_squared * negative_mass + 2 * mean_u * mean_v + positive_mass * mean_v_squared


class ExponentialAUC(LossMethod):
    """The mean over pairs of exp(gamma * (negative's score - positive's score))."""

    stackable = True
    space = {"gamma": Choice(1.0, (1.0,), legal=(1e-6, 80))}

    def setup(self) -> None:
        self.gamma = self.column("gamma")

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        scaled_scores = self.gamma * logits.sigmoid()
        return classes.positive_mean(torch.exp(-scaled_scores)) * classes.negative_mean(torch.exp(scaled_scores))


class SquareAUC(LossMethod):
    """The square loss over pairs, all weighted alike."""

    stackable = True

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        ones = torch.ones_like(logits)
        return pairwise_square(logits.sigmoid(), classes, ones, ones)


class PartialAUC(LossMethod):
    """Yang et al. (2021): the square loss, weighted towards low positives and high negatives."""

    stackable = True
    shared_settings = ("sides",)

    def setup(self) -> None:
        self.gamma = self.column("gamma")
        self.warm_up_epochs = self.column("warm_up") * self.task.options.epochs / PAPER_EPOCHS

    @abstractmethod
    def emphasis(self, hardness: Tensor) -> Tensor:
        """A row's weight, from how far its score lies from its label."""

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        scores = logits.sigmoid()
        is_warming_up = self.warm_up_epochs > self.now["epochs"]
        # The weights solve an inner problem, and are held while the model steps. If the gradient passed through
        # them, the model could bring them all to 0, and the loss too, by scoring every row 0.
        held_scores = scores.detach()
        negative_weights = torch.where(is_warming_up, 1.0, self.emphasis(held_scores))
        if self.settings["sides"] == 1:
            positive_weights = torch.ones_like(scores)
        else:
            positive_weights = torch.where(is_warming_up, 1.0, self.emphasis(1 - held_scores))
        return pairwise_square(scores, classes, positive_weights, negative_weights)


class PolynomialPartialAUC(PartialAUC):
    """Weights a row by its hardness to the power gamma."""

    space = {"gamma": Choice(0.1, (0.03, 0.05, 0.08, 0.1, 1.0, 3.0, 5.0)), "warm_up": _WARM_UP, "sides": _SIDES}

    def emphasis(self, hardness: Tensor) -> Tensor:
        return torch.exp(self.gamma * torch.log(hardness + 1e-6))


class ExponentialPartialAUC(PartialAUC):
    """Weights a row by 1 - exp(-gamma * its hardness)."""

    space = {"gamma": Range(10.0, 8, 30), "warm_up": _WARM_UP, "sides": _SIDES}

    def emphasis(self, hardness: Tensor) -> Tensor:
        return 1 - torch.exp(-self.gamma * hardness)
