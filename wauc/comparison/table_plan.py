"""What validation chooses within one table: each method's settings, the ensemble, and the winner."""

from collections.abc import Mapping

import numpy as np

from ..common.files import digest
from .ensemble import blend, choose_members, member_calibrations
from .judge import Judge
from .manifest import ENSEMBLE, Cell
from .record import Record
from .search import Search, Trial
from .store import TrialStore

Done = Mapping[str, Record]


class TablePlan:
    def __init__(self, searches: list[Search], store: TrialStore) -> None:
        self.searches, self.store = searches, store
        first = searches[0]
        self.study = first.params.study
        self.judge = Judge.of(first.data, first.costs, self.study.select_by)
        self.cells = [search.cell for search in searches]
        # By cell name: the trials, all of seed 0, whose settings were chosen.
        self.chosen: dict[str, list[Trial]] = {}
        self.has_ensemble = ENSEMBLE in self.study.methods
        self.concluded = False
        self.refits: list[Trial] = []
        if self.has_ensemble:
            self.cells.append(
                Cell(
                    key=digest([cell.key for cell in self.cells]),
                    dataset=first.dataset,
                    costs=first.costs.spec,
                    name=ENSEMBLE,
                    method=ENSEMBLE,
                    model=ENSEMBLE,
                    thresholds=self.study.thresholds,
                    family=ENSEMBLE,
                )
            )

    def choose(self, search: Search, done: Done) -> list[Trial]:
        """For a search that is over. Returns the trials that this calls for."""
        search.cell.searched = list(dict.fromkeys(trial.id for trial in search.trials))
        search.cell.out_of_time = all(done[trial.id].status == "unfinished" for trial in search.trials)
        wanted = self._fix(search.cell, search.ranked(done)[:1])
        if self.has_ensemble and len(self.chosen) == len(self.searches):
            members, cell = self.blend_so_far(done), self.cells[-1]
            wanted += self._fix(cell, list(members))
            cell.weights = list(members.values())
            cell.pretrained = any(member.search.cell.pretrained for member in members)
        return wanted

    def blend_so_far(self, done: Done) -> dict[Trial, float]:
        """The members that the finished trials would give, with their weights. Without an ensemble, the best alone."""
        pool = {trial.id: trial for trial in self.contending(done)}
        if not pool or not self.has_ensemble:
            return dict.fromkeys(sorted(pool.values(), key=lambda trial: done[trial.id].rank)[:1], 1.0)
        logits = {trial: self.store.logits(trial)["val"] for trial in pool}
        # Realised cost on one slice of the rows is too noisy to fit weights to.
        weighted = self.judge.is_smooth or self.searches[0].data.folds > 1
        members = choose_members(logits, self.judge, self.study.ensemble_size, weighted)
        return {pool[member]: weight for member, weight in members.items()}

    def contending(self, done: Done) -> list[Trial]:
        """The trials that might still be exported, and so keep their weights."""
        if ENSEMBLE in self.chosen:
            return [trial for trials in self.chosen.values() for trial in trials]
        ranked = [search.ranked(done) for search in self.searches]
        best = [trials[0] for trials in ranked if trials]
        if not self.has_ensemble:
            return best
        everyone = sorted((trial for trials in ranked for trial in trials), key=lambda trial: done[trial.id].rank)
        return best + everyone[: 2 * self.study.ensemble_size]

    def can_conclude(self, done: Done) -> bool:
        return len(self.chosen) == len(self.cells) and all(it in done for cell in self.cells for it in cell.trials)

    def conclude(self, done: Done) -> list[Trial]:
        """Names the winner and its refits, and returns its trials."""
        self.concluded = True
        ranks = {}
        for cell in self.cells:
            seeds = [it for it in cell.finals if all(done[trial].status == "completed" for trial in it)]
            if seeds:
                rank = np.mean([self._rank(members, cell.weights, done) for members in seeds], axis=0).round(12)
                cell.validation = float(rank[0])
                # Settings that diverge on another seed are not ones to recommend.
                unsound = any(done[it].status not in ("completed", "unfinished") for own in cell.finals for it in own)
                ranks[cell.name] = (unsound, *rank)
        if not ranks:
            return []
        winner = min(ranks, key=ranks.__getitem__)
        if self.study.refit:
            self.refits = [it.search.trial(it.blank.settings, 0, done[it.id].best_epoch) for it in self.chosen[winner]]
        for cell in self.cells:
            cell.winner = cell.name == winner
            cell.refits = [trial.id for trial in self.refits if cell.winner]
        return self.chosen[winner]

    def _fix(self, cell: Cell, chosen: list[Trial]) -> list[Trial]:
        self.chosen[cell.name] = chosen
        seeds = range(self.study.seeds if chosen else 0)
        finals = [[trial.search.trial(trial.blank.settings, seed) for trial in chosen] for seed in seeds]
        cell.finals = [[trial.id for trial in members] for members in finals]
        return [trial for members in finals for trial in members]

    def _rank(self, members: list[str], weights: list[float], done: Done) -> tuple[float, float]:
        if len(members) == 1:
            return done[members[0]].rank
        logits = [self.store.logits(trial)["val"] for trial in members]
        rows = self.judge.validation
        metrics = self.judge(blend(member_calibrations(rows.labels, logits, rows.weights), logits, weights))
        return metrics["objective"], -metrics["auc"]
