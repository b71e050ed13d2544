"""Where the code of wauc and of users' own methods lies."""

import ast
import importlib.util
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..importing import is_import_path
from .parsing import parse

# The folder of the package `wauc`.
LIBRARY = Path(__file__).parents[1]
_NOT_USER_MODULES = {*sys.stdlib_module_names, "__main__", "wauc", "wauc_pipelines"}


def has_source(name: str) -> bool:
    """Whether a method's name points to a user's code in a file. A notebook's classes are in `__main__`, and do not."""
    return is_import_path(name) and not name.startswith("__main__:")


def user_source(import_path: str) -> Path:
    """The file, or the top package's folder, that holds `package.module:name`."""
    module, _, _ = import_path.partition(":")
    source = _find_source(_top_level(module))
    assert source is not None
    return source


def user_sources(import_paths: Iterable[str]) -> list[Path]:
    """The sources of the import paths, and of the user's other modules that these import, however indirectly."""
    sources = list(dict.fromkeys(user_source(name) for name in import_paths if has_source(name)))
    # The list grows during the loop, so the imports of each new source are followed in turn.
    for source in sources:
        sources += [imported for imported in _imported_sources(source) if imported not in sources]
    return sources


def is_installed(source: Path) -> bool:
    """Whether a file or folder belongs to an installed package."""
    return "site-packages" in source.parts or "dist-packages" in source.parts


def python_files(source: Path) -> list[Path]:
    """The sorted Python files of a package's folder, or the one file of a module."""
    return sorted(source.rglob("*.py")) if source.is_dir() else [source]


def _imported_sources(source: Path) -> list[Path]:
    """The user's modules that a source imports directly. Installed packages are left out, and are not searched."""
    if is_installed(source):
        return []
    names: set[str] = set()
    for file in python_files(source):
        names |= _imported_names(file.read_bytes())
    imported_sources = []
    for name in sorted(names - _NOT_USER_MODULES):
        imported = _find_source(name)
        if imported is not None and not is_installed(imported):
            imported_sources.append(imported)
    return imported_sources


@cache
def _imported_names(code: bytes) -> set[str]:
    """The top-level modules that the code imports."""
    try:
        tree = parse(code)
    except SyntaxError:
        # A file that does not parse cannot be one that the method uses.
        return set()
    modules = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            modules.add(node.module)
    return {_top_level(module) for module in modules}


def _find_source(name: str) -> Path | None:
    """The folder of a top-level package, or the file of a module. None if there is neither."""
    spec = importlib.util.find_spec(name)
    if spec is None:
        return None
    if spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    if spec.has_location:
        return Path(str(spec.origin))
    return None


def _top_level(module: str) -> str:
    package, _, _ = module.partition(".")
    return package
