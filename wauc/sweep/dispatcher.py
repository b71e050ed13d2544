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
from .plan import Plan
from .progress import Progress
from .search import Trial
from .separation import Separation
from .stacks import Stack, pack, spread

# Hears of a trial as it goes, and when it has ended.
Watcher = Callable[[Result, Record], None]
_LOG_CHARACTERS = 1_000_000
# Folds train apart unless each further idle slot has this many whole stacks to take.
_STACKS_A_SLOT = 3
# With this many slots, idle ones train folds that a race may ask for later.
_SLOTS_TO_LOOK_AHEAD = 8
# Trees gain nothing from more threads on fewer values than this.
_VALUES_FOR_THREADS = 200_000


class Dispatcher:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.progress = plan, Progress(plan)
        self.wanted = plan.advance()
        self.watchers: Sequence[Watcher] = ()
        self.waiting: deque[Stack] = deque()
        self.running: set[Stack] = set()
        # What the trials of this sweep have printed.
        self.logs: dict[str, str] = {}
        self.separation = Separation(plan.store)
        # The stacks of an interrupted sweep that have a checkpoint, which only their folds in step can use.
        self._resumable = set(plan.store.sizes(CHECKPOINTS))
        self._slots, self._cores, self._looks_ahead = 1, 1, False
        self._said: set[str] = set()

    @property
    def finished(self) -> bool:
        return not self.waiting and not self.running

    def figures(self) -> dict[str, Any]:
        """The progress, with what is running now."""
        running = {trial for stack in self.running for trial in stack.trials}
        load = {"running": len(running), "slots": self._slots, "busy_slots": min(len(self.running), self._slots)}
        return self.progress.figures() | load

    def begin(self, slots: int, spare: int = 0, latency: float = 0.0, cores: int = 1, fixed: bool = False) -> None:
        """Queues the first stacks. `spare` and `latency` inform a time budget.

        `cores` is the most that one refit can use. `fixed` says that idle slots cost nothing: the cluster cannot grow.
        """
        if budget := self.plan.budget:
            budget.begin(slots, spare, latency)
            budget.set_deadlines(self.wanted, self.plan.done)
            self.wanted += self.plan.advance()
        self._slots, self._cores, self._looks_ahead = slots, cores, fixed and slots >= _SLOTS_TO_LOOK_AHEAD
        self._queue(self.wanted)

    def take(self, stack: Stack) -> Stack:
        self.waiting.remove(stack)
        self.running.add(stack)
        return stack

    def show(self, records: list[Record]) -> None:
        for record in records:
            self.progress.note(record)
            for watcher in self.watchers:
                watcher(self.plan.known[record.id].search.result, record)

    def printed(self, stack: Stack, text: str) -> None:
        for trial in stack.trials if text else ():
            self.logs[trial] = (self.logs.get(trial, "") + text)[-_LOG_CHARACTERS:]
            self.plan.store.write(LOGS, trial, self.logs[trial].encode(errors="replace"))

    def ended(self, stack: Stack) -> None:
        """Takes in a stack whose results are in the store, and queues what can follow."""
        self.running.remove(stack)
        self.separation.ended(stack)
        if stack.fold is not None:
            self._queue([])
            return
        records = self.plan.collect(stack.trials)
        for record in records:
            if record.status == "diverged" and self._is_new(record.method):
                warn(f"a trial of {record.method} on {record.dataset} diverged: {record.error}")
        if stack.gpu_share and any(it.place.get("device") == "cpu" for it in records) and self._is_new("no card"):
            warn("a node declares a GPU that it does not have, so its trials train on the CPU")
        self.show(records)
        self.plan.store.delete(CHECKPOINTS, stack.key)
        self._queue(self.plan.advance())
        self.plan.drop_beaten_weights()
        self.separation.drop_traces(trial.training for trial in self.plan.foreseen())

    def pruned(self, stack: Stack, snapshots: list[Record]) -> None:
        for record in snapshots:
            self.plan.store.save(replace(record, status="pruned", pruned_by=self.plan.params.sweep.pruner or ""))
        self.ended(stack)

    def failed(self, stack: Stack, failure: Failure, started: float) -> None:
        if len(stack.blanks) > 1:
            # One member may be at fault, so each gets a try alone.
            self.plan.store.delete(CHECKPOINTS, stack.key)
            self.retry(stack, stack.split(len(stack.blanks)))
            return
        if stack.fold is not None:
            # The trial fails when its join is due.
            self.running.remove(stack)
            self.separation.ended(stack, failure)
            self._queue([])
            return
        warn(f"a trial of {stack.method} on {stack.blanks[0][0].dataset} failed: {failure.summary}")
        if failure.traceback and self._is_new(failure.summary):
            say(failure.traceback)
        self.printed(stack, failure.traceback)
        self.plan.fail(stack.blanks[0], failure.summary, started)
        self.ended(stack)

    def retry(self, stack: Stack, instead: list[Stack]) -> None:
        self.running.remove(stack)
        self.waiting.extendleft(instead)

    @property
    def _idle(self) -> int:
        return self._slots - len(self.running) - len(self.waiting)

    def _queue(self, trials: list[Trial]) -> None:
        stacks, queued = pack(trials), []
        would_idle = len(stacks) < _STACKS_A_SLOT * (self._idle - 1)
        for stack in stacks:
            apart = stack.separable and stack.key not in self._resumable and (would_idle or bool(self.plan.races))
            queued += self.separation.separate(stack) if apart else [self._with_free_cores(stack, len(stacks))]
        self.waiting += spread(queued, self._idle)
        for join, failure in self.separation.joinable():
            # A join is short, and the next round may be waiting for it.
            self.waiting.appendleft(join)
            if failure:
                self.failed(self.take(join), failure, time.time())
        if self._looks_ahead and self._idle > 0:
            stacks = [stack for stack in pack(self.plan.foreseen()) if stack.separable]
            folds = [fold for stack in stacks for fold in self.separation.missing_folds(stack)]
            self.waiting += self.separation.ask(folds[: self._idle])

    def _with_free_cores(self, stack: Stack, sharing: int) -> Stack:
        """A refit gets its share of the idle slots, if its method gives the same result on any number of threads."""
        blank, sweep = stack.blanks[0][0], self.plan.params.sweep
        data = self.plan.known[blank.id].search.data
        is_large = data.training_rows_in(blank.sample) * math.prod(data.shape) >= _VALUES_FOR_THREADS
        threads = min(self._idle // sharing * sweep.cpus_per_trial, self._cores)
        gains = blank.refit_epochs and get_method(stack.method).uses_threads and is_large
        return replace(stack, threads=threads) if gains and threads > sweep.cpus_per_trial else stack

    def _is_new(self, message: str) -> bool:
        is_new = message not in self._said
        self._said.add(message)
        return is_new
