"""Parses Python's syntax, one thread at a time."""

import ast
import threading
from typing import Any

# Python 3.11.7 can raise a SystemError if two threads parse at once. NumPy parses the header of a .npy file.
PARSING = threading.RLock()


def parse(source: str | bytes, mode: str = "exec") -> Any:
    with PARSING:
        return ast.parse(source, mode=mode)
