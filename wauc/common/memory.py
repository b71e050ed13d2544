"""How much more memory this process may take, and handing back what it has freed."""

import ctypes
import platform
from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """In bytes: the least that the machine, a container and `ulimit` leave."""
    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free.append(int(Path(path).read_text()) - used.rss)
    if psutil.LINUX:
        limits = (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)
        free += [limit - taken for kind, taken in limits if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY]
    return max(min(free), 0)


def release_memory() -> None:
    """After a step on a large table. glibc keeps what was freed, and other processes may need it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
