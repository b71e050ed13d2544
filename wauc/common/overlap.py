"""The check that a command's outputs are none of its inputs, however the paths are spelt or linked."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import InputError


def require_apart(outputs: Collection[Path], inputs: Iterable[Path], remedy: str) -> None:
    """Refuses an output that is an input, holds one, or lies in a folder that is one."""
    existing = {_real(output): output for output in outputs if os.path.exists(output)}
    for given in inputs:
        for output in outputs:
            if lies_within(given, output):
                raise InputError(f"writing {output} would replace the input {given}. {remedy}")
            if lies_within(output, given):
                raise InputError(f"{output} would be written within the input {given}. {remedy}")
        for target in _link_targets(given, set()) if existing else ():
            for real, output in existing.items():
                if target.is_relative_to(real) or real.is_relative_to(target):
                    raise InputError(f"writing {output} would replace a file that the input {given} links to. {remedy}")


def lies_within(path: Path, place: Path) -> bool:
    """Whether the path is this file or folder, or lies somewhere under it. Neither need exist."""
    real, real_place = _real(path), _real(place)
    # A link lies in one folder, and what it leads to in another.
    around = {real, *real.parents}
    if os.path.islink(path):
        around |= {_real(path.parent), *_real(path.parent).parents}
    return real_place in around or any(_is_same_file(real_place, candidate) for candidate in around)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_same_file(first: Path, second: Path) -> bool:
    """Sees through hard links, mounts and a file system that ignores case."""
    with suppress(OSError):
        return first.samefile(second)
    return False


def _link_targets(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Where the links anywhere under a folder lead."""
    if not os.path.isdir(folder) or _real(folder) in visited:
        return
    visited.add(_real(folder))
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield _real(Path(entry))
            if entry.is_dir():
                yield from _link_targets(Path(entry), visited)
