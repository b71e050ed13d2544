"""Lets a trial's folds train apart: on idle workers, and once for both a heat and its full trial."""

from collections.abc import Iterable
from dataclasses import replace

from ..comparison.store import TRACES, TrialStore
from .failure import Failure
from .stacks import Stack


class Separation:
    """Knows which traces are stored or on their way, and which joins wait for them."""

    def __init__(self, store: TrialStore) -> None:
        self.store = store
        self._stored = set(store.sizes(TRACES))
        self._asked: set[str] = set()
        self._failures: dict[str, Failure] = {}
        # The joins that have not ended, with the traces of each; and those of them that have not begun.
        self._joins: dict[str, set[str]] = {}
        self._waiting: list[Stack] = []

    def missing_folds(self, stack: Stack) -> list[Stack]:
        """A stack for each fold, of the members whose trace nobody has asked for."""
        found = []
        for fold in range(stack.folds):
            if members := [it for it in stack.blanks if not self._is_known(stack.trace(it, fold))]:
                found.append(replace(stack.only(members), fold=fold))
        return found

    def ask(self, folds: list[Stack]) -> list[Stack]:
        self._asked.update(trace for stack in folds for trace in _traces(stack))
        return folds

    def separate(self, stack: Stack) -> list[Stack]:
        """The folds to train. A join for each member follows them, through `joinable`."""
        for join in replace(stack, joins=True).split(len(stack.blanks)):
            self._joins[join.key] = _traces(join)
            self._waiting.append(join)
        return self.ask(self.missing_folds(stack))

    def ended(self, stack: Stack, failure: Failure | None = None) -> None:
        if stack.fold is None:
            self._joins.pop(stack.key, None)
            return
        self._asked -= _traces(stack)
        if failure:
            self._failures |= dict.fromkeys(_traces(stack), failure)
        else:
            self._stored |= _traces(stack)

    def joinable(self) -> list[tuple[Stack, Failure | None]]:
        """The joins whose folds have all ended, each with its first fold's failure if one had any."""
        ready = [join for join in self._waiting if self._asked.isdisjoint(self._joins[join.key])]
        self._waiting = [join for join in self._waiting if join not in ready]
        failures = ([self._failures.get(trace) for trace in sorted(_traces(join))] for join in ready)
        return [(join, next(filter(None, own), None)) for join, own in zip(ready, failures, strict=True)]

    def drop_traces(self, kept_trainings: Iterable[str]) -> None:
        """Deletes those that no join needs, unless they are of these trainings."""
        unneeded = self._stored.difference(*self._joins.values())
        kept = set(kept_trainings) if unneeded else set()
        for trace in (it for it in unneeded if it.rpartition("-")[0] not in kept):
            self.store.delete(TRACES, trace)
            self._stored.remove(trace)

    def _is_known(self, trace: str) -> bool:
        return trace in self._stored or trace in self._asked or trace in self._failures


def _traces(stack: Stack) -> set[str]:
    folds = range(stack.folds) if stack.fold is None else [stack.fold]
    return {stack.trace(member, fold) for member in stack.blanks for fold in folds}
