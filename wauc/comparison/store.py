"""Where the records, scores and weights of trials lie."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from ..common.files import from_json, to_json
from ..common.messages import StageError, warn
from ..errors import InputError
from .record import FORMAT, Record

# The kinds of file in a store.
RECORDS = "records"
SCORES = "scores"
WEIGHTS = "weights"
CHECKPOINTS = "checkpoints"
TRACES = "traces"
LOGS = "logs"


class TrialStore(ABC):
    """Holds the files of trials, as bytes by kind and name."""

    # Where it is, for messages.
    location: str

    @abstractmethod
    def read(self, kind: str, name: str) -> bytes | None:
        """A file's content, or None if there is no such file."""

    @abstractmethod
    def write(self, kind: str, name: str, content: bytes) -> None:
        """Writes a file, whole or not at all."""

    @abstractmethod
    def delete(self, kind: str, name: str) -> None:
        """Deletes a file, if it is there."""

    @abstractmethod
    def sizes(self, kind: str) -> dict[str, int]:
        """The size in bytes of each file of one kind, by name."""

    def save(self, record: Record, scores: bytes | None = None, weights: bytes | None = None) -> None:
        """Stores a trial. The record goes last, as it is what marks the trial as done."""
        if weights is not None:
            self.write(WEIGHTS, record.id, weights)
        if scores is not None:
            self.write(SCORES, record.id, scores)
        record = replace(record, scores_size=len(scores or b""))
        self.write(RECORDS, record.id, to_json(FORMAT, asdict(record)).encode())

    def record(self, trial: str) -> Record | None:
        """A trial's record, or None if it is missing or damaged."""
        content = self.read(RECORDS, trial)
        if content is None:
            return None
        try:
            return Record(**from_json(content, FORMAT, f"the record of trial {trial}"))
        except InputError:
            raise
        except (ValueError, TypeError):
            warn(f"the record of trial {trial} is damaged, so that trial counts as not done")
            return None

    def logits(self, trial: str) -> dict[str, np.ndarray]:
        """The logits of a trial's best epoch, under `val` and `test`."""
        return self.tensors(SCORES, trial)

    def tensors(self, kind: str, trial: str) -> dict[str, np.ndarray]:
        """A trial's scores or weights. A damaged file is deleted, so that the next sweep makes it again."""
        try:
            return load(self.read(kind, trial) or b"")
        except SafetensorError:
            self.delete(kind, trial)
            raise StageError(f"the {kind} of trial {trial} are missing or damaged. Run `dvc repro` again") from None

    def is_whole(self, kind: str, trial: str) -> bool:
        """Whether a trial's scores or weights are there, and undamaged."""
        with suppress(SafetensorError):
            load(self.read(kind, trial) or b"")
            return True
        return False


class MemoryStore(TrialStore):
    """A store that lasts as long as the process."""

    location = "memory"

    def __init__(self) -> None:
        self._contents: dict[tuple[str, str], bytes] = {}

    def read(self, kind: str, name: str) -> bytes | None:
        return self._contents.get((kind, name))

    def write(self, kind: str, name: str, content: bytes) -> None:
        self._contents[kind, name] = content

    def delete(self, kind: str, name: str) -> None:
        self._contents.pop((kind, name), None)

    def sizes(self, kind: str) -> dict[str, int]:
        return {name: len(content) for (file_kind, name), content in self._contents.items() if file_kind == kind}


class Overlay(MemoryStore):
    """A view of another store, which a sweep may be using. It never changes that store, and keeps what it has read."""

    def __init__(self, below: TrialStore) -> None:
        super().__init__()
        self.below = below
        self.location = below.location

    def read(self, kind: str, name: str) -> bytes | None:
        if (kind, name) not in self._contents:
            content = self.below.read(kind, name)
            if content is not None:
                self.write(kind, name, content)
        return super().read(kind, name)

    def sizes(self, kind: str) -> dict[str, int]:
        return self.below.sizes(kind) | super().sizes(kind)
