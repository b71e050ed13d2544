"""What validation chooses within one comparison: each method's settings, the ensemble, and the winner."""

import numpy as np

from ..common.files import digest
from ..comparison.criterion import Criterion
from ..comparison.ensemble import blend, choose_members, member_calibrations, takes_weights
from ..comparison.result import ENSEMBLE, Result
from ..comparison.store import TrialStore
from .search import Done, Search, Trial


class Selection:
    def __init__(self, searches: list[Search], store: TrialStore) -> None:
        self.searches, self.store = searches, store
        first = searches[0]
        self.study = first.params.study
        self.criterion = Criterion.of(first.data, first.costs, self.study.select_by)
        self.results = [search.result for search in searches]
        # By result name: the trials, all of seed 0, whose settings were chosen.
        self.chosen: dict[str, list[Trial]] = {}
        self.has_ensemble = ENSEMBLE in self.study.methods
        self.concluded = False
        self.refits: list[Trial] = []
        if self.has_ensemble:
            key = digest([result.key for result in self.results])
            self.results.append(Result.unsearched(ENSEMBLE, key, first.dataset, first.costs, self.study.thresholds))

    def choose(self, search: Search, done: Done) -> list[Trial]:
        """Fixes the settings of a search that is over. Returns the trials that this calls for."""
        search.result.searched = list(dict.fromkeys(trial.id for trial in search.trials))
        search.result.out_of_time = not search.raced and all(
            trial.id in done and done[trial.id].status == "unfinished" for trial in search.trials
        )
        if search.result.beaten:
            self.chosen[search.result.name], wanted = [], []
        else:
            wanted = self._fix(search.result, search.ranked(done, 1))
        if self.has_ensemble and len(self.chosen) == len(self.searches):
            members, result = self.blend_so_far(done), self.results[-1]
            wanted += self._fix(result, list(members))
            result.weights = list(members.values())
            result.pretrained = any(member.search.result.pretrained for member in members)
        return wanted

    def blend_so_far(self, done: Done) -> dict[Trial, float]:
        """The members that the finished trials would give, with their weights. Without an ensemble, the best alone."""
        pool = {trial.id: trial for trial in self.contending(done)}
        if not pool or not self.has_ensemble:
            return dict.fromkeys(sorted(pool.values(), key=lambda trial: done[trial.id].rank)[:1], 1.0)
        logits = {trial: self.store.logits(trial)["val"] for trial in pool}
        weighted = takes_weights(self.criterion, self.searches[0].data.folds)
        members = choose_members(logits, self.criterion, self.study.ensemble_size, weighted)
        return {pool[member]: weight for member, weight in members.items()}

    def contending(self, done: Done) -> list[Trial]:
        """The trials that might still be exported, and so keep their weights."""
        if ENSEMBLE in self.chosen:
            return [trial for trials in self.chosen.values() for trial in trials]
        ranked = [search.ranked(done, 2 * self.study.ensemble_size) for search in self.searches]
        best = [trials[0] for trials in ranked if trials]
        if not self.has_ensemble:
            return best
        everyone = sorted((trial for trials in ranked for trial in trials), key=lambda trial: done[trial.id].rank)
        return best + everyone[: 2 * self.study.ensemble_size]

    def can_conclude(self, done: Done) -> bool:
        is_chosen = len(self.chosen) == len(self.results)
        return is_chosen and all(trial in done for it in self.results for members in it.finals for trial in members)

    def conclude(self, done: Done) -> list[Trial]:
        """Names the winner and its refits, and returns its trials."""
        self.concluded = True
        ranks = {}
        for result in self.results:
            statuses = [{done[trial].status for trial in members} for members in result.finals]
            seeds = [members for members, own in zip(result.finals, statuses, strict=True) if own == {"completed"}]
            if seeds and not result.beaten:
                rank = np.mean([self._rank(members, result.weights, done) for members in seeds], axis=0).round(12)
                result.validation = float(rank[0])
                # Settings that diverge on another seed are not ones to recommend.
                unsound = any(own - {"completed", "unfinished"} for own in statuses)
                ranks[result.name] = (unsound, *rank)
        if not ranks:
            return []
        winner = min(ranks, key=ranks.__getitem__)
        for trial in self.chosen[winner] if self.study.refit else ():
            record = done[trial.id]
            self.refits.append(trial.search.trial(trial.blank.settings, 0, record.best_epoch, record.sample))
        for result in self.results:
            result.winner = result.name == winner
            result.refits = [trial.id for trial in self.refits if result.winner]
        return self.chosen[winner]

    def _fix(self, result: Result, chosen: list[Trial]) -> list[Trial]:
        self.chosen[result.name] = chosen
        seeds = range(self.study.seeds if chosen else 0)
        finals = [[it.search.trial(it.blank.settings, seed, sample=it.blank.sample) for it in chosen] for seed in seeds]
        result.finals = [[trial.id for trial in members] for members in finals]
        return [trial for members in finals for trial in members]

    def _rank(self, members: list[str], weights: list[float], done: Done) -> tuple[float, float]:
        if len(members) == 1:
            return done[members[0]].rank
        logits = [self.store.logits(trial)["val"] for trial in members]
        metrics = self.criterion(blend(member_calibrations(self.criterion.validation, logits), logits, weights))
        return metrics["objective"], -metrics["auc"]
