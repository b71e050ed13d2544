"""How far a sweep is: as one line, and as figures for another process to show."""

import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from ..common.messages import ProgressLine, spoken_time
from ..comparison.record import Record
from .plan import Plan
from .search import Search


class Progress:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._line, self._began = ProgressLine(), time.monotonic()
        # For the trials of this sweep: the share of the epochs that is done, and the seconds that this took.
        self._shares: dict[str, tuple[float, float]] = {}
        # Hears that time has passed, and may ask for the `figures`.
        self.listener: Callable[[], None] = lambda: None

    def note(self, record: Record) -> None:
        if not self._shares:
            # Starting Ray says nothing about the pace of the trials.
            self._began = max(self._began, time.monotonic() - (time.time() - record.started))
        share = len(record.history) / record.options["epochs"] if record.status == "running" else 1.0
        self._shares[record.id] = share, record.seconds

    def show(self) -> None:
        self.listener()
        if self._line.is_due:
            self._line.show(f"{self._counts()}{self._estimate()}{self._leader()}")

    def figures(self) -> dict[str, Any]:
        statuses = Counter(record.status for record in self.plan.done.values())
        best = [_standing(search, record) for search, record in self._best().items()]
        counts = {"done": len(self.plan.done), "failed": statuses["failed"] + statuses["diverged"]}
        return counts | {"total": self._total(), "seconds_left": self._seconds_left(), "best": best}

    def close(self) -> None:
        trained = sum(share == 1 for share, _ in list(self._shares.values()))
        reused = max(len(self.plan.done) - trained, 0)
        self._line.show(f"{self._counts()}: {trained:,} trained now, {reused:,} reused", last=True)

    def _counts(self) -> str:
        statuses = Counter(record.status for record in self.plan.done.values() if record.status != "completed")
        others = f" ({', '.join(f'{count} {status}' for status, count in statuses.items())})" if statuses else ""
        of_total = "" if (total := self._total()) is None else f" of {total:,}"
        return f"{len(self.plan.done):,}{of_total} trials done{others}"

    def _total(self) -> int | None:
        """None under a time budget."""
        return None if self.plan.budget else len(self.plan.known) + sum(map(self.plan.yet_unknown, self.plan.searches))

    def _best(self) -> dict[Search, Record]:
        """Each search's best trial. In a race, its best heat stands in until it has one."""
        best, done = {}, self.plan.done
        for search in self.plan.searches:
            trials = [trial.id for trial in search.ranked(done, 1)] or search.result.heats
            if good := [done[it] for it in trials if it in done and done[it].status == "completed"]:
                best[search] = min(good, key=lambda record: record.rank)
        return best

    def _leader(self) -> str:
        """Of the first comparison that has a result. Heats are judged on fewer rows, so they lead only each other."""
        best = self._best()
        for selection in self.plan.selections:
            if own := [search for search in selection.searches if search in best]:
                leader = min(own, key=lambda search: (bool(best[search].folds), best[search].rank))
                metric = self.plan.params.study.select_by
                where = f" on {leader.dataset}" if len(self.plan.inputs) > 1 else ""
                return f"; {leader.result.name} leads{where} ({metric} {best[leader].best[metric]:.4f})"
        return ""

    def _estimate(self) -> str:
        if (left := self._seconds_left()) is None:
            return ""
        return f", {'at most' if self.plan.budget else 'about'} {spoken_time(left)} left"

    def _seconds_left(self) -> float | None:
        if self.plan.budget:
            return self.plan.budget.left(self.plan.done)
        done, seconds = (dict.fromkeys(self.plan.searches, 0.0) for _ in range(2))
        left = {search: float(self.plan.yet_unknown(search)) for search in self.plan.searches}
        for name, trial in self.plan.known.items():
            share, spent = self._shares.get(name, (0.0, 0.0))
            done[trial.search] += share
            seconds[trial.search] += spent
            left[trial.search] += 0 if name in self.plan.done else 1 - share
        if not sum(seconds.values()):
            return None
        # A search that has not begun is taken to go at the others' pace, for the size of its data.
        pace = sum(seconds.values()) / sum(share * _work(search) for search, share in done.items())
        each = {it: seconds[it] / done[it] if done[it] else pace * _work(it) for it in left}
        scale = (time.monotonic() - self._began) / sum(seconds.values())
        return scale * sum(left[it] * each[it] for it in left)


def _standing(search: Search, record: Record) -> dict[str, Any]:
    names = {"dataset": search.dataset, "costs": search.costs.spec, "method": search.result.name}
    metrics = {f"val_{name}": record.best[name] for name in ("objective", "cost", "wauc", "auc")}
    return names | metrics | {"folds": record.folds, "settings": record.settings}


def _work(search: Search) -> float:
    shared_by = 1 if search.method.uses_costs else len(search.params.study.costs)
    values_an_epoch = search.data.training_rows * search.data.folds * math.prod(search.data.shape)
    return values_an_epoch * search.candidate.options.epochs / shared_by
