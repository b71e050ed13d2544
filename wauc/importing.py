"""Users' own classes and functions, named as `package.module:name`."""

import importlib
import re
from typing import Any

from .errors import InputError

_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def is_import_path(name: str) -> bool:
    return _IMPORT_PATH.fullmatch(name) is not None


def import_named(path: str) -> Any:
    module, name = path.split(":")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(f"cannot import {path!r}: {error}. Install it, or put its file in the study") from error
