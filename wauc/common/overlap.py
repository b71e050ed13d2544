"""The check that a command's outputs are none of its inputs, however the paths are spelt or linked."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ..errors import InputError


def require_apart(outputs: Collection[Path], inputs: Iterable[Path], remedy: str) -> None:
    """Refuses an output that is an input, holds an input, or lies in a folder that is an input."""
    existing_outputs = {_real(output): output for output in outputs if os.path.exists(output)}
    for given in inputs:
        for output in outputs:
            if lies_within(given, output):
                raise InputError(f"writing {output} would replace the input {given}. {remedy}")
            if lies_within(output, given):
                raise InputError(f"{output} would be written within the input {given}. {remedy}")
        # To list a large folder takes time, and only an output that exists can be replaced.
        if existing_outputs:
            _require_no_links(given, existing_outputs, remedy)


def lies_within(path: Path, place: Path) -> bool:
    """Whether `path` is the file or folder `place`, or lies somewhere under it. Neither need exist."""
    ancestors = _real_ancestors(path)
    # A link lies in one folder, and its target in another.
    if os.path.islink(path):
        ancestors |= _real_ancestors(path.parent)
    real_place = _real(place)
    return real_place in ancestors or any(_is_same_file(real_place, ancestor) for ancestor in ancestors)


def _require_no_links(folder: Path, outputs: Mapping[Path, Path], remedy: str) -> None:
    """Refuses an output that a link in the input folder leads to. `outputs` has each under its real path."""
    for target in _link_targets(folder, visited=set()):
        for real_output, output in outputs.items():
            if target.is_relative_to(real_output) or real_output.is_relative_to(target):
                raise InputError(f"writing {output} would replace a file that the input {folder} links to. {remedy}")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _real_ancestors(path: Path) -> set[Path]:
    """The real path, and every folder above it."""
    real_path = _real(path)
    return {real_path, *real_path.parents}


def _is_same_file(first: Path, second: Path) -> bool:
    """Whether two paths name one file, also through hard links, mounts and a file system that ignores case."""
    try:
        return first.samefile(second)
    except OSError:
        return False


def _link_targets(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """The real targets of the links anywhere under a folder."""
    if not os.path.isdir(folder) or _real(folder) in visited:
        return
    visited.add(_real(folder))
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield _real(Path(entry))
            if entry.is_dir():
                yield from _link_targets(Path(entry), visited)
