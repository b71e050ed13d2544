"""Process-wide settings that speed up training. Only a process of our own should apply them."""

import ctypes
import platform

import torch

# The numbers of mallopt's parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_TOP_PAD = -2
_M_MMAP_THRESHOLD = -3

_MEGABYTE = 1 << 20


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
