"""Child processes for the cores that would idle while networks wait for their turn in the caller's process."""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import psutil

from ..common.memory import free_memory
from ..common.messages import warn
from ..importing import is_import_path
from ..settings.schema import Params
from ..training.process import TorchSettings
from .processes import ProcessSetup, TrainingProcess, UnusableProcess, can_start_processes
from .stacks import Stack

# A process takes some seconds to import torch. It starts only if each that trains has this much work waiting.
_LEAST_SECONDS_OF_WORK = 2.5


class SpareCores:
    """Starts training processes as a sweep turns out to need them. The sweep never waits for one to start.

    They take only wauc's own networks. A user's method, model or criterion stays in the caller's process, with
    whatever state it keeps there.
    """

    def __init__(self, params: Params, slots: int) -> None:
        # Read before any training, which changes some of them for a moment.
        self._setup = ProcessSetup(params.sweep.cpus_per_trial, TorchSettings.current())
        self._may_start = can_start_processes() and not is_import_path(params.study.select_by)
        self._processes: list[TrainingProcess] = []
        # One slot is for the network in the caller's process.
        self._most_processes = slots - 1
        self._starting = ThreadPoolExecutor(slots)
        self._stop = threading.Event()
        # When each running job began, and how long the others took. Only jobs that a process could take count.
        self._began: dict[Stack, float] = {}
        self._durations: list[float] = []

    @property
    def ready(self) -> list[TrainingProcess]:
        """The processes that have started, and have not died."""
        return [process for process in self._processes if process.is_ready]

    def can_train(self, stack: Stack) -> bool:
        """Whether a stack may go to one of these processes. One whose process has died does not go again."""
        is_built_in = not is_import_path(stack.method) and not is_import_path(stack.model.kind)
        return stack.model.is_network and is_built_in and not stack.gpu_share and not stack.crashes

    def note_start(self, stack: Stack) -> None:
        """Hears that a job has started, in any process."""
        if self.can_train(stack) and stack.folds_to_train:
            self._began[stack] = time.monotonic()

    def note_end(self, stack: Stack) -> None:
        """Hears that a job has ended, in any way."""
        if stack in self._began:
            self._durations.append(time.monotonic() - self._began.pop(stack))

    def start_if_worthwhile(self, waiting: Iterable[Stack], idle_slots: int) -> None:
        """Starts processes for idle slots, as far as the waiting networks would keep them busy and memory allows."""
        jobs = sum(1 for stack in waiting if self.can_train(stack) and stack.folds_to_train)
        seconds_of_work = jobs * self._seconds_a_job()
        # One that has died counts as still starting, so that no other takes its slot.
        starting = len(self._processes) - len(self.ready)
        while self._may_start and starting < min(idle_slots, jobs) and len(self._processes) < self._most_processes:
            has_work = seconds_of_work >= _LEAST_SECONDS_OF_WORK * (len(self._processes) + 1)
            # A process may come to take as much memory as this one.
            if not has_work or free_memory() < (starting + 1) * psutil.Process().memory_info().rss:
                return
            process = TrainingProcess(self._setup)
            self._processes.append(process)
            self._starting.submit(self._start, process)
            starting += 1

    def close(self) -> None:
        """Ends all the processes, including those that are still starting."""
        self._stop.set()
        self._starting.shutdown()
        for process in self._processes:
            process.dismiss()
        for process in self._processes:
            process.close()

    def _seconds_a_job(self) -> float:
        """The mean time of the jobs that have ended, or the time so far of a running one if that is longer."""
        mean = sum(self._durations) / max(len(self._durations), 1)
        return max([mean, *(time.monotonic() - began for began in self._began.values())])

    def _start(self, process: TrainingProcess) -> None:
        try:
            process.wait_until_ready(self._stop)
        except UnusableProcess as error:
            if self._may_start and not self._stop.is_set():
                self._may_start = False
                warn(str(error))
