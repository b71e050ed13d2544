"""Where the code of wauc and of users' own methods lies."""

import importlib.util
import sysconfig
from pathlib import Path

from ..importing import is_import_path

LIBRARY = Path(__file__).parents[1]


def has_source(name: str) -> bool:
    """Whether it names a user's code in a file. A notebook's own classes are in `__main__`."""
    return is_import_path(name) and not name.startswith("__main__:")


def user_source(import_path: str) -> Path:
    """The file, or the top package's folder, that holds `package.module:name`."""
    spec = importlib.util.find_spec(import_path.split(":")[0].split(".")[0])
    assert spec is not None
    return Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))


def is_installed(source: Path) -> bool:
    return any(source.is_relative_to(sysconfig.get_path(kind)) for kind in ("purelib", "platlib"))


def python_files(source: Path) -> list[Path]:
    return sorted(source.rglob("*.py")) if source.is_dir() else [source]
