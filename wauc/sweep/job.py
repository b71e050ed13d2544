"""What a worker does with a stack: it trains the stack's folds, and makes the records once all folds are there."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..common.deferred import import_deferred
from ..comparison.criterion import Criterion
from ..comparison.record import Record
from ..comparison.store import TRACES, TrialStore
from ..data.dataset import Dataset
from ..data.encoding import Encoding
from ..methods import get_method
from ..training.loop import Outcome, Scorer, Trainer
from ..training.workers import Workers
from .outputs import Outputs, TrialOutput, stored_scores, stored_weights
from .stacks import Stack
from .tasks import fold_of, task_of
from .traces import Trace, replay


class Job:
    """One stack's work. A runner calls `run_epoch` until the job is `finished`, and then saves its `outputs`.

    A job usually trains all folds in step, and scores each epoch as it comes. If the folds train apart, a job trains
    one and outputs its traces; the job that follows them has no fold to train, and scores the stored traces. The
    records are the same either way. A job knows nothing of where it runs, and only reads the store.

    Args:
        stack: What to train.
        data: The stack's dataset, as it lies on this machine.
        store: Where the traces of folds that trained apart are.
        device: What to train on.
        backbone: The stack's backbone, as it lies on this machine.
        workers: The processes that run this same job, if there are several.
    """

    def __init__(
        self,
        stack: Stack,
        data: Dataset,
        store: TrialStore,
        device: torch.device,
        backbone: Path | None = None,
        workers: Workers | None = None,
    ) -> None:
        self.stack = stack
        self.data = data
        self.method = get_method(stack.method)
        import_deferred()
        # Where it runs, for the records. A runner may add to this.
        self.place: dict[str, Any] = {"device": device.type}
        self._device = device
        self._started = time.time()
        # The epochs that a checkpoint held, and the seconds that each member had trained by then.
        self._resumed_from = 0
        self._seconds_before = 0.0
        self._latest_is_best = _LatestIsBest()
        # The outcomes are by member and then by costs, and the encodings by fold.
        self._outcomes: list[list[Outcome]] = []
        self._encodings: list[Encoding | None] = []
        # The traces that it makes, by member; or those that it has read, by fold.
        self._traces: list[Trace] = []
        self.trainer: Trainer | None = None
        if stack.folds_to_train:
            self._set_up_training(backbone, workers)
        else:
            self._read_folds(store)

    @property
    def finished(self) -> bool:
        """Whether there is no epoch left to train."""
        if self.trainer is None:
            return True
        if self.stack.trains_folds_apart:
            has_all_epochs = self.trainer.epochs_done == self.trainer.task.epochs
            return has_all_epochs or all(trace.has_diverged for trace in self._traces)
        return self.trainer.finished

    @property
    def has_checkpoints(self) -> bool:
        """Whether the job can be resumed from its trainer's checkpoint. A fold that trains apart starts again."""
        return self.method.resumable and not self.stack.trains_folds_apart

    def run_epoch(self) -> None:
        """Trains and validates one more epoch, unless the deadline has passed."""
        assert self.trainer is not None
        if self.stack.trains_folds_apart:
            self._trace_epoch(self.trainer)
        else:
            self._score_epoch(self.trainer)

    def run(self) -> Outputs:
        """Trains every epoch that is left, and returns the outputs."""
        while not self.finished:
            self.run_epoch()
        return self.outputs()

    def resume(self, checkpoint: bytes) -> None:
        """Goes on from where an earlier job of the same stack had come."""
        assert self.trainer is not None
        self.trainer.restore(checkpoint)
        self._resumed_from = self.trainer.epochs_done
        seconds = [epoch["seconds"] for _, outcome in self._trial_outcomes() for epoch in outcome.history]
        self._seconds_before = max(seconds, default=0)

    def snapshots(self) -> list[Record]:
        """The trials' records so far. A lone fold has none."""
        if self.stack.lone_fold is not None:
            return []
        about = self._about_training()
        records = []
        for spec, outcome in self._trial_outcomes():
            # A refit has no rows left to validate on.
            history = [] if spec.refit_epochs else list(outcome.history)
            records.append(replace(spec, history=history, **about))
        return records

    def outputs(self) -> Outputs:
        """What the finished job leaves in the store."""
        if self.stack.lone_fold is not None:
            return Outputs(traces=self._stored_traces(self.stack.lone_fold))
        records = {record.id: record for record in self.snapshots()}
        trials = []
        for member, outcomes in zip(self.stack.members, self._outcomes, strict=True):
            # The member's trials often keep the same epoch, which is then scored once.
            scores_by_epoch: dict[int, bytes] = {}
            for spec, outcome in zip(member.specs, outcomes, strict=True):
                trials.append(self._trial_output(records[spec.id], outcome, scores_by_epoch))
        return Outputs(trials=trials)

    def _set_up_training(self, backbone: Path | None, workers: Workers | None) -> None:
        stack, data = self.stack, self.data
        # A refit counts as the fold after the last.
        indices = (data.folds,) if stack.first_spec.refit_epochs else stack.folds_to_train
        folds = [fold_of(stack, data, index) for index in indices]
        tasks = [task_of(stack, data, fold, backbone, self._device, workers) for fold in folds]
        settings = [member.settings for member in stack.members]
        scorers = [] if stack.trains_folds_apart else self._scorers()
        self.trainer = Trainer(self.method, tasks, settings, [fold.held for fold in folds], scorers)
        self._outcomes = self.trainer.outcomes
        self._encodings = [fold.encoding for fold in folds]
        if stack.trains_folds_apart:
            self._traces = [Trace(folds[0].encoding) for _ in stack.members]

    def _read_folds(self, store: TrialStore) -> None:
        (member,) = self.stack.members
        names = [member.trace_name(fold) for fold in range(self.stack.folds)]
        self._traces = [Trace.from_bytes(store.read(TRACES, name) or b"") for name in names]
        self._outcomes = [replay(self._traces, self._scorers(), self.method, self.stack.options)]
        self._encodings = [trace.encoding for trace in self._traces]

    def _scorers(self) -> Sequence[Scorer]:
        """For each of the stack's costs, what turns an epoch's validation scores into its metrics."""
        stack = self.stack
        if stack.first_spec.refit_epochs:
            return [self._latest_is_best] * len(stack.costs)
        rows = self.data.validation_rows(stack.folds)
        fixed = self.method.fixed_thresholds
        return [Criterion.of(self.data, costs, stack.select_by, fixed).on_first(rows) for costs in stack.costs]

    def _score_epoch(self, trainer: Trainer) -> None:
        deadline = self.stack.deadline
        is_spared = deadline.spares_first_epoch and trainer.epochs_done == 0
        self._latest_is_best.epoch = trainer.epochs_done + 1
        trainer.run_epoch(math.inf if is_spared else deadline.at)
        if trainer.out_of_time:
            return
        seconds = self._seconds_before + trainer.seconds / len(self.stack.members)
        for _, outcome in self._trial_outcomes():
            if not outcome.diverged:
                outcome.history[-1]["seconds"] = seconds

    def _trace_epoch(self, trainer: Trainer) -> None:
        trainer.train_epoch()
        seconds = trainer.seconds / len(self.stack.members)
        with_weights = not self.method.rewinds or trainer.epochs_done == trainer.task.epochs
        with trainer.validating() as epochs:
            for trace, epoch in zip(self._traces, epochs, strict=True):
                trace.add(epoch, seconds, with_weights)

    def _trial_outcomes(self) -> list[tuple[Record, Outcome]]:
        """Each trial's spec, with its outcome so far."""
        pairs: list[tuple[Record, Outcome]] = []
        for member, outcomes in zip(self.stack.members, self._outcomes, strict=True):
            pairs += zip(member.specs, outcomes, strict=True)
        return pairs

    def _about_training(self) -> dict[str, Any]:
        """The fields of a record that say when and where it was trained, and its share of the time."""
        stack = self.stack
        elapsed = time.time() - self._started
        if self.trainer is None:
            folds = [trace.about for trace in self._traces]
            return {
                "started": min(fold["started"] for fold in folds),
                "seconds": (elapsed + sum(fold["seconds"] for fold in folds)) / len(stack.trials),
                "place": folds[0]["place"],
            }
        return {
            "started": self._started,
            "seconds": (elapsed + self._seconds_before * len(stack.members)) / len(stack.trials),
            "place": self.place,
            "resumed_from": self._resumed_from,
            "cut_short_by": stack.time_budget if self.trainer.cut_short else None,
        }

    def _stored_traces(self, fold: int) -> dict[str, bytes]:
        seconds = (time.time() - self._started) / len(self.stack.members)
        stored = {}
        for member, trace in zip(self.stack.members, self._traces, strict=True):
            trace.about = {"started": self._started, "seconds": seconds, "place": self.place}
            stored[member.trace_name(fold)] = trace.to_bytes()
        return stored

    def _trial_output(self, record: Record, outcome: Outcome, scores_by_epoch: dict[int, bytes]) -> TrialOutput:
        """A trial's final record, with its scores, and with its weights if it might be exported."""
        if outcome.diverged:
            error = f"its scores became NaN or infinite in epoch {len(outcome.history) + 1}"
            return TrialOutput(replace(record, status="diverged", error=error))
        if not outcome.history or (record.refit_epochs and record.cut_short_by is not None):
            return TrialOutput(replace(record, status="unfinished"))
        began = time.time()
        epoch = outcome.best_epoch
        if not record.refit_epochs and epoch not in scores_by_epoch:
            scores_by_epoch[epoch] = stored_scores(outcome, self._encodings, self.stack, self.data, self._device)
        weights = stored_weights(outcome, self._encodings) if record.has_weights else None
        seconds = record.seconds + time.time() - began
        return TrialOutput(replace(record, status="completed", seconds=seconds), scores_by_epoch.get(epoch), weights)


class _LatestIsBest:
    """The scorer of a refit, which keeps its last epoch.

    It must not refer to the job. That would make a cycle, and the collector might then free one job's CUDA graph
    during another's capture.
    """

    epoch = 0

    def __call__(self, scores: np.ndarray) -> dict[str, float]:
        return {"objective": -self.epoch, "auc": 0.0}
