"""Updates of lists of tensors. They work in place, as a captured step keeps using the same memory."""

from collections.abc import Sequence

import torch
from torch import Tensor


@torch.no_grad()
def copy_into(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    """Overwrites each target with its source."""
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


@torch.no_grad()
def blend_into(averages: Sequence[Tensor], values: Sequence[Tensor], share: Tensor) -> None:
    """Moves each running average towards its value, by a share of the way."""
    for average, value in zip(averages, values, strict=True):
        average.lerp_(value, share)
