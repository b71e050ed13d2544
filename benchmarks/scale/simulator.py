"""Runs a study's real plan and dispatcher on any number of slots, against a simulated clock.

Each piece of work is really done, once, on one core. After that, its recorded time and results are replayed.
"""

import heapq
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from wauc.comparison.store import MemoryStore, TrialStore
from wauc.data.dataset import Dataset
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.plan import Plan
from wauc.sweep.stacks import Stack
from wauc.sweep.training import begin_work
from wauc.training.process import tune_process
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.stage import plan_study

# What Ray Tune's driver spends on a piece of work. It handles one at a time.
TUNE_SECONDS = 0.02
StoreCalls = list[tuple[Any, ...]]


class Simulator:
    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self.clock = clock
        self.recorded: dict[tuple[str, bool], tuple[float, StoreCalls]] = {}

    def run(self, study: Study, slots: int) -> tuple[float, Plan]:
        """The seconds from the first trial's start to the last one's end, and the finished plan."""
        store: Any = MemoryStore()
        dispatcher, now, order = Dispatcher(plan_study(study, store)), 0.0, count()
        dispatcher.begin(slots, fixed=True)
        running: list[tuple[float, int, Stack, StoreCalls]] = []
        while not dispatcher.finished:
            while dispatcher.waiting and len(running) < slots:
                stack = dispatcher.take(dispatcher.waiting[0])
                seconds, writes = self._replay(stack, store)
                now += TUNE_SECONDS / 2
                heapq.heappush(running, (now + seconds, next(order), stack, writes))
            ended, _, stack, writes = heapq.heappop(running)
            for method, *arguments in writes:
                getattr(store, method)(*arguments)
            began = time.perf_counter()
            dispatcher.ended(stack)
            now = max(now, ended) + TUNE_SECONDS / 2 + time.perf_counter() - began
        return now, dispatcher.plan

    def _replay(self, stack: Stack, store: TrialStore) -> tuple[float, StoreCalls]:
        if (key := (stack.key, stack.joins)) not in self.recorded:
            tune_process(1)
            writes: StoreCalls = []
            with threadpool_limits(1):
                began, data = self.clock(), Dataset.open(stack.data)
                work = begin_work(stack, data, None, torch.device("cpu"), lambda _, *names: store.read(*names))
                while not work.finished:
                    work.run_epoch()
                work.save(lambda *call: writes.append(call))
                self.recorded[key] = self.clock() - began, writes
        return self.recorded[key]
