"""How much more memory this process may take, and handing back what it has freed."""

import ctypes
import platform
from contextlib import suppress
from pathlib import Path

import psutil

# Where versions 2 and 1 of cgroups hold a container's limit.
_CONTAINER_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """The bytes that this process may still take: the least that the machine, a container and `ulimit` leave."""
    process = psutil.Process()
    used = process.memory_info()
    free = psutil.virtual_memory().available
    for path in _CONTAINER_LIMIT_FILES:
        # Without a limit, the file is absent or says "max".
        with suppress(OSError, ValueError):
            container_limit = int(Path(path).read_bytes())
            free = min(free, container_limit - used.rss)
    if psutil.LINUX:
        for resource, taken in {psutil.RLIMIT_AS: used.vms, psutil.RLIMIT_DATA: used.data}.items():
            soft_limit, _ = process.rlimit(resource)
            if soft_limit != psutil.RLIM_INFINITY:
                free = min(free, soft_limit - taken)
    return max(free, 0)


def release_memory() -> None:
    """Hands freed memory back to the system, after a step on a large table.

    glibc would keep that memory, and other processes may need it.
    """
    library, _ = platform.libc_ver()
    if library == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
