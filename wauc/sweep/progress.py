"""How far a sweep is: as one line, and as figures for another process to show."""

import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from ..common.messages import ProgressLine, spoken_time
from ..comparison.record import Record
from .plan import Plan
from .search import Search


class _Trained(NamedTuple):
    """What this sweep has trained of a trial. The epochs that a checkpoint gave it are left out."""

    share_of_epochs: float
    seconds: float


class Progress:
    """A sweep's counts, its best trials so far, and an estimate of the time that is left."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._line = ProgressLine()
        self._began = time.monotonic()
        self._trained: dict[str, _Trained] = {}
        # By trial id, the latest state of those that have reported an epoch and have not ended.
        self._unended: dict[str, Record] = {}
        # Hears that time has passed, and may ask for the `figures`.
        self.listener: Callable[[], None] = lambda: None

    def note(self, record: Record) -> None:
        """Takes in the latest state of a trial that this sweep runs."""
        if not self._trained:
            # The clock starts with the first trial, as starting Ray says nothing about their pace.
            running_for = time.time() - record.started
            self._began = max(self._began, time.monotonic() - running_for)
        self._trained[record.id] = _trained_now(record)
        if record.status == "running":
            self._unended[record.id] = record
        else:
            self._unended.pop(record.id, None)

    def show(self) -> None:
        """Renews the line, if it is time to."""
        self.listener()
        if self._line.is_due:
            self._line.show(f"{self._counts_text()}{self._epochs_text()}{self._estimate_text()}{self._leader_text()}")

    def figures(self) -> dict[str, Any]:
        """The progress as plain values, for `wauc status`."""
        statuses = Counter(record.status for record in self._plan.done.values())
        return {
            "done": len(self._plan.done),
            "failed": statuses["failed"] + statuses["diverged"],
            "total": self._total(),
            "seconds_left": self._seconds_left(),
            "training": [_state(search, record) for search, record in self._trainings()],
            "best": [_standing(search, record) for search, record in self._best_records().items()],
        }

    def close(self) -> None:
        """Shows the last line, with how many trials were trained and how many reused."""
        trained = len(self._trained) - len(self._unended)
        reused = max(len(self._plan.done) - trained, 0)
        self._line.show(f"{self._counts_text()}: {trained:,} trained now, {reused:,} reused", last=True)

    def _counts_text(self) -> str:
        text = f"{len(self._plan.done):,}"
        total = self._total()
        if total is not None:
            text += f" of {total:,}"
        text += " trials done"
        statuses = Counter(record.status for record in self._plan.done.values() if record.status != "completed")
        if statuses:
            text += f" ({', '.join(f'{count} {status}' for status, count in statuses.items())})"
        return text

    def _epochs_text(self) -> str:
        """How far the running trials are. If they differ in length, this is of the longest."""
        records = [record for _, record in self._trainings()]
        if not records:
            return ""
        epochs = max(record.options["epochs"] for record in records)
        done = [len(record.history) for record in records if record.options["epochs"] == epochs]
        if min(done) == max(done):
            return f", at epoch {min(done)} of {epochs}"
        return f", at epochs {min(done)} to {max(done)} of {epochs}"

    def _trainings(self) -> list[tuple[Search, Record]]:
        """The models that are training. One that serves trials under several costs comes once."""
        by_training: dict[str, tuple[Search, Record]] = {}
        for record in list(self._unended.values()):
            trial = self._plan.known[record.id]
            if record.history:
                by_training.setdefault(trial.training_id, (trial.search, record))
        return list(by_training.values())

    def _estimate_text(self) -> str:
        seconds = self._seconds_left()
        if seconds is None:
            return ""
        qualifier = "about" if self._time_limit() is None else "at most"
        return f", {qualifier} {spoken_time(seconds)} left"

    def _leader_text(self) -> str:
        """Names the leader of the first comparison that has a result."""
        best = self._best_records()
        for selection in self._plan.selections:
            searches = [search for search in selection.searches if search in best]
            if searches:
                # Heats are scored on fewer rows, so they lead only each other.
                leader = min(searches, key=lambda search: (bool(best[search].folds), best[search].rank))
                metric = self._plan.params.study.select_by
                where = f" on {leader.dataset}" if len(self._plan.inputs) > 1 else ""
                return f"; {leader.result.name} leads{where} ({metric} {best[leader].best[metric]:.4f})"
        return ""

    def _best_records(self) -> dict[Search, Record]:
        """Each search's best trial. In a race, its best heat stands in until it has one."""
        done = self._plan.done
        best = {}
        for search in self._plan.searches:
            trial_ids = [trial.id for trial in search.best(1)] or search.result.heats
            records = [done[trial_id] for trial_id in trial_ids if trial_id in done]
            completed = [record for record in records if record.status == "completed"]
            if completed:
                best[search] = min(completed, key=lambda record: record.rank)
        return best

    def _time_limit(self) -> float | None:
        return self._plan.policy.seconds_left(self._plan.done)

    def _total(self) -> int | None:
        """How many trials there will be, or None if the clock decides that."""
        return self._plan.total_trials() if self._time_limit() is None else None

    def _seconds_left(self) -> float | None:
        """The policy's limit, or else an estimate from each search's pace. None before any trial has reported."""
        limit = self._time_limit()
        if limit is not None:
            return limit
        plan = self._plan
        trials_done = dict.fromkeys(plan.searches, 0.0)
        seconds_spent = dict.fromkeys(plan.searches, 0.0)
        trials_left = {search: float(plan.trials_to_come(search)) for search in plan.searches}
        for trial in plan.known.values():
            share, seconds = self._trained.get(trial.id, _Trained(0.0, 0.0))
            trials_done[trial.search] += share
            seconds_spent[trial.search] += seconds
            if trial.id not in plan.done:
                unended = self._unended.get(trial.id)
                trials_left[trial.search] += 1 - (_share_done(unended) if unended else 0)
        all_seconds = sum(seconds_spent.values())
        if not all_seconds or not any(trials_done.values()):
            return None

        # A search that has not begun is taken to go at the others' pace, for the size of its data.
        pace = all_seconds / sum(count * _work_of_a_trial(search) for search, count in trials_done.items())
        training_left = 0.0
        for search, count in trials_left.items():
            if trials_done[search]:
                training_left += count * seconds_spent[search] / trials_done[search]
            else:
                training_left += count * pace * _work_of_a_trial(search)
        # Trials run side by side, so a second of training takes less than a second of waiting.
        return training_left * (time.monotonic() - self._began) / all_seconds


def _share_done(record: Record) -> float:
    """The share of a trial's epochs that are behind it."""
    return len(record.history) / record.options["epochs"] if record.status == "running" else 1.0


def _trained_now(record: Record) -> _Trained:
    """A trial's progress and time, less those of any checkpoint that it began from."""
    share_of_history = 1 - record.resumed_from / len(record.history) if record.history else 1.0
    return _Trained(_share_done(record) * share_of_history, record.seconds * share_of_history)


def _state(search: Search, record: Record) -> dict[str, Any]:
    """A model that is training, as a row of `wauc status`."""
    return {
        "dataset": search.dataset,
        "method": search.result.name,
        "epoch": len(record.history),
        "epochs": record.options["epochs"],
        "val_auc": record.history[-1]["auc"],
        "settings": record.settings,
    }


def _standing(search: Search, record: Record) -> dict[str, Any]:
    """A search's best trial, as a row of `wauc status`."""
    names = {"dataset": search.dataset, "costs": search.costs.spec, "method": search.result.name}
    metrics = {f"val_{name}": record.best[name] for name in ("objective", "cost", "wauc", "auc")}
    return names | metrics | {"folds": record.folds, "settings": record.settings}


def _work_of_a_trial(search: Search) -> float:
    """How many values a trial's training reads. Trials under several costs may share one training."""
    shared_by = 1 if search.method.uses_costs else len(search.params.study.costs)
    values_an_epoch = search.data.training_rows * search.data.folds * math.prod(search.data.shape)
    return values_an_epoch * search.method.evaluations * search.candidate.options.epochs / shared_by
