"""Float32 matrix products on a CPU, through whichever of torch's two libraries, MKL and oneDNN, is quicker there."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

# Products with a shorter side than this are bound by memory, and there MKL has less overhead.
_SHORTEST_SIDE_FOR_ONEDNN = 16


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for two matrices, or for two equally long stacks of them."""
    if _suits_onednn(left):
        return _TrackedProduct.apply(left, right)
    return left @ right


def untracked_product(left: Tensor, right: Tensor) -> Tensor:
    """`product` without the overhead of autograd, for a backward pass that is written out."""
    if _suits_onednn(left):
        return _onednn_product(left, right)
    return left @ right


def _suits_onednn(left: Tensor) -> bool:
    is_thick = min(left.shape[-2:]) >= _SHORTEST_SIDE_FOR_ONEDNN
    return is_thick and left.dtype == torch.float32 and _onednn_is_exact()


class _TrackedProduct(torch.autograd.Function):
    """A product by oneDNN, whose gradients may go through oneDNN too."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        # Each factor is needed only for the other's gradient.
        left_needs_gradient, right_needs_gradient = context.needs_input_grad
        context.save_for_backward(left if right_needs_gradient else None, right if left_needs_gradient else None)
        return _onednn_product(left, right)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        left, right = context.saved_tensors
        left_gradient = None if right is None else product(gradient, right.mT)
        right_gradient = None if left is None else product(left.mT, gradient)
        return left_gradient, right_gradient


def _onednn_product(left: Tensor, right: Tensor) -> Tensor:
    # MKL leaves AVX-512 unused on AMD processors, and torch hands a float32 product to oneDNN only
    # when allowed to round it to bfloat16. oneDNN takes up that permission only where there is AMX.
    settings: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    previous_precision = settings.fp32_precision
    settings.fp32_precision = "bf16"
    try:
        return left @ right
    finally:
        settings.fp32_precision = previous_precision


@cache
def _onednn_is_exact() -> bool:
    """Whether `_onednn_product` keeps all of float32's digits on this machine."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512" or torch.cpu.get_capabilities().get("amx_tile"):
        return False
    # bfloat16 would round these to 1.
    just_above_one = torch.full((256, 256), 1 + 2**-20, dtype=torch.float32, device="cpu")
    identity = torch.eye(256, dtype=torch.float32, device="cpu")
    return torch.equal(_onednn_product(just_above_one, identity), just_above_one)
