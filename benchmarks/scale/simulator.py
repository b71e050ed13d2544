"""Runs a study's real plan and dispatcher on any number of slots, against a simulated clock.

Each job is really done, once, on one core. After that, its recorded time and results are replayed.
"""

import heapq
import time
from collections.abc import Callable
from itertools import count

import torch
from threadpoolctl import threadpool_limits

from wauc.comparison.store import MemoryStore, TrialStore
from wauc.data.dataset import Dataset
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.job import Job
from wauc.sweep.outputs import Outputs
from wauc.sweep.plan import Plan
from wauc.sweep.stacks import Stack
from wauc.training.process import tune_process
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.stage import plan_study

# What Ray Tune's driver spends on a job. It handles one at a time.
TUNE_SECONDS = 0.02


class Simulator:
    """Runs studies on simulated slots. `clock` times the jobs that it has not met before."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self.clock = clock
        # Each job's seconds and outputs.
        self.recorded: dict[tuple[str, bool], tuple[float, Outputs]] = {}

    def run(self, study: Study, slots: int) -> tuple[float, Plan]:
        """The seconds from the first trial's start to the last one's end, and the finished plan."""
        store = MemoryStore()
        dispatcher = Dispatcher(plan_study(study, store))
        dispatcher.begin(slots)
        now = 0.0
        order = count()
        # A heap, by the time at which each job ends.
        running: list[tuple[float, int, Stack, Outputs]] = []
        while not dispatcher.finished:
            while dispatcher.waiting and len(running) < slots:
                stack = dispatcher.take(dispatcher.waiting[0])
                seconds, outputs = self._replay(stack, store)
                now += TUNE_SECONDS / 2
                heapq.heappush(running, (now + seconds, next(order), stack, outputs))
            ended, _, stack, outputs = heapq.heappop(running)
            outputs.save(store)
            began = time.perf_counter()
            dispatcher.ended(stack)
            now = max(now, ended) + TUNE_SECONDS / 2 + time.perf_counter() - began
        return now, dispatcher.plan

    def _replay(self, stack: Stack, store: TrialStore) -> tuple[float, Outputs]:
        key = (stack.key, stack.trains_folds_apart)
        if key not in self.recorded:
            tune_process(1)
            with threadpool_limits(1):
                began = self.clock()
                outputs = Job(stack, Dataset.open(stack.data), store, torch.device("cpu")).run()
                self.recorded[key] = (self.clock() - began, outputs)
        return self.recorded[key]
