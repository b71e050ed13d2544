"""A child process for each GPU, so that one sweep in memory trains networks on several.

Threads cannot do that, as they share torch's generator and the interpreter's lock.
"""

import gc
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from threadpoolctl import threadpool_limits

from ..common.child import Child, ChildDied, Parent, pickled
from ..common.messages import first_line, warn
from ..comparison.record import Record
from ..comparison.store import TRACES, MemoryStore, TrialStore
from ..data.dataset import Dataset
from ..importing import import_named, is_import_path
from ..training.devices import training_device
from ..training.process import TorchSettings, tune_process
from .failure import Failure
from .job import Job
from .outputs import Outputs
from .plan import Plan
from .stacks import Stack

_NAME_IN_MAIN = re.compile(r"__main__:(\w+)")


class UnusableCard(Exception):
    """A card's process could not start. The text says why."""


@dataclass(frozen=True)
class _Setup:
    """What a card's process needs before its first stack."""

    threads: int
    torch_settings: TorchSettings
    # The user's classes and functions in the caller's `__main__`, pickled together by name.
    main_objects: bytes
    # The user's code that trials need. It is imported at the start, so that a failure is not taken for a trial's.
    import_paths: list[str]


class _Ended(NamedTuple):
    """A process's last message about a stack."""

    result: Outputs | Failure
    # After an error in CUDA, a process cannot use its card again.
    spoilt_process: bool = False


class Card:
    """One GPU, with a process that sees no other and trains one stack at a time.

    Args:
        name: The card's entry in CUDA_VISIBLE_DEVICES.
        setup: What each of its processes starts with.
    """

    def __init__(self, name: str, setup: _Setup) -> None:
        self.name = name
        self._setup = setup
        self._child: Child | None = None
        self._is_ready = False

    def launch(self) -> Child:
        """The card's process. One is started if there is none, without waiting for it."""
        if self._child is None:
            self._child = Child(_serve, {"CUDA_VISIBLE_DEVICES": self.name})
            self._is_ready = False
            self._child.send(self._setup)
        return self._child

    def ready_process(self, stop: threading.Event) -> Child:
        """The card's process, once it can train. Raises `UnusableCard` if it cannot."""
        child = self.launch()
        if self._is_ready:
            return child
        try:
            problem = child.receive(stop)
        except ChildDied as death:
            problem = f"its process {death}"
        if problem:
            self.close()
            raise UnusableCard(f"card {self.name} gets no process of its own: {problem}")
        self._is_ready = True
        return child

    def train(
        self, stack: Stack, store: TrialStore, show: Callable[[list[Record]], None], stop: threading.Event
    ) -> Outputs | Failure:
        """Trains a stack, and shows its records after each epoch. Raises `ChildDied` if the process does."""
        child = self.ready_process(stop)
        child.send((stack, _traces_for(stack, store)))
        try:
            while not isinstance(message := child.receive(stop), _Ended):
                show(message)
        except ChildDied as death:
            self.close()
            raise ChildDied(f"its process on card {self.name} {death}") from None
        if message.spoilt_process:
            self.close()
        return message.result

    def dismiss(self) -> None:
        """Lets the card's process exit, without waiting for that."""
        if self._child and self._is_ready:
            self._child.dismiss()
        elif self._child:
            self._child.kill()

    def close(self) -> None:
        """Ends the card's process. A further stack would get a new one."""
        if self._child:
            self._child.close()
            self._child = None


@contextmanager
def started_cards(plan: Plan, names: Sequence[str]) -> Iterator[list[Card]]:
    """The named cards whose processes could start. It has none if the networks must train in this process."""
    # A child inherits its connection as a file descriptor, which Windows does not allow.
    needs_processes = len(names) > 1 and os.name == "posix" and any(search.gpu_share for search in plan.searches)
    setup = _make_setup(plan) if needs_processes else None
    cards = [Card(name, setup) for name in names] if setup else []
    with ExitStack() as closing:
        try:
            # Importing torch takes seconds, and so does exiting. All the processes do each at once.
            for card in cards:
                closing.callback(card.close)
                card.launch()
            yield [card for card in cards if _starts(card)]
        finally:
            for card in cards:
                card.dismiss()


def _starts(card: Card) -> bool:
    """Waits for a card's process, and returns whether it can train."""
    try:
        card.ready_process(threading.Event())
    except UnusableCard as error:
        warn(str(error))
        return False
    return True


def _make_setup(plan: Plan) -> _Setup | None:
    """What the cards' processes need, or None if the user's code cannot be sent to them."""
    names: set[str] = {plan.params.study.select_by}
    for search in plan.searches:
        if search.gpu_share:
            names |= {search.candidate.method, search.model.kind}
    try:
        main_objects = pickled(_objects_in_main(plan))
    except Exception as error:
        warn(f"networks train on one GPU, as your code cannot be sent to other processes: {first_line(error)}")
        return None
    import_paths = sorted(name for name in names if is_import_path(name))
    return _Setup(plan.params.sweep.cpus_per_trial, TorchSettings.current(), main_objects, import_paths)


def _objects_in_main(plan: Plan) -> dict[str, Any]:
    """All that any setting names as `__main__:name`, except for the methods that train in this process."""
    names = set(_NAME_IN_MAIN.findall(repr(plan.params)))
    methods_here = {search.candidate.method for search in plan.searches if not search.gpu_share}
    main = vars(sys.modules["__main__"])
    return {name: main[name] for name in names & main.keys() if f"__main__:{name}" not in methods_here}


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
    """What a card's process does. It first sends what keeps it from training, or None."""
    setup: _Setup = parent.receive()
    try:
        setup.torch_settings.apply()
        vars(sys.modules["__main__"]).update(pickle.loads(setup.main_objects))
        for path in setup.import_paths:
            import_named(path)
        device = training_device(wants_gpu=True)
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
