"""Why a trial failed, for the user who must mend it."""

import traceback
from dataclasses import dataclass
from pathlib import Path

from ..common.messages import first_line, redact
from ..common.sources import LIBRARY, is_installed
from ..errors import InputError


@dataclass(frozen=True)
class Failure:
    summary: str
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """The summary names the user's own line, even if the error came from a library that it called."""
        frames = traceback.extract_tb(error.__traceback__)
        paths = [Path(frame.filename) for frame in frames]
        # The first frame is the runner's.
        own = [at for at, path in enumerate(paths) if at and _is_users(path)]
        at = own[-1] if own else -1
        summary = f"{first_line(error)} ({paths[at].name}, line {frames[at].lineno})"
        return cls(summary, "" if isinstance(error, InputError) else redact("".join(traceback.format_exception(error))))


def _is_users(path: Path) -> bool:
    return path.is_file() and not is_installed(path) and not path.resolve().is_relative_to(LIBRARY.resolve())
