"""ASHA, with a scheduler for each search: a trial competes only with trials of its own method."""

from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from wauc.comparison.plan import Plan
from wauc.comparison.record import Record
from wauc.comparison.search import Search


class Pruner:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._schedulers: dict[Search, Any] = {}
        self._epochs_seen: dict[str, int] = {}

    def should_stop(self, record: Record) -> bool:
        search = self.plan.known[record.id].search
        if search not in self._schedulers:
            epochs = search.candidate.options.epochs
            self._schedulers[search] = ASHAScheduler(
                time_attr="epoch",
                metric="objective",
                mode="min",
                max_t=epochs,
                grace_period=max(epochs // 5, 1),
                reduction_factor=3,
                stop_last_trials=False,
            )
        # Finished trials set the bar, those of earlier sweeps too.
        for trial in search.trials:
            if trial.id in self.plan.done:
                self._tell(search, self.plan.done[trial.id])
        return self._tell(search, record)

    def _tell(self, search: Search, record: Record) -> bool:
        scheduler, trial = self._schedulers[search], SimpleNamespace(trial_id=record.id)
        key = search.cell.key + record.id
        if key not in self._epochs_seen:
            scheduler.on_trial_add(None, trial)
        decision = TrialScheduler.CONTINUE
        for epoch in range(self._epochs_seen.get(key, 0) + 1, len(record.history) + 1):
            best = min(metrics["objective"] for metrics in record.history[:epoch])
            decision = scheduler.on_trial_result(None, trial, {"epoch": epoch, "objective": best})
        self._epochs_seen[key] = max(len(record.history), self._epochs_seen.get(key, 0))
        return decision == TrialScheduler.STOP
