"""A race: every candidate runs on the first folds, and only those that can still win get more.

A trial on the first folds is a heat. Each round waits for the records that it goes by, and goes by those alone, so a
race repeats exactly wherever it runs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...comparison.comparison import REFERENCE
from ...comparison.criterion import Criterion, log_losses
from ...comparison.ensemble import choose_members
from ...comparison.result import SCORECARD
from ...data.dataset import Dataset
from ...decisions.calibration import to_scores
from ...decisions.metrics import built_in_metrics
from ..candidates import Candidate
from ..search import Done, Search, Trial
from ..selection import Selection
from .base import Policy
from .large_tables import quicker, slowness, worth_their_work

# The first folds decide only if they have this many rows of each of the two commonest classes.
_LEAST_ROWS_OF_A_CLASS = 30
# A heat is beaten if it loses to the best blend by this many standard errors, and is not useful in that blend.
_STANDARD_ERRORS = 2.0
_USEFUL_WEIGHT = 0.15
# How many candidates go on to search other settings.
_LEADERS = 2
# With no more trials than this, TabM leaves the search to the other leader. On a large table, the slower does.
_FEW_TRIALS = 3
# How many of the best heats are offered to the blend that decides which other settings get all folds.
_POOL_SIZE = 20
# A large table's first sample has this many rows for each row outside the commonest class, within these bounds.
_ROWS_PER_RARE_ROW = 4
_FIRST_SAMPLE = (30_000, 80_000)
# A wide table's has fewer, down to that lower bound, to stay within so many cells.
_FIRST_SAMPLE_CELLS = 2_000_000
# A sample grows by this factor, for as long as that is expected to lower the blend's log-loss by this share.
_GROWTH = 4
_LEAST_GAIN = 0.01
# How many members of the blend get a larger sample.
_GROWN_MEMBERS = 2
# Training takes more memory than preparing, so a sample grows to only this share of `study.sample_cells`.
_GROWN_SHARE_OF_CELLS = 0.5
# How many of each search's settings `foreseen` lists.
_FORESEEN_SETTINGS = 8


class Race(Policy):
    """Races the candidates of each comparison, independently of the other comparisons."""

    continues_trials = True

    def __init__(self, selections: list[Selection], trials: int) -> None:
        self._races = [_Rounds(selection, trials) for selection in selections]
        self._race_of = {search: race for race in self._races for search in race.searches}

    @classmethod
    def adapted(cls, candidates: list[Candidate], data: Dataset) -> list[Candidate]:
        return [quicker(candidate) for candidate in candidates] if any(data.unscored) else candidates

    def ask(self, done: Done) -> list[Trial]:
        return [trial for race in self._races for trial in race.next_round(done)]

    def is_over(self, search: Search) -> bool:
        return self._race_of[search].is_over

    def foreseen(self) -> list[Trial]:
        return [trial for race in self._races for trial in race.foreseen()]


@dataclass(frozen=True)
class _Blend:
    """The best weighted mean of some trials' calibrated probabilities."""

    # Of the trials that are in it.
    weights: dict[Trial, float]
    # Each validation row's log-loss: under the blend, and under each trial that was offered.
    losses: np.ndarray
    trial_losses: dict[Trial, np.ndarray]


class _Round(NamedTuple):
    """Trials to start, and those of this round or an earlier one that must end before the next is chosen."""

    trials: list[Trial]
    awaited: list[Trial]


class _Rounds:
    """The race of one comparison. `_rounds` tells it from start to end."""

    def __init__(self, selection: Selection, trials: int) -> None:
        self.searches = selection.searches
        self.is_over = False
        self._selection = selection
        self._data = selection.data
        self._trials = trials
        # A criterion such as partial AUC, or a user's, may order the candidates quite otherwise than log-loss does.
        self._distrusts_log_loss = selection.criterion.metric.function is not None
        self._heat_folds = self._choose_heat_folds()
        self._first_sample = self._choose_first_sample()
        # The searches that may yet get other settings, and those whose defaults may yet get all folds.
        self._searching = self.searches
        self._contending = self.searches
        self._done: Done = {}
        self._coming_rounds = self._rounds()
        self._unended: list[Trial] = []

    def next_round(self, done: Done) -> list[Trial]:
        """The trials of the next round, or none while those that it goes by are still running."""
        self._done = done
        while self._have_awaited_ended():
            coming = next(self._coming_rounds, None)
            if coming is None:
                self.is_over = True
                break
            self._unended = list(coming.awaited)
            if coming.trials:
                return coming.trials
        return []

    def foreseen(self) -> list[Trial]:
        """The trials on all folds that a later round may ask for."""
        wanted = [(search, 0) for search in self._contending]
        for index in range(1, min(self._trials, _FORESEEN_SETTINGS)):
            wanted += [(search, index) for search in self._searching]
        return [search.trial(search.drawn(index), sample=self._first_sample) for search, index in wanted]

    def _have_awaited_ended(self) -> bool:
        while self._unended and self._unended[-1].id in self._done:
            self._unended.pop()
        return not self._unended

    def _rounds(self) -> Iterator[_Round]:
        # 1. Every candidate runs its defaults as a heat.
        defaults = [self._heat(search, 0) for search in self.searches]
        yield _Round(defaults, awaited=defaults)

        # 2. Those that are not beaten get all folds, and the leaders run their other settings as heats.
        weights, beaten = self._standings(defaults)
        if self._first_sample:
            weights, beaten = self._standings_by_work(defaults, beaten, self._first_sample)
        survivors = [heat for heat in self._completed(defaults) if heat not in beaten or _always_finishes(heat.search)]
        leaders = self._leaders([heat for heat in survivors if heat not in beaten], weights)
        # Defaults that diverged say nothing of a candidate's other settings.
        diverged = [heat.search for heat in defaults if self._done[heat.id].status != "completed"]
        self._searching = leaders + diverged
        self._contending = [heat.search for heat in survivors]
        draws = [self._heat(search, index) for index in range(1, self._trials) for search in self._searching]
        others = [heat for heat in dict.fromkeys(draws) if heat not in defaults]
        full_defaults = self._on_all_folds(survivors)
        yield _Round(others + full_defaults, awaited=others)

        # 3. The promising ones among those other settings get all folds, while the defaults' may still be training.
        self._contending = []
        full_others = self._on_all_folds(self._promising(defaults, others))
        yield _Round(full_others, awaited=full_defaults + full_others)

        # 4. On a large table, the best trials get more rows.
        self._searching = []
        for trials in self._larger_samples():
            yield _Round(trials, awaited=trials)

    def _heat(self, search: Search, index: int) -> Trial:
        return search.trial(search.drawn(index), sample=self._first_sample, folds=self._heat_folds)

    def _on_all_folds(self, heats: list[Trial]) -> list[Trial]:
        """The full trials of these heats, or none if heats already have all folds."""
        if self._heat_folds is None:
            return []
        return [heat.search.trial(heat.spec.settings, sample=self._first_sample) for heat in heats]

    def _leaders(self, heats: list[Trial], weights: dict[Trial, float]) -> list[Search]:
        """The searches whose heats have the most weight in the blend, among those that have settings to search."""
        by_promise = sorted(heats, key=lambda heat: (-weights.get(heat, 0), self._rank(heat)))
        if self._distrusts_log_loss:
            by_promise = sorted(heats, key=self._rank)
        leaders = [heat.search for heat in by_promise if heat.search.result.space][:_LEADERS]
        if self._trials <= _FEW_TRIALS and self._first_sample:
            return sorted(leaders, key=slowness)[:1]
        # TabM costs the most, and a few other settings hardly change it.
        cheaper = [search for search in leaders if search.model.kind != "tabm"]
        if self._trials <= _FEW_TRIALS and cheaper:
            return cheaper
        return leaders

    def _promising(self, defaults: list[Trial], others: list[Trial]) -> list[Trial]:
        """The other settings that are their search's best, or are useful in the blend."""
        ranked = sorted(self._completed(defaults + others), key=self._rank)
        weights, _ = self._standings(defaults + ranked[:_POOL_SIZE])
        best = _best_of_each_search(ranked)
        promising = [heat for heat in ranked if heat in best or weights.get(heat, 0) >= _USEFUL_WEIGHT]
        return [heat for heat in promising if heat not in defaults]

    def _larger_samples(self) -> Iterator[list[Trial]]:
        """Rounds that train the blend's main members on ever more rows, for as long as that pays."""
        all_rows = sum(self._data.classes_before_test)
        most_cells = _GROWN_SHARE_OF_CELLS * self._selection.study.sample_cells
        sample = self._first_sample
        last_loss = math.inf
        while sample:
            pool = self._selection.contenders(self._done)
            if not pool:
                return
            blend = self._blend(pool, folds=None)
            loss = self._selection.criterion.validation.mean(blend.losses)
            larger = min(_GROWTH * sample, all_rows)
            # The last step to all rows may be a short one, and then gains that much less.
            expected_gain = (last_loss / loss - 1) * math.log(larger / sample, _GROWTH)
            if not expected_gain > _LEAST_GAIN or larger * self._data.shape[0] > most_cells:
                return
            members = self._main_members(pool, sample, larger)
            sample = larger if larger < all_rows else None
            last_loss = loss
            yield [member.search.trial(member.spec.settings, sample=sample) for member in members]

    def _main_members(self, pool: list[Trial], sample: int, larger: int) -> list[Trial]:
        """The trials of this sample size that get a larger one: the best of up to two searches, if worth their work."""
        best = _best_of_each_search(sorted((trial for trial in pool if trial.spec.sample == sample), key=self._rank))
        if not best:
            return []
        weights = self._blend(self._worth_their_work(best, larger, folds=None), folds=None).weights
        heaviest, *others = sorted(weights, key=lambda trial: -weights[trial])[:_GROWN_MEMBERS]
        return [heaviest, *(trial for trial in others if weights[trial] >= _USEFUL_WEIGHT)]

    def _standings_by_work(
        self, heats: list[Trial], beaten: set[Trial], sample: int
    ) -> tuple[dict[Trial, float], set[Trial]]:
        """The standings on a large table, where a heat that is not worth its work counts as beaten too."""
        completed = sorted(self._completed(heats), key=self._rank)
        if not completed:
            return {}, beaten
        finishing = [heat for heat in completed if _always_finishes(heat.search)]
        offered = [heat for heat in completed if heat not in beaten or heat in finishing]
        kept = self._worth_their_work(offered, sample, self._heat_folds, free=finishing)
        weights = self._blend(kept, self._heat_folds).weights
        return weights, {heat for heat in completed if heat not in kept or (heat in beaten and heat not in weights)}

    def _worth_their_work(
        self, trials: list[Trial], sample: int, folds: int | None, free: Sequence[Trial] = ()
    ) -> list[Trial]:
        """Those of the trials that are worth training on this sample. All are, unless a blend's log-loss can tell."""
        if self._distrusts_log_loss or not self._selection.has_ensemble:
            return trials
        rows = self._criterion(folds).validation

        def blend_loss(members: list[Trial]) -> float:
            return rows.mean(self._blend(members, folds).losses)

        return worth_their_work(trials, sample * self._data.shape[0], blend_loss, free)

    def _standings(self, heats: list[Trial]) -> tuple[dict[Trial, float], set[Trial]]:
        """The weights of the heats' best blend, and the heats that are clearly beaten."""
        completed = self._completed(heats)
        if not completed:
            return {}, set()
        blend = self._blend(completed, self._heat_folds)
        row_shares = self._criterion(self._heat_folds).validation.shares()
        beaten = set()
        for heat in completed:
            excess = blend.trial_losses[heat] - blend.losses
            mean_excess = row_shares @ excess
            standard_error = np.linalg.norm(row_shares * (excess - mean_excess))
            if mean_excess > _STANDARD_ERRORS * standard_error and blend.weights.get(heat, 0) < _USEFUL_WEIGHT:
                beaten.add(heat)
        # The study may choose by something other than log-loss, so its best heat is never beaten.
        spared = _LEADERS if self._distrusts_log_loss else 1
        beaten.difference_update(sorted(completed, key=self._rank)[:spared])
        return blend.weights, beaten

    def _blend(self, trials: list[Trial], folds: int | None) -> _Blend:
        selection = self._selection
        criterion = self._criterion(folds)
        rows = criterion.validation
        logits = {trial.id: selection.store.logits(trial.id)["val"] for trial in trials}
        size = selection.study.ensemble_size if selection.has_ensemble else 1
        members = choose_members(logits, criterion, size, weighted=True)
        chances = {}
        for trial_id, trial_logits in logits.items():
            scores = to_scores(trial_logits)
            chances[trial_id] = rows.calibration(scores).chances(scores)
        blended = np.average([chances[member] for member in members], axis=0, weights=list(members.values()))
        return _Blend(
            weights={trial: members[trial.id] for trial in trials if trial.id in members},
            losses=log_losses(rows.labels, blended),
            trial_losses={trial: log_losses(rows.labels, chances[trial.id]) for trial in trials},
        )

    def _criterion(self, folds: int | None) -> Criterion:
        """Log-loss on the first folds' rows. Realised cost on a few folds is too noisy to drop a candidate by."""
        rows = self._data.validation_rows(folds or self._data.folds)
        return Criterion(self._selection.criterion.validation.first(rows), built_in_metrics()["log-loss"])

    def _completed(self, trials: list[Trial]) -> list[Trial]:
        return [trial for trial in dict.fromkeys(trials) if self._done[trial.id].status == "completed"]

    def _rank(self, trial: Trial) -> tuple[tuple[float, float], int]:
        """A key that sorts the best trial first. The order of the candidates breaks ties."""
        return self._done[trial.id].rank, self.searches.index(trial.search)

    def _choose_heat_folds(self) -> int | None:
        """How many folds a heat trains, or None for all."""
        data = self._data
        folds = 2 if data.folds > 3 else 1
        has_rivals = len(self.searches) > 1 or (self._trials > 1 and bool(self.searches[0].result.space))
        if not has_rivals or folds >= data.folds:
            return None
        first_rows = slice(data.validation_rows(folds))
        has_label = data.array("val", "label_weights", first_rows) > 0 if data.roles.has_label_weights else None
        class_counts = np.bincount(data.array("val", "y", first_rows), has_label, minlength=2)
        second_commonest = np.sort(class_counts)[-2]
        return folds if second_commonest >= _LEAST_ROWS_OF_A_CLASS else None

    def _choose_first_sample(self) -> int | None:
        """How many rows the first rounds train within, or None for all."""
        if not any(self._data.unscored):
            return None
        class_counts = self._data.classes_before_test
        rare_rows = sum(class_counts) - max(class_counts)
        wanted = min(_ROWS_PER_RARE_ROW * rare_rows, _FIRST_SAMPLE_CELLS // self._data.shape[0])
        return int(np.clip(wanted, *_FIRST_SAMPLE))


def _always_finishes(search: Search) -> bool:
    """Whether a candidate gets all folds even if beaten: the report's reference does, and so does a scorecard."""
    return search.candidate.name == REFERENCE or search.candidate.method == SCORECARD


def _best_of_each_search(ranked: list[Trial]) -> list[Trial]:
    """Each search's first trial in this list, in the list's order."""
    best: dict[Search, Trial] = {}
    for trial in ranked:
        best.setdefault(trial.search, trial)
    return list(best.values())
