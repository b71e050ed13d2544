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
    """`loss(logits, labels)`, for any optimiser. Its gradient includes the implicit term.

    The thresholds are a buffer: each call in training mode moves them, as batch norm moves its statistics.
    `positive_share` is that of the training set, whatever the batches hold.
    `anchor` weights a cross-entropy that holds the scores' scale. 0 is the paper's literal loss, which can collapse.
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
        if inner_steps < 1 or inner_steps % 1:
            raise InputError(f"inner_steps must be a whole number of at least 1, got {inner_steps}")
        if not 0 <= anchor < math.inf:
            raise InputError(f"anchor must be a finite number of at least 0, got {anchor}")
        self._anchor, self._checked = anchor, False
        self._outer = OuterProblem(kernel, beta, bandwidth)
        self._positive_share, self._inner_steps, self._inner_rate = positive_share, int(inner_steps), inner_rate
        self.register_buffer("costs", torch.tensor(as_costs(costs), dtype=torch.float32))
        self.register_buffer("thresholds", 1 - self.costs)

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        if logits.numel() != labels.numel():
            raise InputError(f"expected one logit per label, got {tuple(logits.shape)} and {tuple(labels.shape)}")
        logits = logits.flatten().to(torch.promote_types(logits.dtype, self.costs.dtype))
        scores = logits.sigmoid()
        # On a GPU this check would make the host wait, so there it is made once.
        if not torch.compiler.is_compiling() and (labels.is_cpu or (labels.is_cuda and not self._checked)):
            self._checked = True
            if not ((labels == -1) | ((labels >= 0) & (labels <= 1))).all():
                raise InputError(f"labels must be 0 and 1, or -1 and 1; got {labels.unique()[:5].tolist()}")
        classes = Classes(labels.flatten().to(scores.dtype).clamp(min=0))
        inner = SmoothInner(self.costs, self._positive_share, classes, self._outer.beta)
        if self.training:
            descend(inner, scores, self.thresholds, self._inner_steps, self._inner_rate)
        loss = bilevel_loss(self._outer, inner, scores, self.thresholds, classes)
        if self._anchor:
            loss = loss + self._anchor * anchor_loss(logits, classes, self._positive_share)
        return loss.squeeze()
