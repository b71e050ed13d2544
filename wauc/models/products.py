"""Float32 matrix products on a CPU, through whichever of torch's two libraries is quicker there."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

# Thinner products are bound by memory, and MKL has less overhead.
_THINNEST = 16


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for two matrices, or for two equally long stacks of them."""
    return _Product.apply(left, right) if _suits_onednn(left) else left @ right


def untracked_product(left: Tensor, right: Tensor) -> Tensor:
    """The same without the overhead of autograd, for a backward pass that is written out."""
    return _onednn_product(left, right) if _suits_onednn(left) else left @ right


def _suits_onednn(left: Tensor) -> bool:
    return min(left.shape[-2:]) >= _THINNEST and left.dtype == torch.float32 and _onednn_is_exact()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        wants_left, wants_right = context.needs_input_grad
        context.save_for_backward(left if wants_right else None, right if wants_left else None)
        return _onednn_product(left, right)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        left, right = context.saved_tensors
        of_left = None if right is None else product(gradient, right.mT)
        of_right = None if left is None else product(left.mT, gradient)
        return of_left, of_right


def _onednn_product(left: Tensor, right: Tensor) -> Tensor:
    # MKL leaves AVX-512 unused on AMD processors, and torch hands a float32 product to oneDNN only
    # when allowed to round it to bfloat16. oneDNN takes up that permission only where there is AMX.
    settings: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, settings.fp32_precision = settings.fp32_precision, "bf16"
    try:
        return left @ right
    finally:
        settings.fp32_precision = before


@cache
def _onednn_is_exact() -> bool:
    """Whether `_onednn_product` keeps all of float32's digits on this machine."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512" or torch.cpu.get_capabilities().get("amx_tile"):
        return False
    fine = torch.full((256, 256), 1 + 2**-20, dtype=torch.float32, device="cpu")
    return torch.equal(_onednn_product(fine, torch.eye(256, dtype=torch.float32, device="cpu")), fine)
