"""The version of the code that a trial depends on. Comments and docstrings are no part of it."""

import ast
import inspect
import sys
from functools import cache
from pathlib import Path

from ..common.files import digest
from ..common.sources import LIBRARY, python_files
from ..methods import get_method
from .candidates import Candidate

_ALWAYS = (LIBRARY / "training" / "loop.py", LIBRARY / "metrics.py")
_JUDGING = tuple(
    LIBRARY / f"{name}.py"
    for name in (
        "comparison/judge",
        "comparison/training",
        "decisions/priced",
        "decisions/rule",
        "data/encoding",
        "data/features",
        "data/dataset",
        "thresholds",
    )
)
# These change messages, never results.
_IRRELEVANT = {LIBRARY / "errors.py", LIBRARY / "importing.py"}


def code_version(candidate: Candidate) -> str:
    """An edit to one method leaves the trials of the others standing."""
    classes = [it for it in get_method(candidate.method).__mro__ if it.__module__.startswith("wauc.")]
    files = _with_imports(frozenset([*_ALWAYS, *(Path(inspect.getfile(it)) for it in classes)]))
    own = {file for source in candidate.user_sources() for file in python_files(source)}
    library = candidate.library and getattr(sys.modules[candidate.library], "__version__", "")
    return digest(sorted(map(_file_version, {*files, *_JUDGING, *own})), library)


@cache
def _with_imports(roots: frozenset[Path]) -> frozenset[Path]:
    found, waiting = set(), list(roots)
    while waiting:
        if (file := waiting.pop()) not in found and file.is_file():
            found.add(file)
            waiting += _relative_imports(file)
    return frozenset(found - _IRRELEVANT)


@cache
def _relative_imports(file: Path) -> list[Path]:
    paths = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            paths += [base.with_suffix(".py"), *(base / f"{alias.name}.py" for alias in node.names)]
    return paths


@cache
def _file_version(file: Path) -> str:
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return digest(ast.unparse(tree))
