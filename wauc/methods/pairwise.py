"""Means over all positive-negative pairs, factorised so that a batch costs O(n)."""

from abc import abstractmethod

import torch
from torch import Tensor

from ..space import FROM_ZERO, Choice, Range
from ..training.batches import Classes
from .gradient import PAPER_EPOCHS, LossMethod

_WARM_UP = Range(10, 3, 20, integer=True, legal=FROM_ZERO)
_SIDES = Choice(2, (2,), integer=True, legal=(1, 2))


def pairwise_square(scores: Tensor, classes: Classes, positive_weights: Tensor, negative_weights: Tensor) -> Tensor:
    """The pair mean of u * v * (1 - positive score + negative score)^2."""
    gaps = 1 - scores
    positive = [classes.positive_mean(positive_weights * power) for power in (1, gaps, gaps * gaps)]
    negative = [classes.negative_mean(negative_weights * power) for power in (1, scores, scores * scores)]
    return positive[2] * negative[0] + 2 * positive[1] * negative[1] + positive[0] * negative[2]


class ExponentialAUC(LossMethod):
    stackable = True
    space = {"gamma": Choice(1.0, (1.0,), legal=(1e-6, 80))}

    def setup(self) -> None:
        self.gamma = self.column("gamma")

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        scaled = self.gamma * logits.sigmoid()
        return classes.positive_mean(torch.exp(-scaled)) * classes.negative_mean(torch.exp(scaled))


class SquareAUC(LossMethod):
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
    def emphasis(self, hardness: Tensor) -> Tensor: ...

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        scores = logits.sigmoid()
        warming = self.warm_up_epochs > self.now["epochs"]
        # The weights solve an inner problem, and are held while the model steps. If the gradient passed through
        # them, the model could bring them all to 0, and the loss too, by scoring every row 0.
        held = scores.detach()
        positive, negative = (torch.where(warming, 1.0, self.emphasis(it)) for it in (1 - held, held))
        if self.settings["sides"] == 1:
            positive = torch.ones_like(scores)
        return pairwise_square(scores, classes, positive, negative)


class PolynomialPartialAUC(PartialAUC):
    space = {"gamma": Choice(0.1, (0.03, 0.05, 0.08, 0.1, 1.0, 3.0, 5.0)), "warm_up": _WARM_UP, "sides": _SIDES}

    def emphasis(self, hardness: Tensor) -> Tensor:
        return torch.exp(self.gamma * torch.log(hardness + 1e-6))


class ExponentialPartialAUC(PartialAUC):
    space = {"gamma": Range(10.0, 8, 30), "warm_up": _WARM_UP, "sides": _SIDES}

    def emphasis(self, hardness: Tensor) -> Tensor:
        return 1 - torch.exp(-self.gamma * hardness)
