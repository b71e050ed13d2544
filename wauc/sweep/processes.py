"""A child process that trains networks for a sweep in memory, on a GPU of its own or on the CPU.

Threads cannot train networks side by side, as they share torch's generator and the interpreter's lock.
"""

import gc
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

from ..common.child import Child, ChildDied, Parent
from ..common.messages import first_line
from ..comparison.record import Record
from ..comparison.store import TRACES, MemoryStore, TrialStore
from ..data.dataset import Dataset
from ..importing import import_named
from ..training.devices import training_device
from ..training.process import TorchSettings, tune_process
from .failure import Failure
from .job import Job
from .outputs import Outputs
from .stacks import Stack


class UnusableProcess(Exception):
    """A training process could not start. The text says why."""


@dataclass(frozen=True)
class ProcessSetup:
    """What a training process needs before its first stack."""

    threads: int
    torch_settings: TorchSettings
    # The user's classes and functions in the caller's `__main__`, pickled together by name.
    main_objects: bytes = pickle.dumps({})
    # The user's code that trials need. It is imported at the start, so that a failure is not taken for a trial's.
    import_paths: Sequence[str] = ()


class _Ended(NamedTuple):
    """A process's last message about a stack."""

    result: Outputs | Failure
    # After an error in CUDA, a process cannot use its card again.
    spoilt_process: bool = False


class TrainingProcess:
    """A child process that trains one stack at a time. One that has died is replaced for the next stack.

    Args:
        setup: What the process starts with.
        card: The entry in CUDA_VISIBLE_DEVICES of the only GPU that it sees. Without one, it sees none.

    Attributes:
        is_ready: Whether the process has started, and can take a stack at once.
    """

    def __init__(self, setup: ProcessSetup, card: str = "") -> None:
        self.is_ready = False
        self._setup = setup
        self._card = card
        self._place = f"card {card}" if card else "a spare core"
        self._child: Child | None = None

    def launch(self) -> Child:
        """The child that trains. It is started if it does not run yet, and may still be importing torch."""
        if self._child is None:
            self._child = Child(_serve, {"CUDA_VISIBLE_DEVICES": self._card})
            self._child.send(self._setup)
        return self._child

    def wait_until_ready(self, stop: threading.Event) -> Child:
        """The process, once it can train. Raises `UnusableProcess` if it cannot."""
        try:
            child = self.launch()
            problem = None if self.is_ready else child.receive(stop)
        except ChildDied as death:
            problem = f"its process {death}"
        except OSError as error:
            problem = first_line(error)
        if problem:
            self.close()
            raise UnusableProcess(f"{self._place} gets no process of its own: {problem}")
        self.is_ready = True
        return child

    def train(
        self, stack: Stack, store: TrialStore, show: Callable[[list[Record]], None], stop: threading.Event
    ) -> Outputs | Failure:
        """Trains a stack, and shows its records after each epoch. Raises `ChildDied` if the process does."""
        child = self.wait_until_ready(stop)
        child.send((stack, _traces_for(stack, store)))
        try:
            while not isinstance(message := child.receive(stop), _Ended):
                show(message)
        except ChildDied as death:
            self.close()
            raise ChildDied(f"its process on {self._place} {death}") from None
        if message.spoilt_process:
            self.close()
        return message.result

    def dismiss(self) -> None:
        """Lets the process exit, without waiting for that."""
        # Only on a card does it run a user's code, which may have files to flush.
        if self._child and self.is_ready and self._card:
            self._child.dismiss()
        elif self._child:
            self._child.kill()

    def close(self) -> None:
        """Ends the process, and waits until it is gone."""
        self.is_ready = False
        if self._child:
            self._child.close()
            self._child = None


def can_start_processes() -> bool:
    """Whether this program can have a child that runs Python."""
    # A child inherits its connection as a file descriptor, which Windows does not allow.
    # A bundled application's executable would start the application again.
    return os.name == "posix" and not getattr(sys, "frozen", False)


def _traces_for(stack: Stack, store: TrialStore) -> MemoryStore:
    """The part of the store that a stack's job reads: the traces of its folds, if those have trained apart."""
    traces = MemoryStore()
    if stack.folds_to_train:
        return traces
    (member,) = stack.members
    for name in map(member.trace_name, range(stack.folds)):
        traces.write(TRACES, name, store.read(TRACES, name) or b"")
    return traces


def _serve(parent: Parent) -> None:
    """What a training process does. It first sends what keeps it from training, or None."""
    setup: ProcessSetup = parent.receive()
    try:
        setup.torch_settings.apply()
        vars(sys.modules["__main__"]).update(pickle.loads(setup.main_objects))
        for path in setup.import_paths:
            import_named(path)
        device = training_device(wants_gpu=bool(os.environ["CUDA_VISIBLE_DEVICES"]))
    except Exception as error:
        parent.send(first_line(error))
        return
    tune_process(setup.threads)
    threadpool_limits(setup.threads)
    parent.send(None)
    while True:
        stack, traces = parent.receive()
        parent.send(_train(stack, traces, device, parent))
        if device.type == "cuda":
            # A captured step and its method hold on to each other, and to the card's memory.
            gc.collect()


def _train(stack: Stack, traces: TrialStore, device: torch.device, parent: Parent) -> _Ended:
    try:
        job = Job(stack, Dataset.open(stack.data), traces, device, stack.backbone)
        job.place["visible_gpus"] = os.environ["CUDA_VISIBLE_DEVICES"]
        while not job.finished:
            job.run_epoch()
            parent.send(job.snapshots())
        return _Ended(job.outputs())
    except Exception as error:
        return _Ended(Failure.of(error), spoilt_process="CUDA error" in str(error))
