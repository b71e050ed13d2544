"""What the stages tell the user along the way. Results go to standard output, and these do not."""

import sys

from .privacy import redact


class StageError(RuntimeError):
    """A stage could not finish, though its input was good."""


def say(message: str) -> None:
    print(redact(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return redact(f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__)
