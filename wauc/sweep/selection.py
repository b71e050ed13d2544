"""Follows one comparison through a sweep, and asks for the trials that validation's choices call for."""

from ..common.files import digest
from ..comparison.choices import choose_winner
from ..comparison.criterion import Criterion
from ..comparison.ensemble import choose_members, takes_weights
from ..comparison.result import ENSEMBLE, Result
from ..comparison.store import TrialStore
from ..comparison.study_metrics import study_metrics
from .search import Done, Search, Trial

# An ensemble is chosen from each search's best trial, and from this many times its size of the best overall.
_POOL_FACTOR = 2


class Selection:
    """The searches of one dataset under one set of costs, and what has been chosen from them so far.

    As each search ends, its best settings get their further seeds. The ensemble follows the last search. When all
    those trials have ended, the winner is named and its members are refitted.
    """

    def __init__(self, searches: list[Search], store: TrialStore) -> None:
        first = searches[0]
        self.searches = searches
        self.store = store
        self.data = first.data
        self.study = first.params.study
        # The report's metrics are looked up too, so that one which cannot work is refused before any training.
        metrics = study_metrics(first.params, first.data)
        self.criterion = Criterion.of(first.data, first.costs, metrics[self.study.select_by])
        self.has_ensemble = ENSEMBLE in self.study.methods
        self.results = [search.result for search in searches]
        if self.has_ensemble:
            key = digest([result.key for result in self.results])
            self.results.append(Result.unsearched(ENSEMBLE, key, first.dataset, first.costs, self.study.thresholds))
        self.is_concluded = False
        self.refits: list[Trial] = []
        # By result name: the trials, all of seed 0, whose settings were chosen.
        self._chosen: dict[str, list[Trial]] = {}

    def choose(self, search: Search, done: Done, is_over: bool = True) -> list[Trial]:
        """Fixes a search's settings, and after the last search the ensemble. Returns their trials on every seed."""
        result = search.result
        result.searched = [trial.id for trial in search.trials]
        statuses = {done[trial].status if trial in done else "running" for trial in result.searched}
        result.out_of_time = not result.heats and statuses <= {"unfinished"}
        finals = self._choose_trials(result, search.best(1))
        if is_over and _stopped_after_a_good_heat(result, done):
            result.beaten = True
            result.finals = [result.heats[:1]]
        if self.has_ensemble and len(self._chosen) == len(self.searches):
            finals += self._choose_ensemble(done)
        return finals

    def contenders(self, done: Done) -> list[Trial]:
        """The trials that might still be exported, and so keep their weights."""
        if ENSEMBLE in self._chosen:
            return [trial for trials in self._chosen.values() for trial in trials]
        best_of_each = [trial for search in self.searches for trial in search.best(1)]
        if not self.has_ensemble:
            return best_of_each
        pool_size = _POOL_FACTOR * self.study.ensemble_size
        good = [trial for search in self.searches for trial in search.best(pool_size)]
        good.sort(key=lambda trial: done[trial.id].rank)
        return best_of_each + good[:pool_size]

    def blend_so_far(self, done: Done) -> dict[Trial, float]:
        """The members that the finished trials would give, with their weights. Without an ensemble, the best alone."""
        pool = {trial.id: trial for trial in self.contenders(done)}
        if not pool:
            return {}
        if not self.has_ensemble:
            return {min(pool.values(), key=lambda trial: done[trial.id].rank): 1.0}
        logits = {trial_id: self.store.logits(trial_id)["val"] for trial_id in pool}
        weighted = takes_weights(self.criterion, self.data.folds)
        members = choose_members(logits, self.criterion, self.study.ensemble_size, weighted)
        return {pool[trial_id]: weight for trial_id, weight in members.items()}

    def can_conclude(self, done: Done) -> bool:
        """Whether every result has been chosen, and its trials have ended on every seed."""
        if len(self._chosen) < len(self.results):
            return False
        return all(trial in done for result in self.results for members in result.finals for trial in members)

    def conclude(self, done: Done) -> list[Trial]:
        """Names the winner, and sets `refits`. Returns the winner's trials of seed 0."""
        self.is_concluded = True
        winner = choose_winner(self.results, done, self.store, self.criterion)
        if winner is None:
            return []
        members = self._chosen[winner.name]
        if self.study.refit:
            self.refits = [_refit(trial, done) for trial in members]
        for result in self.results:
            result.winner = result is winner
            result.refits = []
        winner.refits = [trial.id for trial in self.refits]
        return members

    def reopen(self) -> None:
        """Forgets the choices, so that they can be made again from whichever trials have ended."""
        self._chosen = {}
        self.refits = []

    def _choose_ensemble(self, done: Done) -> list[Trial]:
        ensemble = self.results[-1]
        members = self.blend_so_far(done)
        ensemble.weights = list(members.values())
        ensemble.pretrained = any(member.search.result.pretrained for member in members)
        return self._choose_trials(ensemble, list(members))

    def _choose_trials(self, result: Result, chosen: list[Trial]) -> list[Trial]:
        """Makes these trials the result's, and returns them on every seed."""
        self._chosen[result.name] = chosen
        result.finals = []
        if not chosen:
            return []
        finals = []
        for seed in range(self.study.seeds):
            members = [trial.search.trial(trial.spec.settings, seed, sample=trial.spec.sample) for trial in chosen]
            result.finals.append([member.id for member in members])
            finals += members
        return finals


def candidate_groups(selections: list[Selection]) -> list[list[Search]]:
    """For each dataset and candidate, its searches under all the costs. One training may serve them all."""
    groups: dict[tuple[str, int], list[Search]] = {}
    for selection in selections:
        for position, search in enumerate(selection.searches):
            groups.setdefault((search.dataset, position), []).append(search)
    return list(groups.values())


def _stopped_after_a_good_heat(result: Result, done: Done) -> bool:
    """Whether a candidate's defaults ran well on the first folds, and yet it got no trial on all of them."""
    return bool(result.heats) and not result.searched and done[result.heats[0]].status == "completed"


def _refit(trial: Trial, done: Done) -> Trial:
    """The trial again on all rows, for as many epochs as validation chose."""
    record = done[trial.id]
    return trial.search.trial(trial.spec.settings, refit_epochs=record.best_epoch, sample=record.sample)
