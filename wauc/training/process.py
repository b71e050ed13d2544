"""Process-wide settings that speed up training. Only a process of our own should apply them."""

import ctypes
import platform

import torch

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def tune_process(threads: int) -> None:
    # Saturated sigmoids make subnormal numbers, on which a CPU is many times slower.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each step hands its activations back to the kernel and faults them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 28)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        # Threads other than the first allocate from 64 MB heaps, which only this keeps once they are empty.
        libc.mallopt(_M_TOP_PAD, 1 << 26)
