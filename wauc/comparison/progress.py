"""One line of progress, with an estimate of the time left."""

import math
import time
from collections import Counter

from ..common.messages import ProgressLine, spoken_time
from .plan import Plan
from .record import Record
from .search import Search


class Progress:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._line, self._began = ProgressLine(), time.monotonic()
        # For the trials of this sweep: the share of the epochs that is done, and the seconds that this took.
        self._shares: dict[str, tuple[float, float]] = {}

    def note(self, record: Record) -> None:
        if not self._shares:
            # Starting Ray says nothing about the pace of the trials.
            self._began = max(self._began, time.monotonic() - (time.time() - record.started))
        share = len(record.history) / record.options["epochs"] if record.status == "running" else 1.0
        self._shares[record.id] = share, record.seconds

    def show(self) -> None:
        if self._line.is_due:
            self._line.show(f"{self._counts()}{self._estimate()}")

    def close(self) -> None:
        trained = sum(share == 1 for share, _ in list(self._shares.values()))
        self._line.show(
            f"{self._counts()}: {trained:,} trained now, {max(len(self.plan.done) - trained, 0):,} reused", last=True
        )

    def _counts(self) -> str:
        total = len(self.plan.known) + sum(map(self.plan.yet_unknown, self.plan.searches))
        statuses = Counter(record.status for record in self.plan.done.values() if record.status != "completed")
        others = f" ({', '.join(f'{count} {status}' for status, count in statuses.items())})" if statuses else ""
        return f"{len(self.plan.done):,}{f' of {total:,}' * (not self.plan.budget)} trials done{others}"

    def _estimate(self) -> str:
        if self.plan.budget:
            return f", at most {spoken_time(self.plan.budget.left(self.plan.done))} left"
        done, seconds = (dict.fromkeys(self.plan.searches, 0.0) for _ in range(2))
        left = {search: float(self.plan.yet_unknown(search)) for search in self.plan.searches}
        for name, trial in self.plan.known.items():
            share, spent = self._shares.get(name, (0.0, 0.0))
            done[trial.search] += share
            seconds[trial.search] += spent
            left[trial.search] += 0 if name in self.plan.done else 1 - share
        if not sum(seconds.values()):
            return ""
        # A search that has not begun is taken to go at the others' pace, for the size of its data.
        pace = sum(seconds.values()) / sum(share * _work(search) for search, share in done.items())
        each = {it: seconds[it] / done[it] if done[it] else pace * _work(it) for it in left}
        scale = (time.monotonic() - self._began) / sum(seconds.values())
        return f", about {spoken_time(scale * sum(left[it] * each[it] for it in left))} left"


def _work(search: Search) -> float:
    shared_by = 1 if search.method.uses_costs else len(search.params.study.costs)
    return (
        search.data.training_rows
        * search.data.folds
        * math.prod(search.data.shape)
        * search.candidate.options.epochs
        / shared_by
    )
