"""Runs a plan's trials in this process."""

import bdb
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import joblib
import torch
from threadpoolctl import threadpool_limits

from ..data.dataset import Dataset
from ..training.devices import training_device
from ..training.process import tune_process
from .dispatcher import Dispatcher
from .failure import Failure
from .stacks import Stack
from .training import Training


def run_in_threads(dispatcher: Dispatcher) -> None:
    """Trees train beside one another. Networks take turns, as they share torch's generator."""
    sweep, stop = dispatcher.plan.params.sweep, threading.Event()
    slots = max((sweep.cpus or joblib.cpu_count()) // sweep.cpus_per_trial, 1)
    # A network may be waiting for its turn, and a tree can use that core.
    dispatcher.begin(slots, spare=int(slots > 1))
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
    with threadpool_limits(dispatcher.plan.params.sweep.cpus_per_trial):
        while dispatcher.waiting:
            stack = dispatcher.take(dispatcher.waiting[0])
            _conclude(dispatcher, stack, _train(dispatcher, stack, threading.Event()))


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
    with threadpool_limits(threads), torch.random.fork_rng(), ThreadPoolExecutor(slots, initializer=set_up) as pool:
        try:
            yield pool
        finally:
            stop.set()
            torch.set_num_threads(before)


def _train(dispatcher: Dispatcher, stack: Stack, stop: threading.Event) -> Failure | None:
    plan = dispatcher.plan
    device = training_device(stack.gpu_share > 0)
    try:
        training = Training(
            stack, Dataset.open(stack.data.folder), stack.backbone.folder if stack.backbone else None, device
        )
        while not training.trainer.finished:
            if stop.is_set():
                return Failure("interrupted")
            training.run_epoch()
            dispatcher.show(training.snapshots())
        results = list(training.results())
    except bdb.BdbQuit:
        raise KeyboardInterrupt from None
    except Exception as error:
        return Failure.of(error)
    for result in results:
        plan.store.save(*result)
    return None
