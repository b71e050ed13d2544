"""The error for input that the caller can correct."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["InputError", "InputWarning"]


class InputError(ValueError):
    """Bad data or settings. The message names the cause and, where there is one, the fix."""


class InputWarning(UserWarning):
    """Data that could be used, though perhaps not as it was meant."""


class SettingError(InputError):
    """A bad value in params.yaml, or in the options that stand for it. The message starts with the key."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt name to the right ones."""
    names = list(known)
    close = get_close_matches(word, names, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    more = f" and {len(names) - 30} more" if len(names) > 30 else ""
    return f"Choose from: {', '.join(names[:30])}{more}."
