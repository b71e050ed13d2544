"""What wauc tells the user along the way. Messages go to standard error, as standard output is for results."""

import shutil
import sys
import time
from collections.abc import Sequence

from .credentials import redact

# The characters of an error's text that a message quotes.
_LONGEST_ERROR = 300
# A time is given in the next larger unit once it is this many of the smaller.
_MOST_OF_A_UNIT = 90
# From this many hours on, a time is given in days.
_MOST_HOURS = 72
# Seconds between two progress lines on a terminal.
_TERMINAL_INTERVAL = 0.5
# A log keeps every line. So it gets the next after this share of the time so far, within these bounds in seconds.
_LOG_SHARE = 0.1
_LOG_INTERVALS = (15, 300)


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
    """How long some work takes, such as 40 s, 12 min, 2.5 h or 19 days."""
    if seconds < _MOST_OF_A_UNIT:
        return f"{seconds:.0f} s"
    if seconds < _MOST_OF_A_UNIT * 60:
        return f"{seconds / 60:.0f} min"
    hours = seconds / 3600
    if hours < _MOST_HOURS:
        return f"{hours:.1f} h"
    return f"{hours / 24:,.0f} days"


class ProgressLine:
    """A line of progress, which is rewritten in place on a terminal, and added to a log now and then."""

    def __init__(self) -> None:
        self._in_notebook = "ipykernel" in sys.modules
        self._on_terminal = sys.stderr.isatty() or self._in_notebook
        self._began = self._last_shown = time.monotonic()
        self._last_length = 0

    @property
    def is_due(self) -> bool:
        """Whether it is time to show the next line."""
        waited = time.monotonic() - self._last_shown
        if self._on_terminal:
            return waited >= _TERMINAL_INTERVAL
        shortest, longest = _LOG_INTERVALS
        return waited >= min(max(_LOG_SHARE * (self._last_shown - self._began), shortest), longest)

    def show(self, line: str, last: bool = False) -> None:
        """Prints the line. On a terminal, only the `last` line stays."""
        self._last_shown = time.monotonic()
        if not self._on_terminal:
            print(line, file=sys.stderr, flush=True)
            return
        if not (last or self._in_notebook):
            # A line that wraps cannot be written over.
            line = line[: shutil.get_terminal_size().columns - 1]
        print("\r" + line.ljust(self._last_length), end="\n" if last else "", file=sys.stderr, flush=True)
        self._last_length = len(line)
