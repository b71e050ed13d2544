"""Which trials a study needs next: a function of its settings and its records, so that resuming is just planning."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ..common.messages import StageError, say
from ..comparison.comparison import Comparison, Inputs, group_results, monotone_note
from ..comparison.record import Record
from ..comparison.store import WEIGHTS, TrialStore
from ..errors import InputError
from ..settings.schema import Params
from ..settings.section import bad_setting
from .candidates import Candidate, require_classes
from .grid import grid_note
from .policies import make_policy, policy_class
from .policies.searcher import SearcherFactory
from .reuse import StoredTrials
from .search import Done, Search, Trial
from .selection import Selection, candidate_groups


class Plan:
    """A study's searches, the policy that steers them, and the records so far.

    A runner calls `advance` for trials to run, and `collect` when they have ended, until no more are wanted.
    `comparisons` then gives the results.

    Args:
        params: The study's settings.
        inputs: Each dataset by name, with its costs.
        candidates: Each dataset's candidates.
        store: Where records are read from and written to.
        started: The time of day from which a time budget counts. By default, now.
        has_gpus: Whether networks train on GPUs, which is part of a trial's identity.
        make_searcher: Makes the searcher that `sweep.search` names, for one search.
    """

    def __init__(
        self,
        params: Params,
        inputs: Inputs,
        candidates: Mapping[str, list[Candidate]],
        store: TrialStore,
        started: float | None = None,
        has_gpus: bool = False,
        make_searcher: SearcherFactory | None = None,
    ) -> None:
        self.params = params
        self.inputs = inputs
        self.store = store
        self.selections: list[Selection] = []
        for dataset in inputs:
            self.selections += self._make_selections(dataset, candidates[dataset], has_gpus)
        self.searches = [search for selection in self.selections for search in selection.searches]
        self.policy = make_policy(params, self.selections, store, started or time.time(), make_searcher)
        # By id: every trial that has been called for, and the records of those that have ended.
        self.known: dict[str, Trial] = {}
        self.done: Done = {}
        self._stored = StoredTrials(store, params.sweep)
        self._selection_of = {search: selection for selection in self.selections for search in selection.searches}
        # By trial id, the searches that wait for its record. Two candidates may have a trial in common.
        self._waiting: defaultdict[str, list[Search]] = defaultdict(list)
        # A candidate's searches under all costs are closed together, so that winners that they share train once.
        self._open_groups = candidate_groups(self.selections)

    def advance(self) -> list[Trial]:
        """The trials that have become possible since the last call, and are not done."""
        wanted = []
        # A stored trial ends at once, and so may make others possible.
        while asked := self.policy.ask(self.done):
            for trial in asked:
                trial.search.add(trial)
            wanted += self._call_for(asked)
        wanted += self._close_searches()
        wanted += self._conclude_comparisons()
        self.set_deadlines(wanted)
        return wanted

    def set_deadlines(self, trials: list[Trial]) -> None:
        """Gives trials that are about to be queued the policy's deadlines."""
        for trial in trials:
            trial.deadline = self.policy.deadline(trial, self.done)

    def collect(self, trial_ids: list[str]) -> list[Record]:
        """Takes in the stored records of trials that have ended, and returns them."""
        for trial_id in trial_ids:
            record = self.store.record(trial_id)
            if record is None:
                raise StageError(f"the record of trial {trial_id} has gone from {self.store.location}; run again")
            self.done[trial_id] = record
            for search in self._waiting.pop(trial_id, []):
                search.note(record)
            if record.has_weights and record.status == "completed":
                self._stored.with_weights.add(trial_id)
        return [self.done[trial_id] for trial_id in trial_ids]

    def record_failure(self, specs: list[Record], error: str, started: float) -> None:
        """Stores the records of the trials of one training that raised or died."""
        seconds = (time.time() - started) / len(specs)
        for spec in specs:
            if spec.id in self.done:
                raise StageError(f"the winner, {spec.method}, could not be trained again for its weights: {error}")
            sweeps = self._stored.failures.get(spec.id, 0) + 1
            failed = replace(spec, status="failed", error=error, failed_sweeps=sweeps, started=started, seconds=seconds)
            self.store.save(failed)

    def drop_beaten_weights(self) -> None:
        """Deletes the weights of this study's trials that can no longer be exported."""
        kept = set()
        for selection in self.selections:
            kept |= {trial.id for trial in selection.contenders(self.done) + selection.refits}
        for trial_id in self._stored.with_weights - kept:
            if trial_id in self.done:
                self.store.delete(WEIGHTS, trial_id)
                self._stored.with_weights.remove(trial_id)

    def trials_to_come(self, search: Search) -> int:
        """The most trials that will yet be called for in a search, with its further seeds. 0 if that is not known."""
        is_open = any(search in group for group in self._open_groups)
        if not is_open or not self.policy.counts_ahead:
            return 0
        return self.policy.trials_to_come(search) + self.params.study.seeds - 1

    def total_trials(self) -> int:
        """How many trials have been called for, and are known to come."""
        return len(self.known) + sum(self.trials_to_come(search) for search in self.searches)

    def foreseen(self) -> list[Trial]:
        """The trials that the policy may yet ask for, and that are not done."""
        return [trial for trial in self.policy.foreseen() if trial.id not in self.done]

    def comparisons(self) -> list[Comparison]:
        """The results, as one comparison for each dataset and set of costs."""
        results = [result for selection in self.selections for result in selection.results]
        return group_results(self.params, self.inputs, results, self.store, self.done)

    def _make_selections(self, dataset: str, candidates: list[Candidate], has_gpus: bool) -> list[Selection]:
        """One dataset's searches, under each of its costs."""
        data, all_costs = self.inputs[dataset]
        require_classes(self.params, dataset, candidates, data.classes)
        candidates = policy_class(self.params.sweep).adapted(candidates, data)
        note = monotone_note(self.params, data, {candidate.family for candidate in candidates})
        if note:
            say(note)
        grids = {candidate.name: candidate.grid for candidate in candidates if candidate.grid}
        if grids:
            say(grid_note(grids))
        selections = []
        for costs in all_costs:
            try:
                searches = [Search(self.params, dataset, data, costs, candidate, has_gpus) for candidate in candidates]
            except InputError as error:
                raise bad_setting("train.model", f"on {dataset}, {error}") from None
            selections.append(Selection(searches, self.store))
        return selections

    def _close_searches(self) -> list[Trial]:
        """Chooses the settings of the searches that are over. Returns the further seeds that must be run."""
        wanted = []
        for group in list(self._open_groups):
            if all(self.policy.is_over(search) for search in group):
                self._open_groups.remove(group)
                for search in group:
                    wanted += self._call_for(self._selection_of[search].choose(search, self.done))
        return wanted

    def _conclude_comparisons(self) -> list[Trial]:
        """Names the winners that can now be named. Returns the trials that must be run to export them."""
        wanted = []
        for selection in self.selections:
            if not selection.is_concluded and selection.can_conclude(self.done):
                members = selection.conclude(self.done)
                # A member lacks weights only if they were damaged, or it once lost to a trial that is gone now.
                wanted += [trial for trial in members if not self._stored.has_weights(trial.id)]
                wanted += self._call_for(selection.refits)
        return wanted

    def _call_for(self, trials: list[Trial]) -> list[Trial]:
        """Makes these trials part of the study. Returns those that are new, and have no record that can be reused."""
        wanted = []
        for trial in trials:
            if trial.id not in self.known:
                self.known[trial.id] = trial
                record = self._stored.reusable(trial.id)
                if record:
                    self.done[trial.id] = record
                else:
                    wanted.append(trial)
            if trial.id in self.done:
                trial.search.note(self.done[trial.id])
            else:
                self._waiting[trial.id].append(trial.search)
        return wanted
