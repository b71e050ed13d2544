"""The stacks that wait for a runner, and what follows when one reports, ends or fails."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..common.messages import say, warn
from .failure import Failure
from .manifest import Cell
from .plan import Plan
from .progress import Progress
from .record import Record
from .stacks import Stack, pack
from .store import CHECKPOINTS, LOGS

# Hears of a trial as it goes, and when it has ended.
Watcher = Callable[[Cell, Record], None]
_LOG_CHARACTERS = 1_000_000


class Dispatcher:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.progress = plan, Progress(plan)
        self.wanted = plan.advance()
        self.watchers: Sequence[Watcher] = ()
        self.waiting: deque[Stack] = deque()
        self.running: set[Stack] = set()
        # What the trials of this sweep have printed.
        self.logs: dict[str, str] = {}
        self._spread_over = 1
        self._said: set[str] = set()

    @property
    def finished(self) -> bool:
        return not self.waiting and not self.running

    def begin(self, slots: int, spare: int = 0, latency: float = 0.0, spread: bool = False) -> None:
        """The first three are for a time budget. With `spread`, stacks are split so that every slot has one."""
        if budget := self.plan.budget:
            budget.begin(slots, spare, latency)
            budget.set_deadlines(self.wanted, self.plan.done)
            self.wanted += self.plan.advance()
        self._spread_over = slots if spread else 1
        self.waiting += pack(self.wanted, self._spread_over)

    def take(self, stack: Stack) -> Stack:
        self.waiting.remove(stack)
        self.running.add(stack)
        return stack

    def show(self, records: list[Record]) -> None:
        for record in records:
            self.progress.note(record)
            for watcher in self.watchers:
                watcher(self.plan.known[record.id].search.cell, record)

    def printed(self, stack: Stack, text: str) -> None:
        for trial in stack.trials if text else ():
            self.logs[trial] = (self.logs.get(trial, "") + text)[-_LOG_CHARACTERS:]
            self.plan.store.write(LOGS, trial, self.logs[trial].encode(errors="replace"))

    def ended(self, stack: Stack) -> None:
        """Its records are in the store."""
        self.running.remove(stack)
        records = self.plan.collect(stack.trials)
        for record in records:
            if record.status == "diverged" and self._is_new(record.method):
                warn(f"a trial of {record.method} on {record.dataset} diverged: {record.error}")
        if stack.gpu_share and any(it.place.get("device") == "cpu" for it in records) and self._is_new("no card"):
            warn("a node declares a GPU that it does not have, so its trials train on the CPU")
        self.show(records)
        self.plan.store.delete(CHECKPOINTS, stack.key)
        self.waiting += pack(self.plan.advance(), self._spread_over - len(self.running) - len(self.waiting))
        self.plan.drop_beaten_weights()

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
        warn(f"a trial of {stack.method} on {stack.blanks[0][0].dataset} failed: {failure.summary}")
        if failure.traceback and self._is_new(failure.summary):
            say(failure.traceback)
        self.printed(stack, failure.traceback)
        self.plan.fail(stack.blanks[0], failure.summary, started)
        self.ended(stack)

    def retry(self, stack: Stack, instead: list[Stack]) -> None:
        self.running.remove(stack)
        self.waiting.extendleft(instead)

    def _is_new(self, message: str) -> bool:
        is_new = message not in self._said
        self._said.add(message)
        return is_new
