"""Runs a plan's trials without Ray: in this process, and some networks in child processes."""

import bdb
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

import joblib
import torch
from threadpoolctl import threadpool_limits

from ..common.child import ChildDied
from ..common.messages import warn
from ..comparison.comparison import Comparison, Inputs
from ..comparison.store import MemoryStore
from ..data.dataset import Dataset
from ..settings.schema import Params
from ..training.devices import card_names, training_device
from ..training.process import tune_process
from .candidates import Candidate
from .cards import started_cards
from .dispatcher import Dispatcher
from .failure import Failure
from .job import Job
from .plan import Plan
from .processes import TrainingProcess, UnusableProcess
from .spare_cores import SpareCores
from .stacks import Stack
from .tasks import forget_folds

# While it waits for a stack to end, the calling thread renews the progress line this often.
_PROGRESS_SECONDS = 0.5
# How often a stack is started again after its process has died.
_CRASHES_ALLOWED = 1


class _Running(NamedTuple):
    """A stack that a thread has taken."""

    stack: Stack
    # The child process that trains it. Without one, the thread itself does.
    process: TrainingProcess | None


def sweep_in_memory(
    params: Params, inputs: Inputs, candidates: Mapping[str, list[Candidate]], started: float
) -> list[Comparison]:
    """Runs a whole sweep, with its records in memory. A time budget counts from `started`."""
    gpus = card_names(params.sweep.gpus) if params.sweep.gpus_per_trial != 0 else []
    plan = Plan(params, inputs, candidates, MemoryStore(), started, has_gpus=bool(gpus))
    dispatcher = Dispatcher(plan)
    run_in_threads(dispatcher, gpus)
    dispatcher.progress.close()
    return plan.comparisons()


def run_in_threads(dispatcher: Dispatcher, gpus: Sequence[str] = ()) -> None:
    """Runs all stacks on threads. Trees train side by side. Networks take turns, as they share torch's generator.

    If `gpus` names several cards, each gets a process, and trains a network of its own. So does a core that would
    otherwise idle for long while networks wait.
    """
    sweep = dispatcher.plan.params.sweep
    cpus = sweep.cpus or joblib.cpu_count()
    slots = max(cpus // sweep.cpus_per_trial, 1)
    # A network may be waiting for its turn, and a tree can then use that core.
    spare = 1 if slots > 1 else 0
    stop = threading.Event()
    running: dict[Future[Failure | None], _Running] = {}
    with (
        # A card's process needs a slot too.
        started_cards(dispatcher.plan, gpus[:slots]) as cards,
        closing(SpareCores(dispatcher.plan.params, slots)) as spare_cores,
        _thread_pool(slots, sweep.cpus_per_trial, stop, uses_gpu=bool(gpus)) as pool,
    ):
        dispatcher.begin(slots, spare=spare, cores=slots * sweep.cpus_per_trial)
        while not dispatcher.finished:
            while len(running) < slots:
                taken = _next_to_run(dispatcher.waiting, list(running.values()), cards, spare_cores, slots)
                if taken is None:
                    spare_cores.start_if_worthwhile(dispatcher.waiting, idle_slots=slots - len(running))
                    break
                stack = dispatcher.take(taken.stack)
                spare_cores.note_start(stack)
                if taken.process:
                    running[pool.submit(_run_in_process, dispatcher, stack, stop, taken.process)] = taken
                else:
                    running[pool.submit(_run_job, dispatcher, stack, stop)] = taken
            for future in wait(running, _PROGRESS_SECONDS, FIRST_COMPLETED).done:
                ended = running.pop(future)
                spare_cores.note_end(ended.stack)
                _conclude(dispatcher, ended, future, cards)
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


def _next_to_run(
    waiting: Sequence[Stack], running: list[_Running], cards: list[TrainingProcess], spare_cores: SpareCores, slots: int
) -> _Running | None:
    """A waiting stack that can start now.

    Trees can train on any slot, and networks only in a few places. So those places are served first: the cards, and
    then this process's turn.
    """
    busy = [process for _, process in running]
    free_cards = [card for card in cards if card not in busy]
    for stack in waiting:
        if stack.gpu_share and free_cards:
            return _Running(stack, free_cards[0])

    without_card = [stack for stack in waiting if not (stack.gpu_share and cards)]
    is_turn_free = not any(stack.model.is_network for stack, process in running if process is None)
    if is_turn_free:
        for stack in without_card:
            if stack.model.is_network or slots == 1:
                return _Running(stack, None)

    free_spares = [process for process in spare_cores.ready if process not in busy]
    for stack in without_card:
        if not stack.model.is_network:
            return _Running(stack, None)
        if free_spares and spare_cores.can_train(stack):
            return _Running(stack, free_spares[0])
    return None


def _run_in_process(
    dispatcher: Dispatcher, stack: Stack, stop: threading.Event, process: TrainingProcess
) -> Failure | None:
    """Has a child process train a stack, and stores its outputs. Returns why it failed, if it did."""
    store = dispatcher.plan.store
    result = process.train(stack, store, dispatcher.show, stop)
    if isinstance(result, Failure):
        return result
    result.save(store)
    return None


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


def _conclude(
    dispatcher: Dispatcher, taken: _Running, future: Future[Failure | None], cards: list[TrainingProcess]
) -> None:
    """Tells the dispatcher how a stack ended. A card that can no longer be used is removed from `cards`."""
    stack = taken.stack
    try:
        failure = future.result()
    except UnusableProcess as error:
        warn(str(error))
        cards[:] = [card for card in cards if card is not taken.process]
        dispatcher.retry(stack, [stack])
    except ChildDied as death:
        if stack.crashes < _CRASHES_ALLOWED:
            warn(f"{stack.method}: {death}; starting it again")
            dispatcher.retry(stack, [replace(stack, crashes=stack.crashes + 1)])
        else:
            _report(dispatcher, stack, Failure(str(death)))
    else:
        _report(dispatcher, stack, failure)


def _report(dispatcher: Dispatcher, stack: Stack, failure: Failure | None) -> None:
    if failure:
        dispatcher.failed(stack, failure, time.time())
    else:
        dispatcher.ended(stack)


@contextmanager
def _thread_pool(slots: int, threads: int, stop: threading.Event, uses_gpu: bool) -> Iterator[ThreadPoolExecutor]:
    """Threads that round as a sweep's workers do. The caller's own settings and generator are left as they were."""
    threads_before = torch.get_num_threads()
    # By default torch would start CUDA on every card, to save its generator.
    current_card = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []

    def set_up_thread() -> None:
        torch.set_flush_denormal(True)
        torch.set_num_threads(threads)
        if uses_gpu and current_card:
            # Each new thread starts on card 0, whichever the caller has chosen.
            torch.cuda.set_device(*current_card)

    with (
        threadpool_limits(threads),
        torch.random.fork_rng(devices=current_card),
        ThreadPoolExecutor(slots, initializer=set_up_thread) as pool,
    ):
        try:
            yield pool
        finally:
            stop.set()
            forget_folds()
            torch.set_num_threads(threads_before)
