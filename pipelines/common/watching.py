"""DVC notes a stage's inputs after it has run, so one edited meanwhile would pass for the one that was read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from wauc.common.files import all_files
from wauc.common.messages import StageError


@contextmanager
def unchanged(paths: Sequence[Path], during: str) -> Iterator[None]:
    before = _stamps(paths)
    yield
    if edited := {path for path, _ in before.items() ^ _stamps(paths).items()}:
        raise StageError(f"{min(edited)} changed during {during}. Run again, to use it as it is now")


def _stamps(paths: Sequence[Path]) -> dict[Path, tuple[int, ...]]:
    stamps: dict[Path, tuple[int, ...]] = {}
    for file in (file for path in paths for file in (all_files(path) if path.is_dir() else [path])):
        with suppress(FileNotFoundError):
            if file.is_file():
                stat = file.stat()
                stamps[file] = stat.st_ino, stat.st_size, stat.st_mtime_ns
    return stamps
