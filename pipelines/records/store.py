"""The files of all trials, in a folder or a bucket."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from wauc.common.files import PARTIAL, from_json, to_json, write_atomically
from wauc.common.messages import first_line, say
from wauc.comparison.record import FORMAT
from wauc.comparison.store import LOGS, RECORDS, TrialStore
from wauc.settings.section import bad_setting

from ..study.outputs import STORE_IDENTITY

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

# Files of every other kind are safetensors.
_SUFFIXES = {RECORDS: "json", LOGS: "log"}
# In place of a kind, for a file at the top of the store.
_TOP = ""


class FileStore(TrialStore):
    """The store at `sweep.storage`. `folder` is None if that is a bucket's URL."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.folder = None if "://" in location else Path(location)

    def read(self, kind: str, name: str) -> bytes | None:
        path = self.path(kind, name)
        try:
            return Path(path).read_bytes() if self.folder else self._bucket().cat_file(path)
        except FileNotFoundError:
            return None

    def write(self, kind: str, name: str, content: bytes) -> None:
        path = self.path(kind, name)
        if self.folder:
            write_atomically(Path(path), content)
        else:
            self._bucket().pipe_file(path, content)

    def delete(self, kind: str, name: str) -> None:
        path = self.path(kind, name)
        with suppress(FileNotFoundError):
            if self.folder:
                Path(path).unlink()
            else:
                self._bucket().rm_file(path)

    def sizes(self, kind: str) -> dict[str, int]:
        try:
            if self.folder:
                # A name that starts with a dot is of a file that is still being written.
                return {file.stem: file.stat().st_size for file in (self.folder / kind).glob("[!.]*")}
            entries = self._bucket().ls(f"{self.location.rstrip('/')}/{kind}", detail=True, refresh=True)
            return {Path(entry["name"]).stem: entry["size"] for entry in entries}
        except FileNotFoundError:
            return {}

    def identity(self) -> str:
        """The store's id, which tells its MLflow runs from those of other studies. It is made on first use.

        A store that cannot be used is a SettingError.
        """
        try:
            is_whole = (self.read(_TOP, STORE_IDENTITY) or b"").endswith(b"}\n")
            if not is_whole:
                self.write(_TOP, STORE_IDENTITY, to_json(FORMAT, {"id": uuid.uuid4().hex}).encode())
            return from_json(self.read(_TOP, STORE_IDENTITY) or b"", FORMAT, STORE_IDENTITY)["id"]
        except Exception as error:
            raise bad_setting("sweep.storage", f"cannot use {self.location}: {first_line(error)}") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lets one stage at a time use a folder, and clears what a killed one left half written.

        A bucket has no locks, but each write to a bucket is atomic.
        """
        if not self.folder:
            yield
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say(f"Waiting for another wauc that is using {self.folder}")
            lock.acquire()
        try:
            for partial in self.folder.rglob(f".*{PARTIAL}"):
                partial.unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    def path(self, kind: str, name: str) -> str:
        """The path or URL of a file. With no kind, `name` is the whole name of a file at the top of the store."""
        root = self.location.rstrip("/")
        if kind == _TOP:
            return f"{root}/{name}"
        suffix = _SUFFIXES.get(kind, "safetensors")
        return f"{root}/{kind}/{name}.{suffix}"

    def _bucket(self) -> "AbstractFileSystem":
        import fsspec

        protocol, _, _ = self.location.partition("://")
        return fsspec.filesystem(protocol, use_listings_cache=False)
