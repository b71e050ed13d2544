"""What wauc tells the user along the way. Results go to standard output, and these do not."""

import sys
import time
from collections.abc import Sequence

from .credentials import redact


class StageError(RuntimeError):
    """A stage could not finish, though its input was good."""


def say(message: str) -> None:
    print(redact(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """The names with commas between them, and dots for any beyond the first `most`."""
    return ", ".join(names if len(names) <= most else [*names[:most], "..."])


def first_line(error: BaseException) -> str:
    # Redacted first, as a URL that is cut short no longer shows where its password ends.
    lines = redact(str(error)).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__


def spoken_time(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class ProgressLine:
    """Rewritten in place on a terminal, and added to a log now and then."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._shown = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._shown >= (0.5 if self._on_terminal else 15)

    def show(self, line: str, last: bool = False) -> None:
        self._shown, end = time.monotonic(), "\n" * (last or not self._on_terminal)
        print(f"\r{line:<79}" if self._on_terminal else line, end=end, file=sys.stderr, flush=True)
