"""The `wauc` command. Each command imports what it needs when it runs, so that help is instant."""

import atexit
import errno
import gc
import io
import os
import sys

from wauc.common.files import DISK_IS_FULL
from wauc.common.messages import StageError, first_line, say
from wauc.errors import InputError, SettingError

from ..common.privacy import switch_off_telemetry


def main() -> None:
    switch_off_telemetry()
    # Importing torch, Ray and MLflow makes millions of objects that never die. Scanning them costs seconds.
    gc.set_threshold(200_000)
    # Arrow's allocator reserves a gigabyte at a time, which counts against `ulimit -d` though it is never used.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    from . import next_month, own_data, predict, stages  # noqa: F401 (they register their commands)
    from .app import app

    try:
        app(prog_name="wauc")
    except SettingError as error:
        _exit(2, f"params.yaml: {error}")
    except InputError as error:
        _exit(2, str(error))
    except StageError as error:
        _exit(1, str(error))
    except MemoryError as error:
        _exit(1, f"out of memory ({first_line(error)}). Finished work is safe: run again where there is more")
    except OSError as error:
        if error.errno in DISK_IS_FULL:
            _exit(1, f"the disk is full ({error}). Finished work is safe: free some space, and run again")
        if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG):
            _exit(2, str(error))
        raise


def _exit(status: int, message: str) -> None:
    say(f"error: {message}")
    sys.exit(status)
