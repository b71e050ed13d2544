"""Which stored trials a sweep can use again."""

from ..common.messages import warn
from ..comparison.record import Record
from ..comparison.store import RECORDS, SCORES, WEIGHTS, TrialStore
from ..settings.schema import SweepSection


class StoredTrials:
    """What a store held when the sweep began, and which trials have weights there now."""

    def __init__(self, store: TrialStore, sweep: SweepSection) -> None:
        self._store = store
        self._sweep = sweep
        # Each kind is listed once, as a bucket would be slow to ask about every trial.
        self._recorded = set(store.sizes(RECORDS))
        self._score_sizes = store.sizes(SCORES)
        self.with_weights = set(store.sizes(WEIGHTS))
        # For each trial that is run again because it failed: in how many sweeps it has.
        self.failures: dict[str, int] = {}

    def reusable(self, trial_id: str) -> Record | None:
        """A trial's stored record, or None if the trial must be run."""
        record = self._store.record(trial_id) if trial_id in self._recorded else None
        if record is None:
            return None
        if record.status == "failed":
            self.failures[trial_id] = record.failed_sweeps
            return None
        if record.cut_short_by not in (None, self._sweep.time_budget):
            return None
        if record.status == "pruned" and record.pruned_by != self._sweep.pruner:
            return None
        if record.status == "completed" and not self._is_whole(record):
            return None
        return record

    def has_weights(self, trial_id: str) -> bool:
        """Whether the trial's weights are stored, and undamaged."""
        return trial_id in self.with_weights and self._store.is_whole(WEIGHTS, trial_id)

    def _is_whole(self, record: Record) -> bool:
        """Whether what a completed trial is needed for is there: a refit's weights, or any other trial's scores."""
        if record.refit_epochs:
            return self.has_weights(record.id)
        if self._score_sizes.get(record.id) != record.scores_size:
            warn(f"the scores of trial {record.id} are damaged, so that trial counts as not done")
            return False
        return True
