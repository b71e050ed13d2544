"""Which trials a study needs next: a function of its settings and its records, so that resuming is just planning."""

import time
from collections.abc import Mapping
from dataclasses import replace

from ..common.messages import StageError, warn
from ..errors import InputError
from ..settings.schema import Params
from ..settings.section import bad_setting
from .budget import Budget
from .candidates import Candidate
from .comparison import Inputs, describe_inputs
from .manifest import Manifest
from .record import Record
from .search import Search, Trial
from .store import RECORDS, SCORES, WEIGHTS, TrialStore
from .table_plan import TablePlan


class Plan:
    def __init__(
        self,
        params: Params,
        inputs: Inputs,
        candidates: Mapping[str, list[Candidate]],
        store: TrialStore,
        started: float | None = None,
        has_gpus: bool = False,
    ) -> None:
        """`started` is the time of day from which a time budget counts."""
        self.params, self.inputs, self.store = params, inputs, store
        self.tables: list[TablePlan] = []
        # A method's searches under all costs. They end together, so that shared winners train once.
        self._open: list[list[tuple[Search, TablePlan]]] = []
        for name, (data, resolved) in inputs.items():
            rows = candidates[name]
            try:
                tables = [
                    TablePlan([Search(params, name, data, it, row, has_gpus) for row in rows], store) for it in resolved
                ]
            except InputError as error:
                raise bad_setting("train.model", f"on {name}, {error}") from None
            self.tables += tables
            self._open += [[(table.searches[at], table) for table in tables] for at in range(len(rows))]
        self.searches = [search for table in self.tables for search in table.searches]
        self.known: dict[str, Trial] = {}
        self.done: dict[str, Record] = {}
        self.failed_before: dict[str, int] = {}
        self._stored, self._score_sizes = store.sizes(RECORDS), store.sizes(SCORES)
        self._weighted = set(store.sizes(WEIGHTS))
        groups = [[search for search, _ in group] for group in self._open]
        self.budget = (
            Budget(params, self.tables, groups, store, started or time.time()) if params.sweep.time_budget else None
        )

    def advance(self) -> list[Trial]:
        """The trials that have become possible since the last call, and are not done."""
        wanted: list[Trial] = []
        while True:
            known = len(self.known)
            allowed_more = self.budget is not None and self.budget.allot(self.done)
            for group in list(self._open):
                for search, _ in group:
                    search.propose(self.done)
                    wanted += self._admit(search.trials)
                if all(search.is_over(self.done) for search, _ in group):
                    self._open.remove(group)
                    wanted += self._admit([it for search, table in group for it in table.choose(search, self.done)])
            if len(self.known) == known and not allowed_more:
                break
        for table in self.tables:
            if not table.concluded and table.can_conclude(self.done):
                # Only if it lost to a trial that the study no longer holds, or the file was damaged.
                wanted += [it for it in table.conclude(self.done) if not self._has_weights(it.id)]
                wanted += self._admit(table.refits)
        if self.budget:
            self.budget.set_deadlines(wanted, self.done)
        return wanted

    def collect(self, trials: list[str]) -> list[Record]:
        """Takes in the records of trials that have ended."""
        for trial in trials:
            if (record := self.store.record(trial)) is None:
                raise StageError(f"the record of trial {trial} has gone from {self.store.location}; run again")
            self.done[trial] = record
            if record.seed == 0 and record.status == "completed":
                self._weighted.add(trial)
        return [self.done[trial] for trial in trials]

    def fail(self, blanks: list[Record], error: str, started: float) -> None:
        """Stores the records of one training that raised or died."""
        for blank in blanks:
            if blank.id in self.done:
                raise StageError(f"the winner, {blank.method}, could not be trained again for its weights: {error}")
            sweeps, seconds = self.failed_before.get(blank.id, 0) + 1, (time.time() - started) / len(blanks)
            self.store.save(
                replace(blank, status="failed", error=error, failed_sweeps=sweeps, started=started, seconds=seconds)
            )

    def drop_beaten_weights(self) -> None:
        kept = {trial.id for table in self.tables for trial in (*table.contending(self.done), *table.refits)}
        for trial in (self._weighted & self.done.keys()) - kept:
            self.store.delete(WEIGHTS, trial)
            self._weighted.remove(trial)

    def yet_unknown(self, search: Search) -> int:
        """How many more trials a search will ask for, at most."""
        if not any(search is member for group in self._open for member, _ in group):
            return 0
        return (search.allowed - len(search.trials)) * (not search.exhausted) + self.params.study.seeds - 1

    def manifest(self, pass_id: str = "") -> Manifest:
        inputs = {name: describe_inputs(*given) for name, given in self.inputs.items()}
        cells = [cell for table in self.tables for cell in table.cells]
        return Manifest(inputs, self.params.study.select_by, cells, pass_id, self.params.sweep.time_budget)

    def _admit(self, trials: list[Trial]) -> list[Trial]:
        wanted = []
        for trial in trials:
            if trial.id not in self.known:
                self.known[trial.id] = trial
                if record := self._reusable(trial):
                    self.done[trial.id] = record
                else:
                    wanted.append(trial)
        return wanted

    def _reusable(self, trial: Trial) -> Record | None:
        if trial.id not in self._stored or not (record := self.store.record(trial.id)):
            return None
        if record.status == "failed":
            self.failed_before[trial.id] = record.failed_sweeps
            return None
        if record.cut_short_by not in (None, self.params.sweep.time_budget):
            return None
        if record.status == "completed" and record.refit_epochs:
            return record if self._has_weights(trial.id) else None
        if record.status == "completed" and self._score_sizes.get(trial.id) != record.scores_size:
            warn(f"the scores of trial {trial.id} are damaged, so that trial counts as not done")
            return None
        return None if record.status == "pruned" and record.pruned_by != self.params.sweep.pruner else record

    def _has_weights(self, trial: str) -> bool:
        return trial in self._weighted and self.store.is_whole(WEIGHTS, trial)
