"""The stacks that wait for a runner, and what follows when one reports, ends or fails."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..common.messages import say, warn
from ..comparison.record import Record
from ..comparison.result import Result
from ..comparison.store import CHECKPOINTS, LOGS
from ..methods import get_method
from .failure import Failure
from .folds_apart import FoldTracker
from .order import JobOrder
from .plan import Plan
from .progress import Progress
from .search import Trial
from .stacks import Stack, pack, spread

# Hears of a trial as it goes, and when it has ended.
Watcher = Callable[[Result, Record], None]
# The end of what a trial prints is kept, up to this length.
_LOG_CHARACTERS = 1_000_000
# Folds train apart unless each further idle slot has this many whole stacks to take.
_STACKS_A_SLOT = 3
# Trees gain nothing from more threads on fewer values than this.
_VALUES_FOR_THREADS = 200_000


class Dispatcher:
    """The queue between a plan and a runner.

    A runner calls `begin`, and then, until the dispatcher is `finished`, takes stacks from `waiting` and runs a `Job`
    for each. It reports each one as `ended`, `pruned` or `failed`, or has it `retry`.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.progress = Progress(plan)
        # The trials that can start at once. If there are none, the sweep needs no runner.
        self.first_trials = plan.advance()
        self.watchers: Sequence[Watcher] = ()
        self.waiting: deque[Stack] = deque()
        # In the order in which they were taken. Ray Tune takes some ahead, to have them ready for a free slot.
        self.running: list[Stack] = []
        # By trial id, what the trials of this sweep have printed.
        self.logs: dict[str, str] = {}
        self.folds = FoldTracker(plan.store)
        # The stacks of an interrupted sweep that have a checkpoint, which only their folds in step can use.
        self._checkpointed = set(plan.store.sizes(CHECKPOINTS))
        self._order = JobOrder(plan)
        self._slots = 1
        self._cores = 1
        self._said: set[str] = set()

    @property
    def finished(self) -> bool:
        """Whether no stack is waiting or running."""
        return not self.waiting and not self.running

    def figures(self) -> dict[str, Any]:
        """The progress, with what is running now."""
        in_slots = self.running[: self._slots]
        trials = {trial for stack in in_slots for trial in stack.trials}
        load = {"running": len(trials), "slots": self._slots, "busy_slots": len(in_slots)}
        return self.progress.figures() | load

    def begin(self, slots: int, *, spare: int = 0, start_up_seconds: float = 0.0, cores: int = 1) -> None:
        """Queues the first stacks.

        Args:
            slots: How many stacks the runner can run at once.
            spare: How many more should be waiting, so that a slot that is free has its next at once.
            start_up_seconds: How long a new worker takes to start.
            cores: The most cores that one refit can use.
        """
        self._slots = slots
        self._cores = cores
        # A policy that goes by the clock can only now tell how many trials to start, and for how long.
        self.plan.policy.begin(slots, spare, start_up_seconds)
        self.plan.set_deadlines(self.first_trials)
        self._queue(self.first_trials + self.plan.advance())

    def take(self, stack: Stack) -> Stack:
        """Marks a waiting stack as running, and returns it."""
        self.waiting.remove(stack)
        self.running.append(stack)
        return stack

    def show(self, records: list[Record]) -> None:
        """Tells the progress line and the watchers of these trials' latest state."""
        for record in records:
            self.progress.note(record)
            result = self.plan.known[record.id].search.result
            for watcher in self.watchers:
                watcher(result, record)

    def printed(self, stack: Stack, text: str) -> None:
        """Adds what a stack has printed to the log of each of its trials."""
        if not text:
            return
        for trial in stack.trials:
            self.logs[trial] = (self.logs.get(trial, "") + text)[-_LOG_CHARACTERS:]
            self.plan.store.write(LOGS, trial, self.logs[trial].encode(errors="replace"))

    def ended(self, stack: Stack) -> None:
        """Takes in a stack whose outputs are in the store, and queues what can follow."""
        self.running.remove(stack)
        self.folds.ended(stack)
        if stack.lone_fold is not None:
            self._queue([])
            return
        records = self.plan.collect(stack.trials)
        self._order.note(records)
        self._warn_of_surprises(stack, records)
        self.show(records)
        self.plan.store.delete(CHECKPOINTS, stack.key)
        self._queue(self.plan.advance())
        self.plan.drop_beaten_weights()
        self.folds.drop_traces(trial.training_id for trial in self.plan.foreseen())

    def pruned(self, stack: Stack, snapshots: list[Record]) -> None:
        """Takes in a stack that a scheduler stopped, with its records as they stood."""
        pruner = self.plan.params.sweep.pruner or ""
        for record in snapshots:
            self.plan.store.save(replace(record, status="pruned", pruned_by=pruner))
        self.ended(stack)

    def failed(self, stack: Stack, failure: Failure, started: float) -> None:
        """Takes in a stack that raised or died. `started` is the time of day at which it began."""
        if len(stack.members) > 1:
            # One member may be at fault, so each gets a try alone.
            self.plan.store.delete(CHECKPOINTS, stack.key)
            self.retry(stack, stack.split(len(stack.members)))
            return
        if stack.lone_fold is not None:
            # The trial fails when its other folds have ended.
            self.running.remove(stack)
            self.folds.ended(stack, failure)
            self._queue([])
            return
        warn(f"a trial of {stack.method} on {stack.first_spec.dataset} failed: {failure.summary}")
        if failure.traceback and self._is_first_time(failure.summary):
            say(failure.traceback)
        self.printed(stack, failure.traceback)
        (member,) = stack.members
        self.plan.record_failure(member.specs, failure.summary, started)
        self.ended(stack)

    def retry(self, stack: Stack, instead: list[Stack]) -> None:
        """Replaces a running stack with others, which go to the front of the queue."""
        self.running.remove(stack)
        self.waiting.extendleft(instead)

    @property
    def _idle_slots(self) -> int:
        return self._slots - len(self.running) - len(self.waiting)

    def _queue(self, trials: list[Trial]) -> None:
        """Queues these trials, and whatever else has become possible."""
        stacks = pack(trials)
        would_idle = len(stacks) < _STACKS_A_SLOT * (self._idle_slots - 1)
        prefers_folds_apart = would_idle or self.plan.policy.continues_trials
        jobs = []
        for stack in stacks:
            if prefers_folds_apart and stack.can_train_folds_apart and stack.key not in self._checkpointed:
                jobs += self.folds.take_apart(stack)
            else:
                jobs.append(self._with_idle_cores(stack, shared_by=len(stacks)))
        self.waiting += spread(jobs, self._idle_slots)
        if jobs and self.plan.policy.continues_trials:
            self.waiting = deque(self._order.sorted(self.waiting))
        self._queue_closing_jobs()

    def _queue_closing_jobs(self) -> None:
        for job in self.folds.ready_to_close():
            # A closing job is short, and the policy may be waiting for it.
            self.waiting.appendleft(job)
            failure = self.folds.failure_of(job)
            if failure:
                self.failed(self.take(job), failure, time.time())

    def _with_idle_cores(self, stack: Stack, shared_by: int) -> Stack:
        """A large refit with its share of the idle cores, if its method gives the same result on any number."""
        spec = stack.first_spec
        if not spec.refit_epochs or not get_method(stack.method).uses_threads:
            return stack
        data = self.plan.known[spec.id].search.data
        if data.training_rows_in(spec.sample) * math.prod(data.shape) < _VALUES_FOR_THREADS:
            return stack
        usual_threads = self.plan.params.sweep.cpus_per_trial
        threads = min(self._idle_slots // shared_by * usual_threads, self._cores)
        return replace(stack, threads=threads) if threads > usual_threads else stack

    def _warn_of_surprises(self, stack: Stack, records: list[Record]) -> None:
        for record in records:
            if record.status == "diverged" and self._is_first_time(record.method):
                warn(f"a trial of {record.method} on {record.dataset} diverged: {record.error}")
        ran_on_cpu = any(record.place.get("device") == "cpu" for record in records)
        if stack.gpu_share and ran_on_cpu and self._is_first_time("no card"):
            warn("a node declares a GPU that it does not have, so its trials train on the CPU")

    def _is_first_time(self, subject: str) -> bool:
        """Whether nothing has been said on this subject yet. From now on, something has."""
        is_first = subject not in self._said
        self._said.add(subject)
        return is_first
