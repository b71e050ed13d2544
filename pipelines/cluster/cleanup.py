"""Ends Ray's processes and removes their folder when the driver is done, even if it was killed outright.

Ray's agents outlive a driver that dies while they start, and otherwise notice only seconds later.
This file also runs as a script, so it imports nothing of the package.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_MARK = "WAUC_RAY_FOLDER"
# A socket's path may have 103 bytes, and Ray adds up to 68 to ours.
_LONGEST_TEMP = 20
# For a longer one, such as every Mac has. Ray is never started on Windows.
_SHORT_TEMP = "/tmp"


def marks(scratch: Path) -> dict[str, str]:
    """The environment of the processes to end. Without SPT_NOENV, Ray's process titles would overwrite it."""
    return {_MARK: str(scratch), "SPT_NOENV": "1"}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder for Ray. Once we leave it, or die, it goes, and so do the processes that carry its marks."""
    temp = tempfile.gettempdir()
    scratch = tempfile.mkdtemp(prefix="wauc-", dir=temp if len(os.fsencode(temp)) <= _LONGEST_TEMP else _SHORT_TEMP)
    # In a session of its own, so that a signal to the driver's group spares it.
    command = [sys.executable, "-P", __file__, scratch]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True):
        yield Path(scratch)


def _kill_marked(scratch: str) -> int:
    killed = 0
    for process in psutil.process_iter():
        # For some processes of the system, macOS answers with a plain OSError.
        with suppress(psutil.Error, OSError):
            if process.environ().get(_MARK) == scratch:
                process.kill()
                killed += 1
    return killed


def _clean_up_after_driver(scratch: str) -> None:
    # A batch system signals every process of a job, and this one must outlast the others.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # The pipe closes however the driver ends.
    os.read(sys.stdin.fileno(), 1)
    # A process may start another just before it is killed. One that is stuck must not hold us for ever.
    for _ in range(20):
        if not _kill_marked(scratch):
            break
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _clean_up_after_driver(sys.argv[1])
