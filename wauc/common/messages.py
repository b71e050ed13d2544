"""What wauc tells the user along the way. Messages go to standard error, as standard output is for results."""

import sys
import time
from collections.abc import Sequence

from .credentials import redact

# The characters of an error's text that a message quotes.
_LONGEST_ERROR = 300
# A time is given in the next larger unit once it is this many of the smaller.
_MOST_OF_A_UNIT = 90
# Seconds between two progress lines. A log keeps every line, so it gets few.
_TERMINAL_INTERVAL = 0.5
_LOG_INTERVAL = 15
# A progress line is padded to this width, so that it covers a longer one before it.
_TERMINAL_WIDTH = 79


class StageError(RuntimeError):
    """A stage could not finish, though its input was good."""


def say(message: str) -> None:
    """Prints a message to standard error, without any credentials."""
    print(redact(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Prints a message that is marked as a warning."""
    say(f"warning: {message}")


def printable(text: str) -> str:
    """The text with ? for each character that standard output cannot take. On Windows, a file or pipe takes few."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as 1 row or 1,200 rows."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"


def first_few(names: Sequence[str], most: int) -> str:
    """The names with commas between them, and dots for any beyond the first `most`."""
    if len(names) <= most:
        return ", ".join(names)
    return ", ".join([*names[:most], "..."])


def first_line(error: BaseException) -> str:
    """An error's class and the first line of its text, without any credentials."""
    # Redacted first, as a URL that is cut short no longer shows where its password ends.
    lines = redact(str(error)).strip().splitlines()
    class_name = type(error).__name__
    if not lines:
        return class_name
    return f"{class_name}: {lines[0][:_LONGEST_ERROR]}"


def spoken_time(seconds: float) -> str:
    """How long some work takes, such as 40 s, 12 min or 2.5 h."""
    if seconds < _MOST_OF_A_UNIT:
        return f"{seconds:.0f} s"
    if seconds < _MOST_OF_A_UNIT * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


class ProgressLine:
    """A line of progress, which is rewritten in place on a terminal, and added to a log now and then."""

    def __init__(self) -> None:
        is_notebook = "ipykernel" in sys.modules
        self._on_terminal = sys.stderr.isatty() or is_notebook
        self._last_shown = time.monotonic()

    @property
    def is_due(self) -> bool:
        """Whether it is time to show the next line."""
        interval = _TERMINAL_INTERVAL if self._on_terminal else _LOG_INTERVAL
        return time.monotonic() - self._last_shown >= interval

    def show(self, line: str, last: bool = False) -> None:
        """Prints the line. On a terminal, only the `last` line stays."""
        self._last_shown = time.monotonic()
        if self._on_terminal:
            end = "\n" if last else ""
            print("\r" + line.ljust(_TERMINAL_WIDTH), end=end, file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
