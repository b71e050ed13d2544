"""Runs a plan's trials in this process."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import joblib
import torch
from threadpoolctl import threadpool_limits

from ..common.messages import describe_failure
from ..data.dataset import Dataset
from .plan import Plan
from .progress import Progress
from .stacks import Stack, pack
from .training import Training


def run_locally(plan: Plan) -> None:
    """Trees train in threads beside one another. Networks take turns, as they share torch's generator."""
    sweep, progress = plan.params.sweep, Progress(plan)
    slots = max((sweep.cpus or joblib.cpu_count()) // sweep.cpus_per_trial, 1)
    device = torch.device("cuda" if sweep.gpus_per_trial != 0 and torch.cuda.is_available() else "cpu")
    if plan.budget:
        # A network may be waiting for its turn, and a tree can use that core.
        plan.budget.begin(slots, waiting=int(slots > 1))
    waiting, stop = pack(plan.advance()), threading.Event()
    running: dict[Future[str], Stack] = {}
    with _pool(slots, sweep.cpus_per_trial, stop) as pool:
        while waiting or running:
            for stack in list(waiting):
                clashes = stack.model.is_network and any(it.model.is_network for it in running.values())
                if len(running) < slots and not clashes:
                    waiting.remove(stack)
                    running[pool.submit(_train, plan, stack, device, progress, stop)] = stack
            for future in wait(running, 0.5, FIRST_COMPLETED).done:
                stack, error = running.pop(future), future.result()
                if error and len(stack.blanks) > 1:
                    # One member may be at fault, so each gets a try alone.
                    waiting += stack.split(len(stack.blanks))
                    continue
                if error:
                    plan.fail(stack.blanks[0], error, time.time())
                for record in plan.collect(stack.trials):
                    progress.note(record)
                waiting += pack(plan.advance())
                plan.drop_beaten_weights()
            progress.show()
    progress.close()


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


def _train(plan: Plan, stack: Stack, device: torch.device, progress: Progress, stop: threading.Event) -> str:
    """The error, if there was one."""
    try:
        training = Training(
            stack, Dataset.open(stack.data.folder), stack.backbone.folder if stack.backbone else None, device
        )
        while not training.trainer.finished:
            if stop.is_set():
                return "interrupted"
            training.run_epoch()
            for record in training.snapshots():
                progress.note(record)
        for result in list(training.results()):
            plan.store.save(*result)
    except Exception as error:
        return describe_failure(error)
    return ""
