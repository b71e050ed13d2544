"""Hands out stacks, and decides what follows when one reports, ends or crashes."""

import time
from collections import deque
from dataclasses import replace

from wauc.common.messages import StageError, warn
from wauc.comparison.plan import Plan
from wauc.comparison.progress import Progress
from wauc.comparison.record import Record
from wauc.comparison.search import Trial
from wauc.comparison.stacks import Stack, pack
from wauc.comparison.store import CHECKPOINTS

from ..tracking.background import Tracker
from .pruning import Pruner
from .trainable import Report

_CRASHES_ALLOWED = 2


class Dispatcher:
    def __init__(self, plan: Plan, wanted: list[Trial], slots: int, tracker: Tracker, progress: Progress) -> None:
        self.plan, self.slots, self.tracker, self.progress = plan, slots, tracker, progress
        self.queue = deque(pack(wanted, slots))
        self.running: dict[str, Stack] = {}
        self._pruner = Pruner(plan)
        self._started: dict[str, float] = {}
        self._latest: dict[str, Report] = {}

    @property
    def finished(self) -> bool:
        return not self.queue and not self.running

    def next_stack(self, name: str) -> Stack | None:
        # Tune keeps an actor for reuse only if another trial is already waiting for one.
        if not self.queue or len(self.running) >= 2 * self.slots:
            return None
        self.running[name] = self.queue.popleft()
        return self.running[name]

    def started(self, name: str) -> None:
        self._started[name] = time.time()

    def reported(self, name: str, report: Report) -> None:
        if report.storage_error:
            raise StageError(f"{report.storage_error}. Finished trials are safe: fix this, and run again")
        self._latest[name] = report
        for record in report.snapshots:
            self._show(record)

    def should_prune(self, name: str, report: Report) -> bool:
        return self.running[name].prunable and any(map(self._pruner.should_stop, report.snapshots))

    def ended(self, name: str) -> None:
        stack, report = self.running.pop(name), self._latest.pop(name)
        if report.error:
            self._failed(name, stack, report.error)
            return
        for record in report.snapshots:
            self.plan.store.save(replace(record, status="pruned"))
        self._collect(stack)

    def crashed(self, name: str, cause: str) -> None:
        stack, limit = self.running.pop(name), self.plan.params.sweep.time_limit
        self._latest.pop(name, None)
        if limit and time.time() - self._started.get(name, time.time()) >= limit * len(stack.blanks):
            self._failed(name, stack, f"it ran past sweep.time_limit ({limit:g} s)")
        elif stack.crashes < _CRASHES_ALLOWED:
            warn(f"{stack.method}: {cause}; starting it again from its last checkpoint")
            self.queue.appendleft(replace(stack, crashes=stack.crashes + 1))
        else:
            self._failed(name, stack, cause)

    def _failed(self, name: str, stack: Stack, error: str) -> None:
        if len(stack.blanks) > 1:
            # One member may be at fault, so each gets a try alone.
            self.plan.store.delete(CHECKPOINTS, stack.key)
            self.queue.extendleft(stack.split(len(stack.blanks)))
            return
        self.plan.fail(stack.blanks[0], error, self._started.get(name, time.time()))
        self._collect(stack)

    def _collect(self, stack: Stack) -> None:
        for record in self.plan.collect(stack.trials):
            self._show(record)
        self.plan.store.delete(CHECKPOINTS, stack.key)
        self.queue += pack(self.plan.advance(), self.slots - len(self.running) - len(self.queue))
        self.plan.drop_beaten_weights()

    def _show(self, record: Record) -> None:
        self.progress.note(record)
        self.tracker.log(self.plan.known[record.id].search.cell, record)
