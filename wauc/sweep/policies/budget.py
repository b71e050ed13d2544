"""Spends `sweep.time_budget`: which method gets the next trial, and when each trial must stop."""

import math
import time
from contextlib import suppress
from statistics import mean

from ...common.files import digest, from_json, to_json
from ...comparison.store import TrialStore
from ...settings.schema import Params
from ..search import Done, Search, Trial
from ..selection import Selection

FORMAT = 1
# Of the budget, left for choosing the ensemble and for trials that stop a little late.
_MARGIN = 0.03
# Start-up is charged only up to this share of the budget, or a short one would train nothing.
_START_UP_SHARE = 0.2
# A method outside the ensemble gets time as if it had this weight there.
_LEAST_WEIGHT = 0.03
# A method's searches, under all the costs of one dataset.
Group = list[Search]


class Budget:
    """Each method gets one trial, in the order listed. Then each gets time in proportion to its ensemble weight."""

    def __init__(
        self, params: Params, selections: list[Selection], groups: list[Group], store: TrialStore, started: float
    ) -> None:
        self.params, self.selections, self.groups, self.store, self.started = params, selections, groups, store, started
        self.seconds = params.sweep.time_budget or math.inf
        self.slots, self.waiting, self.latency = 1, 0, 0.0
        self._trained: set[str] = set()
        self._blend: tuple[int, dict[Trial, float]] = 0, {}
        keys = [(search.result.key, search.result.space) for group in groups for search in group]
        study = params.study.model_dump(exclude={"name", "analyses", "sample", "sample_cells", "live"})
        self._name = f"budget-{digest(keys, study, _searching(params))}.json"
        # Once the time is spent, the same study gets the same trials again, and trains nothing.
        with suppress(ValueError):
            self._close(from_json(store.read("", self._name) or b"", FORMAT, self._name)["trials"])

    def begin(self, slots: int, waiting: int = 0, latency: float = 0.0) -> None:
        """From the runner: how many trials run at once, how many more must wait, and a new worker's start-up time."""
        self.slots, self.waiting, self.latency = slots, waiting, latency
        self.started = max(self.started, time.time() + latency - _START_UP_SHARE * self.seconds)

    def allot(self, done: Done) -> bool:
        """Allows one more trial, or closes the searches. False if it must wait for results."""
        if self.groups[0][0].closed:
            return False
        trials = (trial for group in self.groups for search in group for trial in search.trials)
        running = {trial.training for trial in trials if trial.id not in done}
        if len(running) >= self.slots + self.waiting:
            return False
        if group := self._next(done):
            for search in group:
                search.allowed += 1
        elif not running:
            counts = [group[0].allowed for group in self.groups]
            self.store.write("", self._name, to_json(FORMAT, {"trials": counts}).encode())
            self._close(counts)
        return bool(group) or not running

    def set_deadlines(self, trials: list[Trial], done: Done) -> None:
        for trial in trials:
            search = trial.search
            trial.essential = trial.blank.seed == 0 and not trial.blank.refit_epochs and self._is_first(search, done)
            if trial.blank.refit_epochs:
                trial.deadline = self._end(done) + 2 * _MARGIN * self.seconds
            elif trial.blank.seed:
                trial.deadline = self._end(done) - self._reserve(done, seeds=1)
            elif trial.id not in done:
                trial.deadline = time.time() + self._allowance(search, done)
            self._trained.add(trial.id)

    def left(self, done: Done) -> float:
        return max(self._end(done) - time.time(), 0)

    def _next(self, done: Done) -> Group | None:
        # Every dataset's first method comes before any dataset's second.
        untried = sorted((it for it in self.groups if not it[0].allowed), key=lambda it: self._position(it[0]))
        for group in untried:
            if self._is_first(group[0], done) or self._allowance(group[0], done) > 0:
                return group
        weights, payoffs = self._weights(done), {}
        for index, group in enumerate(self.groups):
            trials = list(dict.fromkeys(trial for search in group for trial in search.trials))
            seconds = [done[trial.id].seconds for trial in trials if trial.id in done]
            # A searcher proposes nothing while a trial of its search is running.
            is_blocked = group[0].exhausted or (group[0].searcher is not None and len(seconds) < len(trials))
            if not seconds or is_blocked or group[0].allowed == self.params.sweep.trials:
                continue
            if (each := mean(seconds) * len(group)) <= self._allowance(group[0], done):
                weight = sum(weights.get(trial, 0) for trial in trials) / len(group)
                payoffs[index] = (weight + _LEAST_WEIGHT) / (each * (len(trials) / len(group) + 1) + 1e-9)
        return self.groups[max(payoffs, key=payoffs.__getitem__)] if payoffs else None

    def _position(self, search: Search) -> int:
        return next(own.searches.index(search) for own in self.selections if search in own.searches)

    def _is_first(self, search: Search, done: Done) -> bool:
        """Whether no earlier method has given a model, or may yet. There must be an answer, however late."""
        selection = next(selection for selection in self.selections if search in selection.searches)
        earlier = selection.searches[: self._position(search)]
        trials = [trial for it in earlier for trial in it.trials]
        lost = all(trial.id in done and done[trial.id].status != "completed" for trial in trials)
        return lost and all(it.trials for it in earlier) and len(search.trials) <= 1

    def _end(self, done: Done) -> float:
        """Trials of an interrupted sweep have had their share of the time."""
        reused = sum(record.seconds for name, record in done.items() if name not in self._trained) / self.slots
        return self.started + (1 - _MARGIN) * self.seconds - reused

    def _allowance(self, search: Search, done: Done) -> float:
        """The seconds that a new trial may take, if there is to be time for its other seeds and its refit."""
        seeds = self.params.study.seeds
        return (self._end(done) - self._reserve(done, seeds) - time.time()) / (seeds + self._refit_share(search))

    def _reserve(self, done: Done, seeds: int) -> float:
        """The time for what follows the search, going by the best trials so far."""
        members = self._weights(done)
        best = [trial for group in self.groups for search in group for trial in search.ranked(done, 1)]
        seconds = [done[trial.id].seconds for trial in {*members, *best}] * (seeds - 1)
        for trial in members:
            record = done[trial.id]
            seconds.append(record.seconds * self._refit_share(trial.search) * record.best_epoch / len(record.history))
        return max(sum(seconds) / self.slots, *seconds) + self.latency if any(seconds) else 0.0

    def _refit_share(self, search: Search) -> float:
        data = search.data
        return self.params.study.refit * data.rows / (data.training_rows * data.folds)

    def _weights(self, done: Done) -> dict[Trial, float]:
        if self._blend[0] != len(done) and not self.groups[0][0].closed:
            blends = (selection.blend_so_far(done) for selection in self.selections)
            self._blend = len(done), {trial: weight for blend in blends for trial, weight in blend.items()}
        return self._blend[1]

    def _close(self, counts: list[int]) -> None:
        for group, count in zip(self.groups, counts, strict=True):
            for search in group:
                search.allowed, search.closed = count, True


def _searching(params: Params) -> dict[str, object]:
    keys = {"trials", "search", "search_args", "search_batch", "seed", "space", "time_budget"}
    return params.sweep.model_dump(include=keys) | {"scheduler": params.sweep.pruner}
