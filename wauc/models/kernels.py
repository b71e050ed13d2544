"""Which of torch's kernels a GPU runs."""

from __future__ import annotations

from ..common.deferred import torch


def use_prebuilt_kernels() -> None:
    """Keeps torch from building kernels with Triton, which needs a C compiler. `torch.compile` is not affected.

    Torch would build one for a batched product of inner size 1, and fail without a compiler. Such products arise in
    the backward pass of an MLP or TabM, in any batch of one row, and in users' own networks.
    The switch is for the whole process. It is never turned back, as another thread may be in such a product.
    """
    # Torch 2.11 has only prebuilt kernels, and no such switch.
    overrides = getattr(torch.backends, "python_native", None)
    if overrides is not None and overrides.triton.enabled:
        overrides.triton.enabled = False
