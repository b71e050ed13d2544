"""Why a trial failed, for the user who must mend it."""

import traceback
from dataclasses import dataclass
from pathlib import Path

from ..common.messages import first_line, redact
from ..common.sources import LIBRARY, is_installed
from ..errors import InputError


@dataclass(frozen=True)
class Failure:
    """One line on what went wrong, and any traceback."""

    summary: str
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """The failure that an error stands for. It names the user's line, even if a library that they called raised."""
        frames = traceback.extract_tb(error.__traceback__)
        # The first frame is the runner's.
        users_frames = [frame for frame in frames[1:] if _is_users_code(Path(frame.filename))]
        if isinstance(error, InputError) and not users_frames:
            # Its message says what to mend, and a line of ours would only mislead.
            return cls(first_line(error))
        frame = users_frames[-1] if users_frames else frames[-1]
        summary = f"{first_line(error)} ({Path(frame.filename).name}, line {frame.lineno})"
        if isinstance(error, InputError):
            return cls(summary)
        return cls(summary, redact("".join(traceback.format_exception(error))))


def _is_users_code(path: Path) -> bool:
    return path.is_file() and not is_installed(path) and not path.resolve().is_relative_to(LIBRARY.resolve())
