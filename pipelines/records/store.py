"""The files of all trials, in a folder or a bucket."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wauc.common.files import PARTIAL, from_json, to_json, write_atomically
from wauc.common.messages import first_line, say
from wauc.comparison.record import FORMAT
from wauc.comparison.store import LOGS, RECORDS, TrialStore
from wauc.settings.section import bad_setting

from ..study.outputs import STORE_IDENTITY

_SUFFIXES = {RECORDS: "json", LOGS: "log"}


class FileStore(TrialStore):
    def __init__(self, location: str) -> None:
        self.location = location
        self.folder = None if "://" in location else Path(location)

    def read(self, kind: str, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            path = self.path(kind, name)
            return Path(path).read_bytes() if self.folder else self._bucket().cat_file(path)
        return None

    def write(self, kind: str, name: str, content: bytes) -> None:
        if self.folder:
            write_atomically(Path(self.path(kind, name)), content)
        else:
            self._bucket().pipe_file(self.path(kind, name), content)

    def delete(self, kind: str, name: str) -> None:
        with suppress(FileNotFoundError):
            path = self.path(kind, name)
            Path(path).unlink() if self.folder else self._bucket().rm_file(path)

    def sizes(self, kind: str) -> dict[str, int]:
        with suppress(FileNotFoundError):
            if self.folder:
                return {it.stem: it.stat().st_size for it in (self.folder / kind).glob("[!.]*")}
            listed = self._bucket().ls(f"{self.location.rstrip('/')}/{kind}", detail=True, refresh=True)
            return {Path(it["name"]).stem: it["size"] for it in listed}
        return {}

    def identity(self) -> str:
        """Tells this store's MLflow runs from those of other studies. Also shows that the store can be used."""
        try:
            if not (self.read("", STORE_IDENTITY) or b"").endswith(b"}\n"):
                self.write("", STORE_IDENTITY, to_json(FORMAT, {"id": uuid.uuid4().hex}).encode())
            return from_json(self.read("", STORE_IDENTITY) or b"", FORMAT, STORE_IDENTITY)["id"]
        except Exception as error:
            raise bad_setting("sweep.storage", f"cannot use {self.location}: {first_line(error)}") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One stage at a time in a folder. A bucket has no locks, but each write to it is atomic."""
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
        parts = (kind, f"{name}.{_SUFFIXES.get(kind, 'safetensors')}") if kind else (name,)
        return "/".join((self.location.rstrip("/"), *parts))

    def _bucket(self) -> Any:
        import fsspec

        return fsspec.filesystem(self.location.split("://")[0], use_listings_cache=False)
