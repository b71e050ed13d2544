"""How workers reach the driver's files and store: directly on one machine, and through an actor in a cluster."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from wauc.common.files import replacing_folder
from wauc.comparison.store import TrialStore
from wauc.data.dataset import Dataset
from wauc.models.backbones import BACKBONE_FILES, backbone_digest

_CHUNK = 1 << 25


class StorageError(RuntimeError):
    """The fault is the store's, not the trial's."""


@dataclass(frozen=True)
class Bundle:
    """Files on the driver's disk that a worker needs."""

    folder: Path
    digest: str
    names: tuple[str, ...]

    @classmethod
    def of_data(cls, data: Dataset) -> "Bundle":
        return cls(data.folder, data.fingerprint, ("meta.json", *(path.name for path in data.folder.glob("*.npy"))))

    @classmethod
    def of_backbone(cls, folder: Path) -> "Bundle":
        return cls(folder, backbone_digest(folder), tuple(BACKBONE_FILES))


class _Clerk:
    def __init__(self, store: TrialStore) -> None:
        self.store = store

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self.store, method)(*arguments)

    def chunk(self, path: Path, offset: int) -> bytes:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(_CHUNK)


@dataclass(frozen=True)
class Depot:
    store: TrialStore
    driver_node: str
    clerk: Any

    @classmethod
    def open(cls, store: TrialStore, in_cluster: bool) -> "Depot":
        node = ray.get_runtime_context().get_node_id()
        if not in_cluster:
            return cls(store, node, None)
        clerk = ray.remote(_Clerk).options(
            num_cpus=0,
            max_restarts=-1,
            max_task_retries=-1,
            max_concurrency=4,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
            # A bucket's credentials reach this one process, on the driver's own node.
            runtime_env={"env_vars": {name: value for name, value in os.environ.items() if name.startswith("AWS_")}},
        )
        return cls(store, node, clerk.remote(store))

    def call(self, method: str, *arguments: Any) -> Any:
        """A method of the store."""
        try:
            if self.clerk is None:
                return getattr(self.store, method)(*arguments)
            return ray.get(self.clerk.call.remote(method, *arguments))
        except Exception as error:
            raise StorageError(f"cannot use {self.store.location}: {getattr(error, 'cause', error)}") from error

    def fetch(self, bundle: Bundle) -> Path:
        """A folder on this node. Its trials share one copy, which goes when the cluster's files do."""
        context = ray.get_runtime_context()
        if context.get_node_id() == self.driver_node:
            return bundle.folder
        folder = Path(context.get_temp_dir(), context.get_session_name(), "wauc", bundle.digest)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    self._copy(bundle, folder)
        except OSError as error:
            raise StorageError(f"cannot copy {bundle.folder} to a worker's {folder.parent}: {error}") from error
        return folder

    def _copy(self, bundle: Bundle, folder: Path) -> None:
        with replacing_folder(folder) as partial:
            for name in bundle.names:
                with (partial / name).open("wb") as file:
                    while chunk := ray.get(self.clerk.chunk.remote(bundle.folder / name, file.tell())):
                        file.write(chunk)
