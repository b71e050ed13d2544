"""Atomic writes, content digests, versioned JSON and the listing of folders."""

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

# Ends the name of a file or folder that is still being written.
PARTIAL = ".partial"
# The error numbers of a full disk, a spent quota and a limit on a file's size.
DISK_IS_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
# How the names start of the notes that macOS, Python, Spark and Excel keep beside a user's files.
_HIDDEN_PREFIXES = (".", "__", "_temporary", "~$")
# What Finder and Explorer leave in a folder that they have shown. These count as no files at all.
_FILE_MANAGERS_NOTES = {".DS_Store", "Thumbs.db", "desktop.ini"}

# Brings the content of format 1 up to date. Later formats only add fields, which have defaults.
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]


def write_atomically(path: Path, content: bytes | str) -> None:
    """Writes a file, so that a reader sees either its old content or all of the new."""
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
    """An empty folder to write into, which takes the place of `folder` if the block ends without an error."""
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


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. If its disk fills up, the error names the folder and the fix."""
    try:
        # On Windows, a file that is still open would make the removal fail, and hide the block's result or error.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno not in DISK_IS_FULL:
            raise
        fix = "Free some space there, or set TMPDIR to a folder with more"
        raise InputError(f"the temporary folder {tempfile.gettempdir()} is full. {fix}") from None


def digest(*parts: object) -> str:
    """A hash, in 20 hexadecimal digits, of values that JSON can hold."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def digest_files(paths: Iterable[Path]) -> str:
    """A hash of the files' names and contents, whatever the order of `paths`."""
    names_and_hashes = []
    for path in _in_order(paths):
        with path.open("rb") as file:
            content_hash = hashlib.file_digest(file, "sha256").hexdigest()
        names_and_hashes.append([path.name, content_hash])
    return digest(names_and_hashes)


def to_json(version: int, content: dict[str, Any]) -> str:
    """The content as JSON, with the version of its format under the key `format`."""
    return json.dumps({"format": version, **content}, indent=1) + "\n"


def from_json(text: str | bytes, version: int, what: str, upgrade: Upgrade | None = None) -> dict[str, Any]:
    """The content that `to_json` wrote, in a format up to `version`. `what` names the text in a message.

    Raises ValueError if the text is damaged, and InputError if a later release wrote it.
    """
    content = json.loads(text)
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise ValueError("it has no format version")
    stored_version = content.pop("format")
    if stored_version > version:
        raise InputError(f"{what} has format {stored_version}, and this wauc reads up to {version}. Upgrade wauc")
    if upgrade and stored_version == 1:
        return upgrade(content)
    return content


def read_json(path: Path, version: int, remedy: str, upgrade: Upgrade | None = None) -> dict[str, Any]:
    """The content of a file that `to_json` wrote. `remedy` ends the message about a missing or damaged file."""
    try:
        return from_json(path.read_bytes(), version, str(path), upgrade)
    except InputError:
        # This is a ValueError too, but the file is not damaged.
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} is missing. {remedy}") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from None


def all_files(folder: Path) -> list[Path]:
    """The sorted files at any depth of a folder. A link to a folder is followed, unless that would be a loop."""
    files = []
    for parent_name, subfolders, names in os.walk(folder, followlinks=True):
        parent = Path(parent_name)
        ancestors = {ancestor.resolve() for ancestor in (parent, *parent.parents)}
        # `os.walk` enters only the folders that are left in this list.
        subfolders[:] = [name for name in subfolders if (parent / name).resolve() not in ancestors]
        files += [parent / name for name in names if name not in _FILE_MANAGERS_NOTES]
    return _in_order(files)


def folder_entries(folder: Path) -> list[Path]:
    """The sorted files and subfolders directly in a folder."""
    return _in_order(path for path in folder.iterdir() if path.name not in _FILE_MANAGERS_NOTES)


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """The paths sorted alike on every system. Windows would ignore case, and a folder's rows would split otherwise."""
    return sorted(paths, key=lambda path: path.parts)


def is_hidden(relative: Path) -> bool:
    """Whether a path is, or lies in, a hidden file or one that a program keeps for itself."""
    return any(part.startswith(_HIDDEN_PREFIXES) for part in relative.parts)


def is_file(path: Path) -> bool:
    """Whether the path is an existing file. False too for text that cannot be a path at all."""
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False
