"""A time budget: which candidate gets the next trial, and when each trial must stop."""

import math
import time
from statistics import mean

from ...common.files import digest, from_json, to_json
from ...comparison.store import TrialStore
from ...settings.schema import Params
from ..search import Deadline, Done, Search, Trial
from ..selection import Selection, candidate_groups
from .base import Policy
from .equal import EqualTrials

FORMAT = 1
# The share of the budget that is left for choosing the ensemble, and for trials that stop a little late.
_MARGIN = 0.03
# Start-up is charged only up to this share of the budget, or a short one would train nothing.
_START_UP_SHARE = 0.2
# A candidate outside the ensemble gets time as if it had this weight there.
_LEAST_WEIGHT = 0.03
# The keys of `study` that a spent budget's name depends on. Another key here would rename every stored budget.
_STUDY_KEYS = {
    "datasets",
    "methods",
    "costs",
    "capacity",
    "seeds",
    "cost_set_size",
    "cost_seed",
    "select_by",
    "folds",
    "refit",
    "thresholds",
    "ensemble_size",
}
# One candidate's searches, under all the costs of one dataset. They get their trials together.
Group = list[Search]


class TimeBudget(Policy):
    """Each candidate gets one trial, in the order listed. Then each gets time in proportion to its ensemble weight.

    The budget decides only whose turn it is. The settings come from `source`.
    """

    def __init__(
        self, params: Params, selections: list[Selection], source: EqualTrials, store: TrialStore, started: float
    ) -> None:
        self._params = params
        self._selections = selections
        self._source = source
        self._store = store
        self._started = started
        self._seconds = params.sweep.time_budget or math.inf
        self._groups = candidate_groups(selections)
        # For each search, the searches that are listed before it in its comparison.
        self._earlier = {
            search: selection.searches[:position]
            for selection in selections
            for position, search in enumerate(selection.searches)
        }
        self._slots = 1
        self._spare = 0
        self._start_up_seconds = 0.0
        # The ids of the trials that this sweep trains, as against those that it reuses.
        self._trained: set[str] = set()
        # The members of the ensembles so far, and how many trials had ended when they were chosen.
        self._members: dict[Trial, float] = {}
        self._members_chosen_at = 0
        # How many trials each search may have so far.
        self._allowed = dict.fromkeys(self._earlier, 0)
        self._is_spent = False
        self._read_spent_budget()

    def begin(self, slots: int, spare: int, start_up_seconds: float) -> None:
        self._slots = slots
        self._spare = spare
        self._start_up_seconds = start_up_seconds
        self._started = max(self._started, time.time() + start_up_seconds - _START_UP_SHARE * self._seconds)

    def ask(self, done: Done) -> list[Trial]:
        while True:
            trials = []
            for search, allowed in self._allowed.items():
                trials += self._source.up_to(allowed, search, done)
            # A searcher may have run out of settings, and the turn then passes to another candidate.
            if trials or not self._allow_one_more(done):
                return trials

    def is_over(self, search: Search) -> bool:
        has_all = self._source.given[search] == self._allowed[search] or not self._source.trials_to_come(search)
        return self._is_spent and has_all and not search.is_running

    def deadline(self, trial: Trial, done: Done) -> Deadline:
        self._trained.add(trial.id)
        if trial.spec.refit_epochs:
            return Deadline(self._end(done) + 2 * _MARGIN * self._seconds)
        if trial.spec.seed:
            return Deadline(self._end(done) - self._reserve(done, seeds=1))
        if trial.id in done:
            # A winner that trains again, for weights that were lost.
            return Deadline()
        return Deadline(time.time() + self._allowance(trial.search, done), self._must_run(trial.search))

    def seconds_left(self, done: Done) -> float:
        return max(self._end(done) - time.time(), 0)

    def _allow_one_more(self, done: Done) -> bool:
        """Gives one candidate a further trial if a slot and the time allow it, and returns whether it did."""
        if self._is_spent:
            return False
        running = {trial.training_id for search in self._allowed for trial in search.trials if trial.id not in done}
        if len(running) >= self._slots + self._spare:
            return False
        group = self._next_untried(done) or self._most_rewarding(done)
        if group is None:
            if not running:
                self._write_spent_budget()
            return False
        for search in group:
            self._allowed[search] += 1
        return True

    def _next_untried(self, done: Done) -> Group | None:
        untried = [group for group in self._groups if not self._allowed[group[0]]]
        # Every dataset's first candidate comes before any dataset's second.
        untried.sort(key=lambda group: len(self._earlier[group[0]]))
        for group in untried:
            if self._must_run(group[0]) or self._allowance(group[0], done) > 0:
                return group
        return None

    def _most_rewarding(self, done: Done) -> Group | None:
        """The candidate with the most ensemble weight for its seconds, among those that there is time for."""
        weights = self._member_weights(done)
        best_group = None
        best_payoff = -math.inf
        for group in self._groups:
            trials = [trial for search in group for trial in search.trials]
            seconds = [done[trial.id].seconds for trial in trials if trial.id in done]
            if not seconds or not self._has_more_settings(group):
                continue
            seconds_a_turn = mean(seconds) * len(group)
            if seconds_a_turn > self._allowance(group[0], done):
                continue
            weight = sum(weights.get(trial, 0) for trial in trials) / len(group)
            turns = len(trials) / len(group) + 1
            payoff = (weight + _LEAST_WEIGHT) / (seconds_a_turn * turns + 1e-9)
            if payoff > best_payoff:
                best_group, best_payoff = group, payoff
        return best_group

    def _has_more_settings(self, group: Group) -> bool:
        """Whether a candidate could start another trial now."""
        if self._allowed[group[0]] == self._source.totals[group[0]] or not self._source.trials_to_come(group[0]):
            return False
        return not any(self._source.is_waiting(search) for search in group)

    def _must_run(self, search: Search) -> bool:
        """Whether this search's first trial must run past the deadline, because every earlier candidate failed."""
        if len(search.trials) > 1:
            return False
        return all(earlier.trials and not (earlier.is_running or earlier.best(1)) for earlier in self._earlier[search])

    def _end(self, done: Done) -> float:
        """The time of day at which the budget is spent. The trials of an interrupted sweep have had their share."""
        reused = sum(record.seconds for trial, record in done.items() if trial not in self._trained)
        return self._started + (1 - _MARGIN) * self._seconds - reused / self._slots

    def _allowance(self, search: Search, done: Done) -> float:
        """The seconds that a new trial may take, if there is to be time for its other seeds and its refit."""
        seeds = self._params.study.seeds
        free_seconds = self._end(done) - self._reserve(done, seeds) - time.time()
        return free_seconds / (seeds + self._refit_share(search))

    def _reserve(self, done: Done, seeds: int) -> float:
        """The seconds to keep for further seeds and refits, going by the best trials so far."""
        members = self._member_weights(done)
        best = [trial for search in self._allowed for trial in search.best(1)]
        seconds = [done[trial.id].seconds for trial in {*members, *best}] * (seeds - 1)
        for trial in members:
            record = done[trial.id]
            seconds.append(record.seconds * self._refit_share(trial.search) * record.best_epoch / len(record.history))
        if not any(seconds):
            return 0.0
        return max(sum(seconds) / self._slots, *seconds) + self._start_up_seconds

    def _refit_share(self, search: Search) -> float:
        """How long a refit takes, as a share of a trial of as many epochs."""
        if not self._params.study.refit:
            return 0.0
        return search.data.rows / (search.data.training_rows * search.data.folds)

    def _member_weights(self, done: Done) -> dict[Trial, float]:
        """The members of each comparison's ensemble so far. They are chosen again only after a trial has ended."""
        if self._members_chosen_at != len(done) and not self._is_spent:
            self._members = {}
            for selection in self._selections:
                self._members |= selection.blend_so_far(done)
            self._members_chosen_at = len(done)
        return self._members

    def _write_spent_budget(self) -> None:
        """Stores how many trials each candidate got. The same study then gets those again, and trains nothing."""
        counts = [self._allowed[group[0]] for group in self._groups]
        self._store.write("", self._file_name(), to_json(FORMAT, {"trials": counts}).encode())
        self._is_spent = True

    def _read_spent_budget(self) -> None:
        name = self._file_name()
        try:
            counts = from_json(self._store.read("", name) or b"", FORMAT, name)["trials"]
        except ValueError:
            # The file is missing or was cut short.
            return
        for group, count in zip(self._groups, counts, strict=True):
            self._allowed |= dict.fromkeys(group, count)
        self._is_spent = True

    def _file_name(self) -> str:
        """A name for this budget, from all that decides how it is spent. Stored studies rely on these very keys."""
        searches = [(search.result.key, search.result.space) for group in self._groups for search in group]
        study = self._params.study.model_dump(include=_STUDY_KEYS)
        sweep = self._params.sweep
        searching = sweep.model_dump(
            include={"trials", "search", "search_args", "search_batch", "seed", "space", "time_budget"}
        )
        return f"budget-{digest(searches, study, searching | {'scheduler': sweep.pruner})}.json"
