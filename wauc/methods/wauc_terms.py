"""The outer and inner problems of WAUC learning (Shao et al. 2023), and the implicit gradient.

Scores are (members, rows), thresholds (members, costs), and settings (members, 1, 1) or numbers.
Both problems see a score and a threshold only through their gap, score - threshold, of shape
(members, costs, rows). So every derivative has a closed form, and no second backward pass is needed.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softplus

from ..training.batches import Classes
from .pointwise import cross_entropy

Setting = Tensor | float
DAMPING = 0.1
# Slower thresholds can suit a small model, but lag behind a deep one, whose scores then split towards 0 and 1.
INNER_RATE = 1.0
# The weight of the cross-entropy that holds the scores' scale. With none, as in the paper, they can collapse.
ANCHOR = 1.0
# Where the penalty is too weak to hold an indicator near 1, this keeps the inner problem bounded.
_LARGEST_LEVEL = 1 - 1e-6


def gaps_of(scores: Tensor, thresholds: Tensor) -> Tensor:
    return scores.unsqueeze(-2) - thresholds.unsqueeze(-1)


def _by_gap(values: Any) -> Any:
    """A number, or a line for each class, in the shape that broadcasts over the gaps."""
    return values.unsqueeze(-2) if isinstance(values, Tensor) and values.ndim == 2 else values


def gaussian_kernel(scaled: Tensor) -> tuple[Tensor, Tensor]:
    """The density, and the derivative of its logarithm."""
    return torch.exp(-0.5 * scaled * scaled) / math.sqrt(2 * math.pi), -scaled


def logistic_kernel(scaled: Tensor) -> tuple[Tensor, Tensor]:
    level = scaled.sigmoid()
    return level * (1 - level), 1 - 2 * level


KERNELS = {"gaussian": gaussian_kernel, "logistic": logistic_kernel}


@dataclass(frozen=True)
class OuterProblem:
    """f = 1 - mean over costs of (smoothed true positive rate) * (density of negatives at the threshold)."""

    kernel: str
    beta: Setting
    bandwidth: Setting

    def value_and_slopes(self, gaps: Tensor, classes: Classes) -> tuple[Tensor, Tensor]:
        """f as (members, 1), and its derivative in each gap."""
        flagged = (self.beta * gaps).sigmoid()
        kernel, log_slope = KERNELS[self.kernel](gaps / self.bandwidth)
        hits = flagged * _by_gap(classes.positive_weights)
        densities = kernel * (_by_gap(classes.negative_weights) / self.bandwidth)
        recall, density = hits.sum(-1, keepdim=True), densities.sum(-1, keepdim=True)
        share = -1 / gaps.shape[-2]
        slopes = (share * self.beta * density) * hits * (1 - flagged)
        slopes = slopes.addcmul(densities * log_slope, share * recall / self.bandwidth)
        return 1 - (recall * density).mean(-2), slopes


class SmoothInner:
    """The cost with each step replaced by a sigmoid."""

    def __init__(self, costs: Tensor, positive_share: Setting, classes: Classes, beta: Setting) -> None:
        self.beta, positive_share = beta, _by_gap(positive_share)
        misses = costs[..., None] * positive_share * _by_gap(classes.positive_weights)
        self.flag_none = misses.sum(-1)
        self.prices = (1 - costs[..., None]) * (1 - positive_share) * _by_gap(classes.negative_weights) - misses

    def value(self, gaps: Tensor) -> Tensor:
        return self.flag_none + (self.prices * (self.beta * gaps).sigmoid()).sum(-1)

    def slope(self, gaps: Tensor) -> Tensor:
        """The derivative in each threshold."""
        flagged = (self.beta * gaps).sigmoid()
        return -((self.prices * flagged * (1 - flagged)).sum(-1, keepdim=True) * self.beta).squeeze(-1)

    def curvatures(self, gaps: Tensor) -> Tensor:
        """The second derivative in each gap."""
        flagged = (self.beta * gaps).sigmoid()
        return self.prices * flagged * (1 - flagged) * (1 - 2 * flagged) * (self.beta * self.beta)

    def wall(self, thresholds: Tensor) -> tuple[Setting, Setting]:
        """The slope and curvature of any term in the thresholds alone."""
        return 0.0, 0.0


class PenaltyInner:
    """Theorem 5.3, minimised over each row's relaxed indicator, and divided by M'.

    The division moves no minimiser. It lets one inner rate and one damping serve the whole grid.
    `objective` is the whole of it. `value`, `slope` and `curvatures` cover the terms in the gaps, and
    `wall` the term M * psi(threshold - 1), without which the minimiser sits at 1 whatever the cost.
    """

    def __init__(
        self, costs: Tensor, positive_share: Setting, classes: Classes, kappa: Setting, m: Setting, m_prime: Setting
    ) -> None:
        self.kappa, self.m, self.m_prime = kappa, m, m_prime
        self.weights = _by_gap(classes.positive_weights + classes.negative_weights)
        positive_share, labels = _by_gap(positive_share), _by_gap(classes.labels)
        misses, alarms = costs[..., None] * positive_share, (1 - costs[..., None]) * (1 - positive_share)
        self.flag_none = misses.squeeze(-1)
        self.prices = alarms * (1 - labels) - misses * labels

    def indicators(self, gaps: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's best P or N, and the value of sigmoid(kappa * (P - 1)) that it aims at."""
        levels = ((self.m_prime * gaps - self.prices) / self.m).clamp(0, _LARGEST_LEVEL)
        return (1 + torch.log(levels / (1 - levels)) / self.kappa).clamp(min=0), levels

    def value(self, gaps: Tensor) -> Tensor:
        indicators, _ = self.indicators(gaps)
        rows = self.prices * indicators + self.m_prime * (softplus(self.kappa * gaps) / self.kappa - indicators * gaps)
        rows = rows + self.m * softplus(self.kappa * (indicators - 1)) / self.kappa
        return (((self.weights * rows).sum(-1, keepdim=True) + self.flag_none[..., None]) / self.m_prime).squeeze(-1)

    def objective(self, scores: Tensor, thresholds: Tensor) -> Tensor:
        wall = self.m * softplus(self.kappa * (thresholds.unsqueeze(-1) - 1)) / (self.kappa * self.m_prime)
        return self.value(gaps_of(scores, thresholds)) + wall.squeeze(-1)

    def wall(self, thresholds: Tensor) -> tuple[Setting, Setting]:
        level = (self.kappa * (thresholds.unsqueeze(-1) - 1)).sigmoid()
        slope = self.m / self.m_prime * level
        return slope.squeeze(-1), (slope * self.kappa * (1 - level)).squeeze(-1)

    def slope(self, gaps: Tensor) -> Tensor:
        return (self.weights * (self.indicators(gaps)[0] - (self.kappa * gaps).sigmoid())).sum(-1)

    def curvatures(self, gaps: Tensor) -> Tensor:
        indicators, levels = self.indicators(gaps)
        free = (indicators > 0) & (levels < _LARGEST_LEVEL)
        response = torch.where(free, self.m_prime / (self.m * self.kappa * levels * (1 - levels)), 0)
        step = (self.kappa * gaps).sigmoid()
        return self.weights * (self.kappa * step * (1 - step) - response)


InnerProblem = SmoothInner | PenaltyInner


@torch.no_grad()
def descend(inner: InnerProblem, scores: Tensor, thresholds: Tensor, steps: int, rate: Setting) -> None:
    """Projected gradient steps on the thresholds, in place."""
    for _ in range(steps):
        slope = inner.slope(gaps_of(scores, thresholds)) + inner.wall(thresholds)[0]
        thresholds.sub_(rate * slope).clamp_(0, 1)


def bilevel_loss(
    outer: OuterProblem,
    inner: InnerProblem,
    scores: Tensor,
    thresholds: Tensor,
    classes: Classes,
    damping: float = DAMPING,
) -> Tensor:
    """Has the value of f, and the gradient of f when the thresholds follow the scores."""
    with torch.no_grad():
        gaps = gaps_of(scores, thresholds)
        value, slopes = outer.value_and_slopes(gaps, classes)
        curvatures = inner.curvatures(gaps)
        # The inner Hessian is diagonal. A threshold on a bound does not move with the scores.
        hessian = curvatures.sum(-1) + inner.wall(thresholds)[1]
        follows = (thresholds > 0) & (thresholds < 1)
        pull = torch.where(follows, slopes.sum(-1) / (hessian.abs() + damping), 0).unsqueeze(-1)
        gradient = slopes.addcmul_(curvatures, pull, value=-1).sum(-2)
    return value + ((scores - scores.detach()) * gradient).sum(-1, keepdim=True)


def anchor_loss(logits: Tensor, classes: Classes, positive_share: Setting) -> Tensor:
    """Cross-entropy as a share of the labels' entropy, so that one weight suits any imbalance.

    Nothing in f fixes the scale of the scores, and a proper loss does.
    """
    log: Any = torch.log if isinstance(positive_share, Tensor) else math.log
    entropy = -sum(share * log(share) for share in (positive_share, 1 - positive_share))
    return cross_entropy(logits, classes, positive_share) / entropy
