"""Process-wide settings for training. Only a process of our own should apply them."""

import ctypes
import platform
from dataclasses import dataclass
from typing import Any

import torch

# The numbers of mallopt's parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_TOP_PAD = -2
_M_MMAP_THRESHOLD = -3

_MEGABYTE = 1 << 20


@dataclass(frozen=True)
class TorchSettings:
    """Those of a user's settings of torch that change results, to be carried to a process that trains for them."""

    default_dtype: torch.dtype
    deterministic: int
    cudnn_enabled: bool
    cudnn_deterministic: bool
    cudnn_benchmark: bool
    # Whether products and convolutions of float32 may round to TF32.
    matmul_precision: str
    convolution_precision: str
    # On a CPU: whether oneDNN is used, and how far its products and convolutions of float32 may round.
    onednn_enabled: bool
    onednn_matmul_precision: str
    onednn_convolution_precision: str

    @classmethod
    def current(cls) -> "TorchSettings":
        """The settings of this process."""
        cudnn: Any = torch.backends.cudnn
        onednn: Any = torch.backends.mkldnn
        return cls(
            default_dtype=torch.get_default_dtype(),
            deterministic=torch.get_deterministic_debug_mode(),
            cudnn_enabled=cudnn.enabled,
            cudnn_deterministic=cudnn.deterministic,
            cudnn_benchmark=cudnn.benchmark,
            matmul_precision=torch.backends.cuda.matmul.fp32_precision,
            convolution_precision=cudnn.conv.fp32_precision,
            onednn_enabled=onednn.enabled,
            onednn_matmul_precision=onednn.matmul.fp32_precision,
            onednn_convolution_precision=onednn.conv.fp32_precision,
        )

    def apply(self) -> None:
        """Makes them the settings of this process."""
        if self == self.current():
            return
        cudnn: Any = torch.backends.cudnn
        torch.set_default_dtype(self.default_dtype)
        torch.set_deterministic_debug_mode(self.deterministic)
        cudnn.enabled = self.cudnn_enabled
        cudnn.deterministic = self.cudnn_deterministic
        cudnn.benchmark = self.cudnn_benchmark
        # Torch has an older switch for each. It refuses to read that one while the two disagree.
        torch.backends.cuda.matmul.allow_tf32 = self.matmul_precision == "tf32"
        cudnn.allow_tf32 = self.convolution_precision == "tf32"
        onednn: Any = torch.backends.mkldnn
        onednn.enabled = self.onednn_enabled
        onednn.matmul.fp32_precision = self.onednn_matmul_precision
        onednn.conv.fp32_precision = self.onednn_convolution_precision


def tune_process(threads: int) -> None:
    """Gives torch so many threads, and sets the CPU and the allocator up for training."""
    # Saturated sigmoids make subnormal numbers, on which a CPU is many times slower.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    c_library, _ = platform.libc_ver()
    if c_library == "glibc":
        _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Stops glibc from handing each step's activations back to the kernel, only to fault them in again."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 256 * _MEGABYTE)
    libc.mallopt(_M_TRIM_THRESHOLD, 1024 * _MEGABYTE)
    # Threads other than the first allocate from 64 MB heaps, which only this keeps once they are empty.
    libc.mallopt(_M_TOP_PAD, 64 * _MEGABYTE)
