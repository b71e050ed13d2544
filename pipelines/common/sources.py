"""Where the code of wauc and of users' own methods lies, so that it can be hashed and shipped."""

import importlib.util
import shutil
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import wauc

LIBRARY = Path(wauc.__file__).parent
PIPELINES = Path(__file__).parents[1]


def user_source(import_path: str) -> Path:
    """The file, or the top package's folder, that holds `package.module:name`."""
    spec = importlib.util.find_spec(import_path.split(":")[0].split(".")[0])
    assert spec is not None
    return Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))


def is_installed(source: Path) -> bool:
    return any(source.is_relative_to(sysconfig.get_path(kind)) for kind in ("purelib", "platlib"))


def python_files(source: Path) -> list[Path]:
    return sorted(source.rglob("*.py")) if source.is_dir() else [source]


def copy_code(folder: Path, user_sources: Iterable[Path]) -> list[Path]:
    """Copies the code under the names that it is imported by."""
    named = {"wauc": LIBRARY, "wauc_pipelines": PIPELINES} | {source.name: source for source in user_sources}
    for name, source in named.items():
        for file in python_files(source):
            target = folder / name / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    return [folder / name for name in named]
