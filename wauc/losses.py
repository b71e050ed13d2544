"""The WAUC loss for a training loop of your own."""

import math

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from .decisions.cost_sets import CostSet, as_costs
from .errors import InputError, suggest
from .methods.wauc_terms import (
    ANCHOR,
    INNER_RATE,
    KERNELS,
    OuterProblem,
    SmoothInner,
    anchor_loss,
    bilevel_loss,
    descend,
)
from .training.batches import Classes

__all__ = ["WAUCLoss"]


class WAUCLoss(nn.Module):
    """The weighted AUC loss of Shao et al. (2023), for any torch model and optimiser.

    Its value is 1 - WAUC, smoothed, at thresholds that minimise the cost. Its gradient includes the implicit term:
    how those thresholds would follow a change in the scores.

    The loss has no parameters. Its thresholds are a buffer that each call in training mode moves, as batch norm moves
    its statistics. So call `.to(device)` and `.eval()` on it, and save its `state_dict()` to resume.

    Args:
        costs: The costs to train for, each miss / (miss + false alarm): a number, several, a `CostSet`, or a
            specification such as "uniform(0.5,1)".
        positive_share: The share of positives in the training set, even if the batches oversample them.
        kernel: "gaussian" or "logistic". It estimates the density of the negatives' scores at each threshold.
        beta: The steepness of the sigmoids that stand for "score above threshold".
        bandwidth: The kernel's width, on scores from 0 to 1.
        inner_steps: How many gradient steps the thresholds take in each call.
        inner_rate: The size of those steps.
        anchor: The weight of a cross-entropy that holds the scores' scale. 0 is the paper's literal loss, under
            which the scores can collapse.

    Attributes:
        costs: The cost set, as (costs,).
        thresholds: The score above which a row is flagged at each cost, as (costs,).

    Example:
        >>> import torch
        >>> rows, labels = torch.randn(200, 5), torch.arange(200) < 40
        >>> network = torch.nn.Linear(5, 1)
        >>> optimizer = torch.optim.AdamW(network.parameters())
        >>> loss = WAUCLoss("uniform(0.5,1)", positive_share=0.2)
        >>> loss(network(rows), labels).backward()
        >>> optimizer.step()
    """

    costs: Tensor
    thresholds: Tensor

    def __init__(
        self,
        costs: ArrayLike | CostSet,
        positive_share: float,
        *,
        kernel: str = "gaussian",
        beta: float = 7.0,
        bandwidth: float = 0.2,
        inner_steps: int = 3,
        inner_rate: float = INNER_RATE,
        anchor: float = ANCHOR,
    ) -> None:
        super().__init__()
        if kernel not in KERNELS:
            raise InputError(f"unknown kernel {kernel!r}. {suggest(kernel, KERNELS)}")
        if not 0 < positive_share < 1:
            raise InputError(f"positive_share must lie strictly between 0 and 1, got {positive_share}")
        for name, value in {"beta": beta, "bandwidth": bandwidth, "inner_rate": inner_rate}.items():
            if not 0 < value < math.inf:
                raise InputError(f"{name} must be a finite number above 0, got {value}")
        if inner_steps < 1 or inner_steps % 1 != 0:
            raise InputError(f"inner_steps must be a whole number of at least 1, got {inner_steps}")
        if not 0 <= anchor < math.inf:
            raise InputError(f"anchor must be a finite number of at least 0, got {anchor}")
        self._outer = OuterProblem(kernel, beta, bandwidth)
        self._positive_share = positive_share
        self._inner_steps = int(inner_steps)
        self._inner_rate = inner_rate
        self._anchor = anchor
        self._has_checked_labels = False
        self.register_buffer("costs", torch.tensor(as_costs(costs), dtype=torch.float32))
        self.register_buffer("thresholds", 1 - self.costs)

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The loss of one batch, which should hold both classes. In training mode the thresholds move first.

        Args:
            logits: One for each row, as (rows,) or (rows, 1), in any precision.
            labels: One for each row: 0 and 1, or -1 and 1.

        Returns:
            A scalar, in at least float32.
        """
        if logits.numel() != labels.numel():
            raise InputError(f"expected one logit per label, got {tuple(logits.shape)} and {tuple(labels.shape)}")
        self._check_labels(labels)
        logits = logits.flatten().to(torch.promote_types(logits.dtype, self.costs.dtype))
        scores = logits.sigmoid()
        # The clamp turns a label of -1 into 0.
        classes = Classes(labels.flatten().to(scores.dtype).clamp(min=0))

        inner = SmoothInner(self.costs, self._positive_share, classes, self._outer.beta)
        if self.training:
            descend(inner, scores, self.thresholds, self._inner_steps, self._inner_rate)
        loss = bilevel_loss(self._outer, inner, scores, self.thresholds, classes)
        if self._anchor:
            loss = loss + self._anchor * anchor_loss(logits, classes, self._positive_share)
        return loss.squeeze()

    def _check_labels(self, labels: Tensor) -> None:
        """Refuses labels outside [0, 1], but for -1. On a GPU the check makes the host wait, so it is made once."""
        if torch.compiler.is_compiling():
            return
        is_due = labels.is_cpu or (labels.is_cuda and not self._has_checked_labels)
        if not is_due:
            return
        self._has_checked_labels = True
        is_valid = (labels == -1) | ((labels >= 0) & (labels <= 1))
        if not is_valid.all():
            raise InputError(f"labels must be 0 and 1, or -1 and 1; got {labels.unique()[:5].tolist()}")
