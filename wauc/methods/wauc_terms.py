"""The outer and inner problems of WAUC learning (Shao et al. 2023), and the implicit gradient.

    s      a row's score, in [0, 1]               `scores`, as (problems, rows)
    tau    the threshold for a cost c             `thresholds`, as (problems, costs)
    p      the share of positives in training     `positive_share`
    f      the outer objective, 1 - WAUC          `OuterProblem`, which the model descends
    g      the inner objective, near the cost     `SmoothInner` or `PenaltyInner`, which the thresholds descend

Both problems see a score and a threshold only through their gap, s - tau, of shape (problems, costs, rows). So every
derivative has a closed form, and no second backward pass is needed. The axis of problems may be left out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from ..common.deferred import torch
from ..training.batches import Classes
from ..training.updates import without_gradients
from .pointwise import cross_entropy
from .softplus import softplus

if TYPE_CHECKING:
    from torch import Tensor


# A number, or a tensor with one for each problem. Where it meets the gaps, that tensor is (problems, 1, 1).
Setting: TypeAlias = "Tensor | float"
_Values = TypeVar("_Values", bound=Setting)

# Added to the size of the inner problem's curvature before dividing by it, as that can be zero or negative.
DAMPING = 0.1
# Slower thresholds can suit a small model, but lag behind a deep one, whose scores then split towards 0 and 1.
INNER_RATE = 1.0
# The weight of the cross-entropy that holds the scores' scale. With none, as in the paper, they can collapse.
ANCHOR = 1.0
# Where the penalty is too weak to hold an indicator near 1, this keeps the inner problem bounded.
_LARGEST_LEVEL = 1 - 1e-6


def gaps_of(scores: Tensor, thresholds: Tensor) -> Tensor:
    """s - tau for every cost and row, as (problems, costs, rows)."""
    return scores.unsqueeze(-2) - thresholds.unsqueeze(-1)


def _per_gap(values: _Values) -> _Values:
    """The values in a shape that broadcasts over the gaps. Those with an axis of classes gain an axis of costs."""
    if isinstance(values, torch.Tensor) and values.ndim == 2:
        return values.unsqueeze(-2)  # type: ignore[return-value]
    return values


def gaussian_kernel(scaled_gaps: Tensor) -> tuple[Tensor, Tensor]:
    """The standard normal density, and the derivative of its logarithm."""
    density = torch.exp(-0.5 * scaled_gaps * scaled_gaps) / math.sqrt(2 * math.pi)
    return density, -scaled_gaps


def logistic_kernel(scaled_gaps: Tensor) -> tuple[Tensor, Tensor]:
    """The standard logistic density, and the derivative of its logarithm."""
    cumulative = scaled_gaps.sigmoid()
    return cumulative * (1 - cumulative), 1 - 2 * cumulative


KERNELS = {"gaussian": gaussian_kernel, "logistic": logistic_kernel}


@dataclass(frozen=True)
class OuterProblem:
    """f = 1 - the mean over costs of (true positive rate at tau) * (density of the negatives' scores at tau).

    In the rate, sigmoid(beta * gap) stands for "s > tau". The density is a kernel estimate of this bandwidth.
    """

    kernel: str
    beta: Setting
    bandwidth: Setting

    def value_and_slopes(self, gaps: Tensor, classes: Classes) -> tuple[Tensor, Tensor]:
        """f as (problems, 1), and its derivative in each gap as (problems, costs, rows)."""
        flagged = (self.beta * gaps).sigmoid()
        kernel, kernel_log_slope = KERNELS[self.kernel](gaps / self.bandwidth)
        recall_terms = flagged * _per_gap(classes.positive_weights)
        density_terms = kernel * (_per_gap(classes.negative_weights) / self.bandwidth)
        recall = recall_terms.sum(-1, keepdim=True)  # (problems, costs, 1)
        density = density_terms.sum(-1, keepdim=True)  # (problems, costs, 1)

        # The product rule: positives act through the recall, and negatives through the density.
        cost_count = gaps.shape[-2]
        per_cost = -1 / cost_count
        through_recall = (per_cost * self.beta * density) * recall_terms * (1 - flagged)
        slopes = through_recall.addcmul(density_terms * kernel_log_slope, per_cost * recall / self.bandwidth)
        return 1 - (recall * density).mean(-2), slopes


class SmoothInner:
    """g = c * p * (miss rate) + (1 - c) * (1 - p) * (false alarm rate), with sigmoid(beta * gap) for "s > tau".

    `costs` is (costs,) or (problems, costs).
    """

    def __init__(self, costs: Tensor, positive_share: Setting, classes: Classes, beta: Setting) -> None:
        self.beta = beta
        costs = costs[..., None]
        positive_share = _per_gap(positive_share)
        # (costs, rows), or (problems, costs, rows).
        miss_costs = costs * positive_share * _per_gap(classes.positive_weights)
        alarm_costs = (1 - costs) * (1 - positive_share) * _per_gap(classes.negative_weights)
        self.cost_of_no_flags = miss_costs.sum(-1)
        # What flagging each row adds to g.
        self.flag_costs = alarm_costs - miss_costs

    def value(self, gaps: Tensor) -> Tensor:
        """g, as (problems, costs)."""
        flagged = (self.beta * gaps).sigmoid()
        return self.cost_of_no_flags + (self.flag_costs * flagged).sum(-1)

    def slope(self, gaps: Tensor) -> Tensor:
        """The derivative of `value` in each threshold, as (problems, costs)."""
        flagged = (self.beta * gaps).sigmoid()
        slope_in_gaps = (self.flag_costs * flagged * (1 - flagged)).sum(-1, keepdim=True) * self.beta
        return -slope_in_gaps.squeeze(-1)

    def curvatures(self, gaps: Tensor) -> Tensor:
        """The second derivative of `value` in each gap, as (problems, costs, rows)."""
        flagged = (self.beta * gaps).sigmoid()
        return self.flag_costs * flagged * (1 - flagged) * (1 - 2 * flagged) * (self.beta * self.beta)

    def wall_slope(self, thresholds: Tensor) -> Setting:
        """0, as this problem has no term in the thresholds alone."""
        return 0.0

    def wall_curvature(self, thresholds: Tensor) -> Setting:
        """0, as this problem has no term in the thresholds alone."""
        return 0.0


class PenaltyInner:
    """The paper's Theorem 5.3, minimised over each row's relaxed indicator, and divided by M'.

    A row's indicator I (the paper's P for a positive, and N for a negative) stands for "s > tau". With
    psi(x) = softplus(kappa * x) / kappa, the row adds to g, in the mean over its class,

        I * (the cost of flagging it) + M' * (psi(gap) - I * gap) + M * psi(I - 1).

    `value`, `slope` and `curvatures` cover these terms. The "wall" is one more, M * psi(tau - 1), without which the
    minimiser sits at 1 whatever the cost. `objective` is the whole of g.

    The division by M' moves no minimiser. It lets one inner rate and one damping serve the whole grid.
    """

    def __init__(
        self, costs: Tensor, positive_share: Setting, classes: Classes, kappa: Setting, m: Setting, m_prime: Setting
    ) -> None:
        self.kappa = kappa
        self.m = m
        self.m_prime = m_prime
        self.row_weights = _per_gap(classes.positive_weights + classes.negative_weights)
        costs = costs[..., None]
        positive_share = _per_gap(positive_share)
        labels = _per_gap(classes.labels)
        # (costs, 1), or (problems, costs, 1).
        miss_cost = costs * positive_share
        alarm_cost = (1 - costs) * (1 - positive_share)
        self.cost_of_no_flags = miss_cost
        self.flag_costs = alarm_cost * (1 - labels) - miss_cost * labels

    def objective(self, scores: Tensor, thresholds: Tensor) -> Tensor:
        """g with its wall, as (problems, costs)."""
        wall = self.m * softplus(self.kappa * (thresholds.unsqueeze(-1) - 1)) / (self.kappa * self.m_prime)
        return self.value(gaps_of(scores, thresholds)) + wall.squeeze(-1)

    def value(self, gaps: Tensor) -> Tensor:
        """g without its wall, as (problems, costs)."""
        indicators = self._indicators(self._levels(gaps))
        disagreement = softplus(self.kappa * gaps) / self.kappa - indicators * gaps
        excess_penalty = self.m * softplus(self.kappa * (indicators - 1)) / self.kappa
        row_terms = self.flag_costs * indicators + self.m_prime * disagreement + excess_penalty
        total = (self.row_weights * row_terms).sum(-1, keepdim=True) + self.cost_of_no_flags
        return (total / self.m_prime).squeeze(-1)

    def slope(self, gaps: Tensor) -> Tensor:
        """The derivative of `value` in each threshold, as (problems, costs)."""
        indicators = self._indicators(self._levels(gaps))
        return (self.row_weights * (indicators - (self.kappa * gaps).sigmoid())).sum(-1)

    def curvatures(self, gaps: Tensor) -> Tensor:
        """The second derivative of `value` in each gap, as (problems, costs, rows)."""
        levels = self._levels(gaps)
        # An indicator that lies on neither bound moves with its gap.
        is_free = (self._indicators(levels) > 0) & (levels < _LARGEST_LEVEL)
        indicator_slopes = torch.where(is_free, self.m_prime / (self.m * self.kappa * levels * (1 - levels)), 0)
        flagged = (self.kappa * gaps).sigmoid()
        return self.row_weights * (self.kappa * flagged * (1 - flagged) - indicator_slopes)

    def wall_slope(self, thresholds: Tensor) -> Setting:
        """The wall's derivative in each threshold, as (problems, costs)."""
        return (self.m / self.m_prime * self._wall_level(thresholds)).squeeze(-1)

    def wall_curvature(self, thresholds: Tensor) -> Setting:
        """The wall's second derivative in each threshold, as (problems, costs)."""
        level = self._wall_level(thresholds)
        return (self.m / self.m_prime * level * self.kappa * (1 - level)).squeeze(-1)

    def _wall_level(self, thresholds: Tensor) -> Tensor:
        """psi'(tau - 1), as (problems, costs, 1)."""
        return (self.kappa * (thresholds.unsqueeze(-1) - 1)).sigmoid()

    def _levels(self, gaps: Tensor) -> Tensor:
        """The value of psi'(I - 1) at which each row's term has no slope in I."""
        return ((self.m_prime * gaps - self.flag_costs) / self.m).clamp(0, _LARGEST_LEVEL)

    def _indicators(self, levels: Tensor) -> Tensor:
        """Each row's best I, which is at least 0. psi' is a sigmoid, and this is its inverse."""
        return (1 + torch.log(levels / (1 - levels)) / self.kappa).clamp(min=0)


InnerProblem = SmoothInner | PenaltyInner


@without_gradients
def descend(inner: InnerProblem, scores: Tensor, thresholds: Tensor, steps: int, rate: Setting) -> None:
    """Moves the thresholds, in place, by gradient steps on g that stay within [0, 1]."""
    for _ in range(steps):
        slope = inner.slope(gaps_of(scores, thresholds)) + inner.wall_slope(thresholds)
        thresholds.sub_(rate * slope).clamp_(0, 1)


def with_gradient(value: Tensor, scores: Tensor, gradient: Tensor) -> Tensor:
    """A loss of (problems, 1) that equals `value`, and has this (problems, rows) gradient in the scores."""
    return value + ((scores - scores.detach()) * gradient).sum(-1, keepdim=True)


def bilevel_loss(
    outer: OuterProblem,
    inner: InnerProblem,
    scores: Tensor,
    thresholds: Tensor,
    classes: Classes,
    damping: float = DAMPING,
) -> Tensor:
    """f as (problems, 1), with the gradient that f has when the thresholds follow the scores.

    By the implicit function theorem, a threshold follows a score at (g's curvature in their gap) / (g's curvature in
    the threshold). The inner Hessian is diagonal, so that is a plain division.
    """
    with torch.no_grad():
        gaps = gaps_of(scores, thresholds)
        value, slopes = outer.value_and_slopes(gaps, classes)
        curvatures = inner.curvatures(gaps)
        hessian = curvatures.sum(-1) + inner.wall_curvature(thresholds)  # (problems, costs)
        # A threshold on a bound does not move with the scores.
        follows_scores = (thresholds > 0) & (thresholds < 1)
        slope_over_hessian = torch.where(follows_scores, slopes.sum(-1) / (hessian.abs() + damping), 0)
        total_slopes = slopes.addcmul_(curvatures, slope_over_hessian.unsqueeze(-1), value=-1)
        gradient = total_slopes.sum(-2)  # (problems, rows)
    return with_gradient(value, scores, gradient)


def anchor_loss(logits: Tensor, classes: Classes, positive_share: Setting) -> Tensor:
    """Cross-entropy as a share of the labels' entropy, so that one weight suits any imbalance.

    Nothing in f fixes the scale of the scores, and a proper loss does.
    """
    return cross_entropy(logits, classes, positive_share) / _entropy(positive_share)


def _entropy(share: Setting) -> Setting:
    if isinstance(share, torch.Tensor):
        return -(share * share.log() + (1 - share) * (1 - share).log())
    return -(share * math.log(share) + (1 - share) * math.log(1 - share))
