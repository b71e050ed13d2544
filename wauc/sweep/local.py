"""Runs a plan's trials in this process."""

import bdb
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import joblib
import torch
from threadpoolctl import threadpool_limits

from ..comparison.comparison import Comparison, Inputs
from ..comparison.store import MemoryStore
from ..data.dataset import Dataset
from ..settings.schema import Params
from ..training.devices import has_gpu, training_device
from ..training.process import tune_process
from .candidates import Candidate
from .dispatcher import Dispatcher
from .failure import Failure
from .plan import Plan
from .stacks import Stack
from .tasks import forget_folds
from .training import begin_work


def sweep_in_memory(
    params: Params, inputs: Inputs, candidates: Mapping[str, list[Candidate]], started: float
) -> list[Comparison]:
    """Runs a whole sweep in this process, with its records in memory. A time budget counts from `started`."""
    has_gpus = params.sweep.gpus_per_trial != 0 and has_gpu()
    plan = Plan(params, inputs, candidates, MemoryStore(), started, has_gpus)
    dispatcher = Dispatcher(plan)
    run_in_threads(dispatcher)
    dispatcher.progress.close()
    return plan.comparisons()


def run_in_threads(dispatcher: Dispatcher) -> None:
    """Trees train beside one another. Networks take turns, as they share torch's generator."""
    sweep, stop = dispatcher.plan.params.sweep, threading.Event()
    slots = max((sweep.cpus or joblib.cpu_count()) // sweep.cpus_per_trial, 1)
    # A network may be waiting for its turn, and a tree can use that core.
    dispatcher.begin(slots, spare=int(slots > 1), cores=slots * sweep.cpus_per_trial)
    running: dict[Future[Failure | None], Stack] = {}
    with _pool(slots, sweep.cpus_per_trial, stop) as pool:
        while not dispatcher.finished:
            for stack in list(dispatcher.waiting):
                clashes = stack.model.is_network and any(it.model.is_network for it in running.values())
                if len(running) < slots and not clashes:
                    running[pool.submit(_train, dispatcher, dispatcher.take(stack), stop)] = stack
            for future in wait(running, 0.5, FIRST_COMPLETED).done:
                _conclude(dispatcher, running.pop(future), future.result())
            dispatcher.progress.show()


def run_in_turn(dispatcher: Dispatcher) -> None:
    """In the calling thread, where a debugger works, and with no progress line to disturb its prompt."""
    tune_process(dispatcher.plan.params.sweep.cpus_per_trial)
    dispatcher.begin(1)
    try:
        with threadpool_limits(dispatcher.plan.params.sweep.cpus_per_trial):
            while dispatcher.waiting:
                stack = dispatcher.take(dispatcher.waiting[0])
                failure = _train(dispatcher, stack, threading.Event(), dispatcher.progress.listener)
                _conclude(dispatcher, stack, failure)
    finally:
        # The report may follow in this thread, and must round as it does in a process of its own.
        torch.set_flush_denormal(False)
        forget_folds()


def _conclude(dispatcher: Dispatcher, stack: Stack, failure: Failure | None) -> None:
    if failure:
        dispatcher.failed(stack, failure, time.time())
    else:
        dispatcher.ended(stack)


@contextmanager
def _pool(slots: int, threads: int, stop: threading.Event) -> Iterator[ThreadPoolExecutor]:
    """Threads that round as a sweep's workers do. The caller's own settings and generator are left as they were."""

    def set_up() -> None:
        torch.set_flush_denormal(True)
        torch.set_num_threads(threads)

    before = torch.get_num_threads()
    # By default torch would start CUDA on every card, to save its generator.
    generators = torch.random.fork_rng(devices=[torch.cuda.current_device()] if torch.cuda.is_initialized() else [])
    with threadpool_limits(threads), generators, ThreadPoolExecutor(slots, initializer=set_up) as pool:
        try:
            yield pool
        finally:
            stop.set()
            forget_folds()
            torch.set_num_threads(before)


def _train(
    dispatcher: Dispatcher, stack: Stack, stop: threading.Event, before_epoch: Callable[[], None] = lambda: None
) -> Failure | None:
    def store(method: str, *arguments: Any) -> Any:
        return getattr(dispatcher.plan.store, method)(*arguments)

    writes: list[tuple[Any, ...]] = []
    device = training_device(stack.gpu_share > 0)
    try:
        work = begin_work(stack, Dataset.open(stack.data), stack.backbone, device, store)
        while not work.finished:
            if stop.is_set():
                return Failure("interrupted")
            before_epoch()
            work.run_epoch()
            dispatcher.show(work.snapshots())
        # A store that is full is no fault of the trial's, so the writing waits until the trial cannot fail.
        work.save(lambda *call: writes.append(call))
    except bdb.BdbQuit:
        raise KeyboardInterrupt from None
    except Exception as error:
        return Failure.of(error)
    for call in writes:
        store(*call)
    return None
