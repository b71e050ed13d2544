"""Users' own classes and functions, named as `package.module:name`."""

import importlib
import re
import traceback
from typing import Any

from .errors import InputError

_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def is_import_path(name: str) -> bool:
    """Whether a name has the form `package.module:name`. Nothing is imported."""
    return _IMPORT_PATH.fullmatch(name) is not None


def import_named(path: str) -> Any:
    """The object at `package.module:name`, whatever it is. Any failure to import it is an `InputError`."""
    module, name = path.split(":")
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        fix = "Install it, or put its file in the study" if isinstance(error, ImportError) else "Correct it"
        raise InputError(f"cannot import {path!r}: {error}{_failing_line(error)}. {fix}") from error


def _failing_line(error: Exception) -> str:
    """The file and line in brackets, if a module's top-level code raised the error. Otherwise empty."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    if frame.name != "<module>":
        return ""
    return f" ({frame.filename}, line {frame.lineno})"
