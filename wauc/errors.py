"""The errors and the warning for input that the caller can correct."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["InputError", "InputWarning"]

# A longer list would bury the message.
_MOST_NAMES_LISTED = 30


class InputError(ValueError):
    """Bad data or settings. The message names the cause and, where there is one, the fix.

    The `wauc` command prints the message without a traceback, and exits with status 2.
    """


class InputWarning(UserWarning):
    """A warning about data that could be used, though perhaps not as it was meant."""


class SettingError(InputError):
    """A bad value in params.yaml, or in the options that stand for it. The message starts with the key."""


class MissingFileError(InputError):
    """A file that the settings name is not there. A new study may name one that the user has yet to put in place."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt word to the closest known name, or else lists the known names."""
    names = list(known)
    closest = get_close_matches(word, names, n=1)
    if closest:
        return f"Did you mean {closest[0]!r}?"
    listed = ", ".join(names[:_MOST_NAMES_LISTED])
    if len(names) > _MOST_NAMES_LISTED:
        listed += f" and {len(names) - _MOST_NAMES_LISTED} more"
    return f"Choose from: {listed}."
