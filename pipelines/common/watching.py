"""Notices a file that is edited while a stage reads it.

DVC notes a stage's inputs after the stage has run, so the edited file would pass for the one that was read.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from wauc.common.files import all_files
from wauc.common.messages import StageError


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int


@contextmanager
def unchanged(paths: Sequence[Path], during: str) -> Iterator[None]:
    """Raises StageError after the block if a file at or under these paths has changed. `during` names the block."""
    before = _stamps(paths)
    yield
    after = _stamps(paths)
    edited = [file for file in before.keys() | after.keys() if before.get(file) != after.get(file)]
    if edited:
        raise StageError(f"{min(edited)} changed during {during}. Run again, to use it as it is now")


def _stamps(paths: Sequence[Path]) -> dict[Path, _Stamp]:
    stamps = {}
    for path in paths:
        files = all_files(path) if path.is_dir() else [path]
        for file in files:
            with suppress(FileNotFoundError):
                if file.is_file():
                    stat = file.stat()
                    stamps[file] = _Stamp(stat.st_ino, stat.st_size, stat.st_mtime_ns)
    return stamps
