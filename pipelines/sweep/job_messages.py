"""What the driver and a worker send each other. The driver imports these without torch."""

from dataclasses import dataclass, field
from typing import NamedTuple

from wauc.comparison.record import Record
from wauc.sweep.failure import Failure
from wauc.sweep.stacks import Stack

from ..cluster.transfer import DriverFolder, WorkerStore


@dataclass(frozen=True, repr=False, kw_only=True)
class JobConfig:
    """A stack, with all else that a worker needs to run it. Tune would flatten a dictionary into the trial's name."""

    stack: Stack
    data: DriverFolder
    backbone: DriverFolder | None
    store: WorkerStore
    threads: int
    time_limit: float | None
    checkpoint_seconds: float
    import_paths: list[str]

    @property
    def cpus(self) -> int:
        """The CPUs to ask Ray for. On one machine the idle cores are ours anyway, and asking costs a new worker."""
        if self.store.is_remote and self.stack.threads:
            return self.stack.threads
        return self.threads

    def __repr__(self) -> str:
        return "stack"

    def __deepcopy__(self, memo: object) -> "JobConfig":
        return self


@dataclass(frozen=True, repr=False)
class Update:
    """What a worker tells the driver after each step."""

    # The records so far. Once `done`, they are in the store.
    records: list[Record] = field(default_factory=list)
    done: bool = True
    failure: Failure | None = None
    # The fault of the store or the node, which stops the sweep.
    fatal: str = ""
    out_of_gpu_memory: bool = False
    printed: str = ""


class Place(NamedTuple):
    """Where a worker runs."""

    node: str
    # "cpu" or "cuda".
    device: str
