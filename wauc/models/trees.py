"""How trees and other tabular models are stored like a network."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..common.deferred import torch
from .tabular import as_array

if TYPE_CHECKING:
    from torch import Tensor


def as_tensor(content: bytes) -> Tensor:
    """Bytes, such as a library's own model file, in a form that can stand among a model's weights."""
    return torch.from_numpy(as_array(content))
