"""Hands out jobs, and decides what follows when one reports, ends or crashes."""

import time
from collections import deque
from dataclasses import replace

from ..common.messages import StageError, warn
from ..records.record import Record
from ..records.store import CHECKPOINTS
from ..tracking.background import Tracker
from .jobs import Job, pack
from .plan import Plan
from .progress import Progress
from .pruning import Pruner
from .search import Trial
from .trainable import Report

_CRASHES_ALLOWED = 2


class Dispatcher:
    def __init__(self, plan: Plan, wanted: list[Trial], slots: int, tracker: Tracker, progress: Progress) -> None:
        self.plan, self.slots, self.tracker, self.progress = plan, slots, tracker, progress
        self.queue = deque(pack(wanted, slots))
        self.running: dict[str, Job] = {}
        self._pruner = Pruner(plan)
        self._started: dict[str, float] = {}
        self._latest: dict[str, Report] = {}

    @property
    def finished(self) -> bool:
        return not self.queue and not self.running

    def next_job(self, name: str) -> Job | None:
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
        job, report = self.running.pop(name), self._latest.pop(name)
        if report.error:
            self._failed(name, job, report.error)
            return
        for record in report.snapshots:
            self.plan.store.save(replace(record, status="pruned"))
        self._collect(job)

    def crashed(self, name: str, cause: str) -> None:
        job, limit = self.running.pop(name), self.plan.study.params.sweep.time_limit
        self._latest.pop(name, None)
        if limit and time.time() - self._started.get(name, time.time()) >= limit * len(job.blanks):
            self._failed(name, job, f"it ran past sweep.time_limit ({limit:g} s)")
        elif job.crashes < _CRASHES_ALLOWED:
            warn(f"{job.method}: {cause}; starting it again from its last checkpoint")
            self.queue.appendleft(replace(job, crashes=job.crashes + 1))
        else:
            self._failed(name, job, cause)

    def _failed(self, name: str, job: Job, error: str) -> None:
        if len(job.blanks) > 1:
            # One member may be at fault, so each gets a try alone.
            self.plan.store.delete(CHECKPOINTS, job.key)
            self.queue.extendleft(job.split(len(job.blanks)))
            return
        warn(f"a trial of {job.method} on {job.blanks[0][0].dataset} failed: {error}")
        started = self._started.get(name, time.time())
        for blank in job.blanks[0]:
            if blank.id in self.plan.done:
                raise StageError(f"the winner, {job.method}, could not be trained again for its weights: {error}")
            sweeps, seconds = self.plan.failed_before.get(blank.id, 0) + 1, (time.time() - started) / len(job.trials)
            failed = replace(
                blank, status="failed", error=error, failed_sweeps=sweeps, started=started, seconds=seconds
            )
            self.plan.store.save(failed)
        self._collect(job)

    def _collect(self, job: Job) -> None:
        for trial in job.trials:
            if (record := self.plan.store.record(trial)) is None:
                raise StageError(f"the record of trial {trial} has gone from {self.plan.store.location}; run again")
            self.plan.finish(record)
            self._show(record)
        self.plan.store.delete(CHECKPOINTS, job.key)
        self.queue += pack(self.plan.advance(), self.slots - len(self.running) - len(self.queue))
        self.plan.drop_beaten_weights()

    def _show(self, record: Record) -> None:
        self.progress.note(record)
        self.tracker.log(self.plan.known[record.id].search.cell, record)
