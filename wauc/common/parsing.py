"""Parses Python's syntax, one thread at a time."""

import ast
import threading
from typing import Literal, overload

# Python 3.11.7 can raise a SystemError if two threads parse at once.
# Loading a .npy file needs this lock too, as NumPy parses the file's header.
PARSING = threading.RLock()


@overload
def parse(source: str | bytes, mode: Literal["exec"] = "exec") -> ast.Module: ...


@overload
def parse(source: str | bytes, mode: Literal["eval"]) -> ast.Expression: ...


def parse(source: str | bytes, mode: str = "exec") -> ast.AST:
    """The syntax tree of a module or, with the mode `eval`, of an expression."""
    with PARSING:
        return ast.parse(source, mode=mode)
