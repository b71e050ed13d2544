"""Which trials a study needs next: a function of its settings and its records, so that resuming is just planning."""

import time
from collections.abc import Mapping
from dataclasses import replace

from ..common.messages import StageError, say, warn
from ..comparison.comparison import Comparison, Inputs, group_results, monotone_note
from ..comparison.record import Record
from ..comparison.store import RECORDS, SCORES, WEIGHTS, TrialStore
from ..errors import InputError
from ..settings.schema import Params
from ..settings.section import bad_setting
from .candidates import Candidate, require_classes
from .policies.budget import Budget
from .policies.race import Race, races
from .search import Search, Trial
from .selection import Selection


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
        self.selections: list[Selection] = []
        # A method's searches under all costs. They end together, so that shared winners train once.
        self._open: list[list[tuple[Search, Selection]]] = []
        for name, (data, resolved) in inputs.items():
            rows = candidates[name]
            require_classes(params, name, rows, data.classes)
            if note := monotone_note(params, data, {row.family for row in rows}):
                say(note)
            try:
                searches = [[Search(params, name, data, costs, row, has_gpus) for row in rows] for costs in resolved]
            except InputError as error:
                raise bad_setting("train.model", f"on {name}, {error}") from None
            selections = [Selection(own, store) for own in searches]
            self.selections += selections
            self._open += [[(selection.searches[at], selection) for selection in selections] for at in range(len(rows))]
        self.searches = [search for selection in self.selections for search in selection.searches]
        self.known: dict[str, Trial] = {}
        self.done: dict[str, Record] = {}
        self.failed_before: dict[str, int] = {}
        self._stored, self._score_sizes = store.sizes(RECORDS), store.sizes(SCORES)
        self._weighted = set(store.sizes(WEIGHTS))
        groups = [[search for search, _ in group] for group in self._open]
        started = started or time.time()
        self.budget = Budget(params, self.selections, groups, store, started) if params.sweep.time_budget else None
        self.races = [Race(selection, self.done) for selection in self.selections if races(params)]

    def advance(self) -> list[Trial]:
        """The trials that have become possible since the last call, and are not done."""
        wanted: list[Trial] = []
        while True:
            known = len(self.known)
            allowed_more = self.budget is not None and self.budget.allot(self.done)
            for race in self.races:
                while trials := race.advance():
                    wanted += self._admit(trials)
            for group in list(self._open):
                for search, _ in group:
                    wanted += self._admit(search.propose(self.done))
                if all(search.is_over(self.done) for search, _ in group):
                    self._open.remove(group)
                    finals = [trial for search, selection in group for trial in selection.choose(search, self.done)]
                    wanted += self._admit(finals)
            if len(self.known) == known and not allowed_more:
                break
        for selection in self.selections:
            if not selection.concluded and selection.can_conclude(self.done):
                # Only if it lost to a trial that the study no longer holds, or the file was damaged.
                wanted += [it for it in selection.conclude(self.done) if not self._has_weights(it.id)]
                wanted += self._admit(selection.refits)
        if self.budget:
            self.budget.set_deadlines(wanted, self.done)
        return wanted

    def collect(self, trials: list[str]) -> list[Record]:
        """Takes in the records of trials that have ended."""
        for trial in trials:
            if (record := self.store.record(trial)) is None:
                raise StageError(f"the record of trial {trial} has gone from {self.store.location}; run again")
            self.done[trial] = record
            if record.has_weights and record.status == "completed":
                self._weighted.add(trial)
        return [self.done[trial] for trial in trials]

    def fail(self, blanks: list[Record], error: str, started: float) -> None:
        """Stores the records of one training that raised or died."""
        for blank in blanks:
            if blank.id in self.done:
                raise StageError(f"the winner, {blank.method}, could not be trained again for its weights: {error}")
            sweeps, seconds = self.failed_before.get(blank.id, 0) + 1, (time.time() - started) / len(blanks)
            failed = replace(blank, status="failed", error=error, failed_sweeps=sweeps)
            self.store.save(replace(failed, started=started, seconds=seconds))

    def drop_beaten_weights(self) -> None:
        kept = {trial.id for own in self.selections for trial in (*own.contending(self.done), *own.refits)}
        for trial in [trial for trial in self._weighted - kept if trial in self.done]:
            self.store.delete(WEIGHTS, trial)
            self._weighted.remove(trial)

    def yet_unknown(self, search: Search) -> int:
        """How many more trials a search will ask for, at most. A race decides that as it goes."""
        if not any(search is member for group in self._open for member, _ in group):
            return 0
        if search.raced:
            return 0
        untried = 0 if search.exhausted else search.allowed - len(search.trials)
        return untried + self.params.study.seeds - 1

    def foreseen(self) -> list[Trial]:
        """The trials that a race may yet ask for."""
        return [trial for race in self.races for trial in race.foreseen() if trial.id not in self.done]

    def comparisons(self) -> list[Comparison]:
        results = [result for selection in self.selections for result in selection.results]
        return group_results(self.params, self.inputs, results, self.store, self.done)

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
