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

RECORDS, SCORES, WEIGHTS, CHECKPOINTS, LOGS = "records", "scores", "weights", "checkpoints", "logs"
TRACES = "traces"


class TrialStore(ABC):
    """Holds bytes by kind and name."""

    location: str

    @abstractmethod
    def read(self, kind: str, name: str) -> bytes | None: ...

    @abstractmethod
    def write(self, kind: str, name: str, content: bytes) -> None: ...

    @abstractmethod
    def delete(self, kind: str, name: str) -> None: ...

    @abstractmethod
    def sizes(self, kind: str) -> dict[str, int]: ...

    def save(self, record: Record, scores: bytes | None = None, weights: bytes | None = None) -> None:
        """The record goes last: it is what marks the trial as done."""
        for kind, content in ((WEIGHTS, weights), (SCORES, scores)):
            if content is not None:
                self.write(kind, record.id, content)
        record = replace(record, scores_size=len(scores or b""))
        self.write(RECORDS, record.id, to_json(FORMAT, asdict(record)).encode())

    def record(self, trial: str) -> Record | None:
        """None if there is none, or it is damaged."""
        if (content := self.read(RECORDS, trial)) is None:
            return None
        try:
            return Record(**from_json(content, FORMAT, f"the record of trial {trial}"))
        except InputError:
            raise
        except (ValueError, TypeError):
            warn(f"the record of trial {trial} is damaged, so that trial counts as not done")
            return None

    def logits(self, trial: str) -> dict[str, np.ndarray]:
        """Of the best epoch, under `val` and `test`."""
        return self.tensors(SCORES, trial)

    def tensors(self, kind: str, trial: str) -> dict[str, np.ndarray]:
        try:
            return load(self.read(kind, trial) or b"")
        except SafetensorError:
            self.delete(kind, trial)
            raise StageError(f"the {kind} of trial {trial} are missing or damaged. Run `dvc repro` again") from None

    def is_whole(self, kind: str, trial: str) -> bool:
        with suppress(SafetensorError):
            load(self.read(kind, trial) or b"")
            return True
        return False


class MemoryStore(TrialStore):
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
        return {name: len(content) for (own, name), content in self._contents.items() if own == kind}


class Overlay(MemoryStore):
    """Reads another store, which a sweep may be using, and never changes it. What it has read stays as it was."""

    def __init__(self, below: TrialStore) -> None:
        super().__init__()
        self.below, self.location = below, below.location

    def read(self, kind: str, name: str) -> bytes | None:
        if (kind, name) not in self._contents and (content := self.below.read(kind, name)) is not None:
            self.write(kind, name, content)
        return super().read(kind, name)

    def sizes(self, kind: str) -> dict[str, int]:
        return self.below.sizes(kind) | super().sizes(kind)
