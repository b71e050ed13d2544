"""The precision that a network computes in."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from ..common.deferred import torch


@cache
def has_bfloat16() -> bool:
    """Whether the GPU computes in bfloat16. Asking starts CUDA."""
    return torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def float32_convolutions() -> Iterator[None]:
    """A context in which cuDNN keeps all of float32's digits.

    By default it rounds a convolution's inputs to TF32, and scores would then differ from a CPU's.
    """
    settings: Any = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    previous_precision = settings.fp32_precision
    settings.fp32_precision = "ieee"
    try:
        yield
    finally:
        settings.fp32_precision = previous_precision
