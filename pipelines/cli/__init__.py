"""The `wauc` command. Each command imports what it needs when it runs, so that help is instant."""

import atexit
import errno
import gc
import io
import os
import sys
from typing import NoReturn

from wauc.common.files import DISK_IS_FULL
from wauc.common.messages import StageError, first_line, say
from wauc.errors import InputError, SettingError

from ..common.privacy import switch_off_telemetry

# The exit status for bad input or settings.
_BAD_INPUT = 2
# The exit status when the input was good, and the work could not be done.
_FAILED = 1
# The errors of a path that the user can correct.
_BAD_PATH = (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG)


def main() -> None:
    """Runs the command line. An error that is no bug of wauc's ends in one message, with no traceback."""
    _set_up_process()
    # They register their commands, which the help lists in this order.
    from . import own_data, predict, next_month, stages  # noqa: F401, I001
    from .app import app

    try:
        app(prog_name="wauc")
    except SettingError as error:
        _exit(_BAD_INPUT, f"params.yaml: {error}")
    except InputError as error:
        _exit(_BAD_INPUT, str(error))
    except StageError as error:
        _exit(_FAILED, str(error))
    except MemoryError as error:
        _exit(_FAILED, f"out of memory ({first_line(error)}). Finished work is safe: run again where there is more")
    except OSError as error:
        if error.errno in DISK_IS_FULL:
            _exit(_FAILED, f"the disk is full ({error}). Finished work is safe: free some space, and run again")
        if error.errno in _BAD_PATH:
            _exit(_BAD_INPUT, str(error))
        raise


def _set_up_process() -> None:
    switch_off_telemetry()
    # Importing torch, Ray and MLflow makes millions of objects that never die. Scanning them costs seconds, both while
    # the command runs and when it exits.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Arrow's allocator reserves a gigabyte at a time, which counts against `ulimit -d` though it is never used.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The terminal's encoding may lack a character of a table, or of the user's data.
        sys.stdout.reconfigure(errors="replace")


def _exit(status: int, message: str) -> NoReturn:
    say(f"error: {message}")
    sys.exit(status)
