"""Lets a trial's folds train apart: on idle workers, and once for both a heat and its full trial."""

from collections.abc import Iterable
from dataclasses import replace

from ..comparison.store import TRACES, TrialStore
from .failure import Failure
from .stacks import Stack


class FoldTracker:
    """Knows which folds are stored as traces or are on their way, and which trials wait for them.

    A stack becomes a job for each fold that is missing, and a closing job for each member. A closing job trains
    nothing, and writes the member's records from its traces.
    """

    def __init__(self, store: TrialStore) -> None:
        self._store = store
        # By trace name.
        self._stored = set(store.sizes(TRACES))
        self._in_training: set[str] = set()
        self._failures: dict[str, Failure] = {}
        # The traces of each closing job that has not ended, by its key; and those jobs that have not begun.
        self._needed: dict[str, set[str]] = {}
        self._closing_jobs: list[Stack] = []

    def take_apart(self, stack: Stack) -> list[Stack]:
        """The jobs of the stack's missing folds. Its closing jobs come later, from `ready_to_close`."""
        closing = replace(stack, folds_to_train=(), trains_folds_apart=True)
        for job in closing.split(len(stack.members)):
            self._needed[job.key] = _trace_names(job)
            self._closing_jobs.append(job)
        fold_jobs = []
        for fold in range(stack.folds):
            members = [member for member in stack.members if not self._is_known(member.trace_name(fold))]
            if members:
                job = replace(stack, members=members, folds_to_train=(fold,), trains_folds_apart=True)
                self._in_training |= _trace_names(job)
                fold_jobs.append(job)
        return fold_jobs

    def ended(self, stack: Stack, failure: Failure | None = None) -> None:
        """Notes that a job of any kind has ended."""
        if stack.lone_fold is None:
            self._needed.pop(stack.key, None)
            return
        names = _trace_names(stack)
        self._in_training -= names
        if failure:
            self._failures |= dict.fromkeys(names, failure)
        else:
            self._stored |= names

    def ready_to_close(self) -> list[Stack]:
        """The closing jobs whose folds have all ended since the last call."""
        ready = [job for job in self._closing_jobs if self._in_training.isdisjoint(self._needed[job.key])]
        self._closing_jobs = [job for job in self._closing_jobs if job not in ready]
        return ready

    def failure_of(self, closing_job: Stack) -> Failure | None:
        """Why the first of its folds that failed did so, if any did."""
        for name in sorted(_trace_names(closing_job)):
            if name in self._failures:
                return self._failures[name]
        return None

    def drop_traces(self, kept_trainings: Iterable[str] = ()) -> None:
        """Deletes the traces that no closing job needs, unless they are of these training ids."""
        unneeded = self._stored.difference(*self._needed.values())
        if not unneeded:
            return
        kept = set(kept_trainings)
        for name in unneeded:
            training_id, _, _ = name.rpartition("-")
            if training_id not in kept:
                self._store.delete(TRACES, name)
                self._stored.remove(name)

    def _is_known(self, name: str) -> bool:
        """Whether a trace is stored, is in training or has failed."""
        return name in self._stored or name in self._in_training or name in self._failures


def _trace_names(stack: Stack) -> set[str]:
    """The traces that a fold's job writes, or that a closing job reads."""
    folds = stack.folds_to_train or range(stack.folds)
    return {member.trace_name(fold) for member in stack.members for fold in folds}
