"""Atomic writes, content digests and versioned JSON."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError

PARTIAL = ".partial"
DISK_IS_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
# Brings the content of format 1 up to date. Later formats only add fields, which have defaults.
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]


def write_atomically(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `folder` once it is complete."""
    partial = folder.with_name(f".{folder.name}{PARTIAL}")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        if folder.exists():
            shutil.rmtree(folder)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def digest(*parts: Any) -> str:
    """Of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def digest_files(paths: Iterable[Path]) -> str:
    contents = []
    for path in sorted(paths):
        with path.open("rb") as file:
            contents.append([path.name, hashlib.file_digest(file, "sha256").hexdigest()])
    return digest(contents)


def to_json(version: int, content: dict[str, Any]) -> str:
    return json.dumps({"format": version, **content}, indent=1) + "\n"


def from_json(text: str | bytes, version: int, what: str, upgrade: Upgrade | None = None) -> dict[str, Any]:
    """Raises ValueError if the text is damaged, and InputError if a later release wrote it."""
    content = json.loads(text)
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise ValueError("it has no format version")
    if (found := content.pop("format")) > version:
        raise InputError(f"{what} has format {found}, and this wauc reads up to {version}. Upgrade wauc")
    return upgrade(content) if upgrade and found == 1 else content


def read_json(path: Path, version: int, remedy: str, upgrade: Upgrade | None = None) -> dict[str, Any]:
    try:
        return from_json(path.read_bytes(), version, str(path), upgrade)
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} is missing. {remedy}") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from None


def all_files(folder: Path) -> list[Path]:
    """Links to folders are followed, unless they lead back to one that they lie in."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        above = {it.resolve() for it in (Path(parent), *Path(parent).parents)}
        folders[:] = [name for name in folders if Path(parent, name).resolve() not in above]
        files += [Path(parent, name) for name in names]
    return sorted(files)


def is_hidden(relative: Path) -> bool:
    """As are the notes that macOS, Python and Excel keep beside a user's files."""
    return any(part.startswith((".", "__", "_temporary", "~$")) for part in relative.parts)


def is_file(path: Path) -> bool:
    """False too for text that cannot be a path at all."""
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. If it runs out of room, the error says where that is."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno not in DISK_IS_FULL:
            raise
        fix = "Free some space there, or set TMPDIR to a folder with more"
        raise InputError(f"the temporary folder {tempfile.gettempdir()} is full. {fix}") from None
