"""What wauc tells the user along the way. Results go to standard output, and these do not."""

import re
import sys

_USER_INFO = re.compile(r"(?<=://)[^\s/]\S*@")
_SECRET_OPTION = re.compile(r"(?i)([?&;][\w-]*(?:password|passwd|pwd|secret|token|key|signature)[\w-]*=)[^&;\s'\"]+")


class StageError(RuntimeError):
    """A stage could not finish, though its input was good."""


def redact(text: str) -> str:
    """Keeps credentials out of all that is printed or stored."""
    return _SECRET_OPTION.sub(r"\1***", _USER_INFO.sub("***@", text))


def say(message: str) -> None:
    print(redact(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return redact(f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__)
