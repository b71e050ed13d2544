"""Users' own classes and functions, named as `package.module:name`."""

import importlib
import re
import traceback
from typing import Any

from .errors import InputError

_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def is_import_path(name: str) -> bool:
    return _IMPORT_PATH.fullmatch(name) is not None


def import_named(path: str) -> Any:
    module, name = path.split(":")
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f" ({frame.filename}, line {frame.lineno})" if frame.name == "<module>" else ""
        fix = "Install it, or put its file in the study" if isinstance(error, ImportError) else "Correct it"
        raise InputError(f"cannot import {path!r}: {error}{where}. {fix}") from error
