"""The smooth hinge of which several losses are made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..common.deferred import torch

if TYPE_CHECKING:
    from torch import Tensor


def softplus(values: Tensor) -> Tensor:
    """log(1 + exp(values)), without overflow."""
    return torch.nn.functional.softplus(values)
