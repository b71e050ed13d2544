"""Runs a plan's trials in this process."""

import bdb
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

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
from .job import Job
from .plan import Plan
from .stacks import Stack
from .tasks import forget_folds

# While it waits for a stack to end, the calling thread renews the progress line this often.
_PROGRESS_SECONDS = 0.5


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
    """Runs all stacks on threads. Trees train side by side. Networks take turns, as they share torch's generator."""
    sweep = dispatcher.plan.params.sweep
    cpus = sweep.cpus or joblib.cpu_count()
    slots = max(cpus // sweep.cpus_per_trial, 1)
    # A network may be waiting for its turn, and a tree can then use that core.
    spare = 1 if slots > 1 else 0
    dispatcher.begin(slots, spare=spare, cores=slots * sweep.cpus_per_trial)
    stop = threading.Event()
    running: dict[Future[Failure | None], Stack] = {}
    with _thread_pool(slots, sweep.cpus_per_trial, stop) as pool:
        while not dispatcher.finished:
            for stack in list(dispatcher.waiting):
                has_network = any(other.model.is_network for other in running.values())
                if len(running) < slots and not (has_network and stack.model.is_network):
                    dispatcher.take(stack)
                    running[pool.submit(_run_job, dispatcher, stack, stop)] = stack
            for future in wait(running, _PROGRESS_SECONDS, FIRST_COMPLETED).done:
                _report(dispatcher, running.pop(future), future.result())
            dispatcher.progress.show()


def run_in_turn(dispatcher: Dispatcher) -> None:
    """Runs all stacks in the calling thread, where a debugger works, with no progress line to disturb its prompt."""
    threads = dispatcher.plan.params.sweep.cpus_per_trial
    tune_process(threads)
    dispatcher.begin(slots=1)
    try:
        with threadpool_limits(threads):
            while dispatcher.waiting:
                stack = dispatcher.take(dispatcher.waiting[0])
                failure = _run_job(dispatcher, stack, threading.Event(), dispatcher.progress.listener)
                _report(dispatcher, stack, failure)
    finally:
        # The report may follow in this thread, and must round as it does in a process of its own.
        torch.set_flush_denormal(False)
        forget_folds()


def _run_job(
    dispatcher: Dispatcher, stack: Stack, stop: threading.Event, before_epoch: Callable[[], None] = lambda: None
) -> Failure | None:
    """Trains a stack and stores its outputs. Returns why it failed, if it did."""
    store = dispatcher.plan.store
    device = training_device(stack.gpu_share > 0)
    try:
        job = Job(stack, Dataset.open(stack.data), store, device, stack.backbone)
        while not job.finished:
            if stop.is_set():
                return Failure("interrupted")
            before_epoch()
            job.run_epoch()
            dispatcher.show(job.snapshots())
        outputs = job.outputs()
    except bdb.BdbQuit:
        raise KeyboardInterrupt from None
    except Exception as error:
        return Failure.of(error)
    outputs.save(store)
    return None


def _report(dispatcher: Dispatcher, stack: Stack, failure: Failure | None) -> None:
    if failure:
        dispatcher.failed(stack, failure, time.time())
    else:
        dispatcher.ended(stack)


@contextmanager
def _thread_pool(slots: int, threads: int, stop: threading.Event) -> Iterator[ThreadPoolExecutor]:
    """Threads that round as a sweep's workers do. The caller's own settings and generator are left as they were."""

    def set_up_thread() -> None:
        torch.set_flush_denormal(True)
        torch.set_num_threads(threads)

    threads_before = torch.get_num_threads()
    # By default torch would start CUDA on every card, to save its generator.
    cards = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with (
        threadpool_limits(threads),
        torch.random.fork_rng(devices=cards),
        ThreadPoolExecutor(slots, initializer=set_up_thread) as pool,
    ):
        try:
            yield pool
        finally:
            stop.set()
            forget_folds()
            torch.set_num_threads(threads_before)
