"""Spends trials where they can change the answer: first folds for all, and the rest for those that are still in.

Each round waits for the one before and goes by its records alone, so a race repeats exactly wherever it runs.
"""

from collections.abc import Iterator

import numpy as np

from ...comparison.comparison import REFERENCE
from ...comparison.criterion import Criterion, log_losses
from ...comparison.ensemble import choose_members
from ...comparison.result import SCORECARD
from ...decisions.calibration import to_scores
from ...settings.schema import Params
from ..search import Done, Search, Trial
from ..selection import Selection

# The first folds decide only if they have this many rows of each of the two commonest classes.
_LEAST_OF_A_CLASS = 30
# A trial is beaten if it loses to the best blend by this many standard errors, and has less than this weight there.
_SURE, _USEFUL = 2.0, 0.15
# So many candidates search other settings, and so many members of a large table's blend get more rows.
_LEADERS, _GROWN = 2, 2
_FEW_TRIALS = 3
# The first sample has this many rows for each of the rarer class, within these bounds.
_ROWS_PER_RARE, _FIRST_SAMPLE = 4, (30_000, 80_000)
# A sample grows by this factor, for as long as that lowers the blend's log-loss by this share.
_GROWTH, _PAYS = 4, 0.01
# Training takes more memory than preparing, so a sample grows to only this share of `study.sample_cells`.
_GROWN_SHARE = 0.5
# The settings of each search that `foreseen` looks ahead to.
_FORESEEN = 8
_POOL = 20
Round = list[Trial]


def races(params: Params) -> bool:
    """A time budget, a searcher and a scheduler each share out trials in a way of their own."""
    sweep = params.sweep
    return sweep.race and sweep.search == "random" and not (sweep.time_budget or sweep.scheduler_name)


def _always_finishes(search: Search) -> bool:
    """The report compares every method with the reference, and shows a scorecard whether or not it wins."""
    return search.candidate.name == REFERENCE or search.candidate.method == SCORECARD


class Race:
    def __init__(self, selection: Selection, done: Done) -> None:
        self.selection, self.done, self.searches = selection, done, selection.searches
        self.data, self.trials = self.searches[0].data, self.searches[0].params.sweep.trials
        self.folds, self.sample = self._first_folds(), self._first_sample()
        for search in self.searches:
            search.raced, search.closed, search.allowed = True, False, 0
        # The candidates that may yet get other settings, and those that may yet get all folds.
        self._searching, self._running = self.searches, self.searches
        self._rounds, self._awaited = self._run(), list[Trial]()

    def advance(self) -> list[Trial]:
        """The trials of the next round, once the last one's have ended."""
        while True:
            while self._awaited and self._awaited[-1].id in self.done:
                self._awaited.pop()
            if self._awaited or (trials := next(self._rounds, None)) is None:
                return []
            self._awaited = list(trials)
            if trials:
                return trials

    def foreseen(self) -> list[Trial]:
        """Trials that a later round may ask for, the likelier first."""
        others = [(search, index) for index in range(1, min(self.trials, _FORESEEN)) for search in self._searching]
        wanted = [(search, 0) for search in self._running] + others
        return [search.trial(search.drawn(index), 0, sample=self.sample) for search, index in wanted]

    def _run(self) -> Iterator[Round]:
        firsts = self._heats([(search, 0) for search in self.searches])
        yield firsts
        weights, beaten = self._standings(firsts)
        survivors = [it for it in self._good(firsts) if it not in beaten or _always_finishes(it.search)]
        by_promise = sorted(set(survivors) - beaten, key=lambda it: (-weights.get(it, 0), *self._place(it)))
        leaders = [it.search for it in by_promise if it.search.result.space][:_LEADERS]
        if self.trials <= _FEW_TRIALS:
            # TabM costs the most, and a few other settings hardly change it.
            leaders = [it for it in leaders if it.model.kind != "tabm"] or leaders
        # Defaults that diverged say nothing of a method's other settings.
        unlucky = [it.search for it in firsts if self.done[it.id].status != "completed"]
        self._searching, self._running = leaders + unlucky, [it.search for it in survivors]
        others = self._heats([(search, index) for index in range(1, self.trials) for search in self._searching])
        others = [it for it in others if it not in firsts]
        yield others + self._in_full(survivors)
        self._running = []
        yield self._in_full(self._promising(firsts, others))
        self._searching = []
        yield from self._grow()
        for search, first in zip(self.searches, firsts, strict=True):
            search.closed, search.allowed = True, len(search.trials)
            if not search.trials and first in beaten:
                search.result.beaten, search.result.finals = True, [[first.id]]

    def _heats(self, wanted: list[tuple[Search, int]]) -> Round:
        """For each search and index of settings, the trial on the first folds."""
        made = (search.trial(search.drawn(index), 0, None, self.sample, self.folds) for search, index in wanted)
        heats = list(dict.fromkeys(made))
        for heat in heats:
            if self.folds:
                heat.search.result.heats.append(heat.id)
            else:
                heat.search.trials.append(heat)
        return heats

    def _in_full(self, heats: list[Trial]) -> Round:
        trials = [heat.search.trial(heat.blank.settings, 0, sample=self.sample) for heat in heats if self.folds]
        for trial in trials:
            trial.search.trials.append(trial)
        return trials

    def _promising(self, firsts: Round, others: Round) -> list[Trial]:
        """The other settings that are their search's best, or are useful in the blend."""
        ranked = sorted(self._good([*firsts, *others]), key=self._place)
        weights = self._standings([*firsts, *ranked[:_POOL]])[0]
        bests = {heat.search: heat for heat in reversed(ranked)}.values()
        return [it for it in ranked if it not in firsts and (it in bests or weights.get(it, 0) >= _USEFUL)]

    def _grow(self) -> Iterator[Round]:
        """Gives the blend's main members larger samples, one for each candidate."""
        sample, loss = self.sample, np.inf
        while sample:
            pool = self.selection.contending(self.done)
            weights, _, losses = self._blend(pool, None)
            before, loss = loss, self.selection.criterion.validation.mean(losses) if pool else np.inf
            if not loss < (1 - _PAYS) * before:
                return
            heaviest_last = sorted((it for it in weights if it.blank.sample == sample), key=weights.__getitem__)
            members = sorted({it.search: it for it in heaviest_last}.values(), key=lambda it: -weights[it])
            rows = sum(self.data.classes_before_test)
            if min(_GROWTH * sample, rows) * self.data.shape[0] > _GROWN_SHARE * self.selection.study.sample_cells:
                return
            sample = _GROWTH * sample if _GROWTH * sample < rows else None
            members = members[:1] + [it for it in members[1:_GROWN] if weights[it] >= _USEFUL]
            grown = [it.search.trial(it.blank.settings, 0, sample=sample) for it in members]
            for trial in grown:
                trial.search.trials.append(trial)
            yield grown

    def _standings(self, heats: Round) -> tuple[dict[Trial, float], set[Trial]]:
        """The weights of the heats' best blend, and the heats that are clearly beaten."""
        good = self._good(heats)
        if not good:
            return {}, set()
        weights, own_losses, blend_losses = self._blend(good, self.folds)
        shares = self._criterion(self.folds).validation.shares()
        beaten = set()
        for heat in good:
            excess = own_losses[heat] - blend_losses
            mean = shares @ excess
            if mean > _SURE * np.linalg.norm(shares * (excess - mean)) and weights.get(heat, 0) < _USEFUL:
                beaten.add(heat)
        # The study may choose by something other than log-loss.
        return weights, beaten - {min(good, key=self._place)}

    def _blend(
        self, trials: Round, folds: int | None
    ) -> tuple[dict[Trial, float], dict[Trial, np.ndarray], np.ndarray]:
        """The best blend's weights; and each row's log-loss under each trial, and under the blend."""
        criterion, by_name = self._criterion(folds), {trial.id: trial for trial in trials}
        if not trials:
            return {}, {}, np.empty(0)
        rows, logits = criterion.validation, {name: self.selection.store.logits(name)["val"] for name in by_name}
        size = self.selection.study.ensemble_size if self.selection.has_ensemble else 1
        members = choose_members(logits, criterion, size, weighted=True)
        scores = {name: to_scores(own) for name, own in logits.items()}
        chances = {name: rows.calibration(own).chances(own) for name, own in scores.items()}
        blended = np.average([chances[name] for name in members], axis=0, weights=list(members.values()))
        weights = {trial: members[trial.id] for trial in trials if trial.id in members}
        return weights, {it: log_losses(rows.labels, chances[it.id]) for it in trials}, log_losses(rows.labels, blended)

    def _criterion(self, folds: int | None) -> Criterion:
        """Log-loss, as realised cost on a few folds is too noisy to drop a candidate by."""
        rows = self.selection.criterion.validation
        return Criterion(rows.first(self.data.validation_rows(folds or self.data.folds)), "log-loss")

    def _good(self, trials: Round) -> Round:
        return [trial for trial in dict.fromkeys(trials) if self.done[trial.id].status == "completed"]

    def _place(self, trial: Trial) -> tuple[tuple[float, float], int]:
        return self.done[trial.id].rank, self.searches.index(trial.search)

    def _first_folds(self) -> int | None:
        """None if a heat must have them all, or has no rival."""
        folds = 2 if self.data.folds > 3 else 1
        first = slice(self.data.validation_rows(folds))
        has_label = self.data.array("val", "label_weights", first) > 0 if self.data.roles.has_label_weights else None
        classes = np.bincount(self.data.array("val", "y", first), has_label, minlength=2)
        has_rivals = len(self.searches) > 1 or (self.trials > 1 and self.searches[0].result.space)
        return folds if has_rivals and folds < self.data.folds and np.sort(classes)[-2] >= _LEAST_OF_A_CLASS else None

    def _first_sample(self) -> int | None:
        """None for all rows."""
        if not any(self.data.unjudged):
            return None
        rare = sum(self.data.classes_before_test) - max(self.data.classes_before_test)
        return int(np.clip(_ROWS_PER_RARE * rare, *_FIRST_SAMPLE))
