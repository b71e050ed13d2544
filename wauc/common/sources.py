"""Where the code of wauc and of users' own methods lies."""

import ast
import importlib.util
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..importing import is_import_path
from .parsing import parse

LIBRARY = Path(__file__).parents[1]
_NOT_USERS = {*sys.stdlib_module_names, "__main__", "wauc", "wauc_pipelines"}


def has_source(name: str) -> bool:
    """Whether it names a user's code in a file. A notebook's own classes are in `__main__`."""
    return is_import_path(name) and not name.startswith("__main__:")


def user_source(import_path: str) -> Path:
    """The file, or the top package's folder, that holds `package.module:name`."""
    source = _source(import_path.split(":")[0].split(".")[0])
    assert source is not None
    return source


def user_sources(import_paths: Iterable[str]) -> list[Path]:
    """Their sources, and those of the user's other modules that these import, however indirectly."""
    sources = list(dict.fromkeys(user_source(name) for name in import_paths if has_source(name)))
    for source in sources:
        files = [] if is_installed(source) else python_files(source)
        names = {name for file in files for name in _imported(file.read_bytes())} - _NOT_USERS
        helpers = [it for it in map(_source, sorted(names)) if it and not is_installed(it)]
        sources += [it for it in helpers if it not in sources]
    return sources


def is_installed(source: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(source.parts)


def _source(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    places = list(spec.submodule_search_locations or [str(spec.origin)] * spec.has_location) if spec else []
    return Path(places[0]) if places else None


@cache
def _imported(code: bytes) -> set[str]:
    """The top-level names. A file that does not parse cannot be one that the method uses."""
    names = set()
    with suppress(SyntaxError):
        for node in ast.walk(parse(code)):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return {name.split(".")[0] for name in names}


def python_files(source: Path) -> list[Path]:
    return sorted(source.rglob("*.py")) if source.is_dir() else [source]
