"""How workers reach the driver's files and store: directly on one machine, and through an actor in a cluster."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock
from ray.actor import ActorHandle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from wauc.common.files import replacing_folder
from wauc.comparison.record import Record
from wauc.comparison.store import TrialStore
from wauc.data.dataset import Dataset
from wauc.models.backbones import BACKBONE_FILES, backbone_digest

# A file is copied to another node in parts of this size.
_CHUNK_BYTES = 32 << 20


class StorageError(RuntimeError):
    """A fault of the store or of a node's disk, and not of a trial."""


@dataclass(frozen=True)
class DriverFolder:
    """Files on the driver's disk that a worker needs."""

    path: Path
    digest: str
    names: tuple[str, ...]

    @classmethod
    def of_data(cls, data: Dataset) -> "DriverFolder":
        """The files of a prepared dataset."""
        arrays = [path.name for path in data.folder.glob("*.npy")]
        return cls(data.folder, data.fingerprint, ("meta.json", *arrays))

    @classmethod
    def of_backbone(cls, folder: Path) -> "DriverFolder":
        """The files of a pretrained model."""
        return cls(folder, backbone_digest(folder), tuple(BACKBONE_FILES))


class _FileServer:
    """The actor, on the driver's node, through which other nodes use the store and read files."""

    def __init__(self, store: TrialStore) -> None:
        self.store = store

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self.store, method)(*arguments)

    def chunk(self, path: Path, offset: int) -> bytes:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(_CHUNK_BYTES)


class WorkerStore(TrialStore):
    """The driver's store and files, as a worker on any node uses them. Every fault is a `StorageError`.

    The driver makes it, and sends it to the workers. In a cluster they need no shared disk.
    """

    def __init__(self, store: TrialStore, in_cluster: bool) -> None:
        self.location = store.location
        self.is_remote = in_cluster
        self._store = store
        self._driver_node = ray.get_runtime_context().get_node_id()
        self._server = _start_server(store, self._driver_node) if in_cluster else None

    def read(self, kind: str, name: str) -> bytes | None:
        return self._call("read", kind, name)

    def write(self, kind: str, name: str, content: bytes) -> None:
        self._call("write", kind, name, content)

    def delete(self, kind: str, name: str) -> None:
        self._call("delete", kind, name)

    def sizes(self, kind: str) -> dict[str, int]:
        return self._call("sizes", kind)

    def save(self, record: Record, scores: bytes | None = None, weights: bytes | None = None) -> None:
        # One call in place of three.
        self._call("save", record, scores, weights)

    def fetch(self, folder: DriverFolder) -> Path:
        """Where a folder lies on this node. Its trials share one copy, which goes when the cluster's files do."""
        context = ray.get_runtime_context()
        if context.get_node_id() == self._driver_node:
            return folder.path
        copy = Path(context.get_temp_dir(), context.get_session_name(), "wauc", folder.digest)
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(copy.with_suffix(".lock")):
                if not copy.exists():
                    self._copy(folder, copy)
        except OSError as error:
            raise StorageError(f"cannot copy {folder.path} to a worker's {copy.parent}: {error}") from error
        return copy

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            if self._server is None:
                return getattr(self._store, method)(*arguments)
            return ray.get(self._server.call.remote(method, *arguments))
        except Exception as error:
            raise StorageError(f"cannot use {self.location}: {getattr(error, 'cause', error)}") from error

    def _copy(self, folder: DriverFolder, destination: Path) -> None:
        server: Any = self._server
        chunk: bytes
        with replacing_folder(destination) as unfinished:
            for name in folder.names:
                with (unfinished / name).open("wb") as file:
                    while chunk := ray.get(server.chunk.remote(folder.path / name, file.tell())):
                        file.write(chunk)


def _start_server(store: TrialStore, node: str) -> ActorHandle:
    # A bucket's credentials reach this one process, on the driver's own node.
    credentials = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    server: Any = ray.remote(_FileServer).options(
        num_cpus=0,
        max_restarts=-1,
        max_task_retries=-1,
        max_concurrency=4,
        scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
        runtime_env={"env_vars": credentials},
    )
    return server.remote(store)
