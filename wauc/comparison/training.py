"""Trains one stack. It knows nothing of where it runs, or of where its results go."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save

from ..data.dataset import Dataset
from ..data.encoding import Encoding
from ..data.features import fit_encoding
from ..methods import get_method
from ..methods.base import Task
from ..models.fitted import encoding_arrays, join_folds, split_folds
from ..training import loop
from ..training.loop import Outcome, Trainer
from .judge import Judge
from .record import Record
from .stacks import Stack

# A refit is scored on this many of its own rows, only to see that it has not diverged.
_CHECKED_ROWS = 256


class Training:
    def __init__(self, stack: Stack, data: Dataset, backbone: Path | None, device: torch.device) -> None:
        self.stack, self.data, self.backbone, self.device = stack, data, backbone, device
        self.started, self.resumed_from, self._seconds_before = time.time(), 0, 0.0
        self.place: dict[str, Any] = {"device": device.type}
        self.method, self.refit_epochs = get_method(stack.method), stack.blanks[0][0].refit_epochs
        self.encodings: list[Encoding | None] = []
        judges: list[loop.Judge]
        if self.refit_epochs:
            tasks = [self._task(data.everything("x"), data.everything("y"), 0)]
            self._held = [tasks[0].rows[:_CHECKED_ROWS]]
            judges = [lambda _: {"objective": -self.trainer.epochs_done, "auc": 0.0}] * len(stack.costs)
        else:
            tasks = [self._task(data.training("x", it), data.training("y", it), it) for it in range(data.folds)]
            self._held = [self._features(data.validation("x", fold), fold) for fold in range(data.folds)]
            fixed = self.method.fixed_thresholds
            judges = [Judge.of(data, costs, stack.select_by, fixed) for costs in stack.costs]
        self.trainer: Trainer = Trainer(self.method, tasks, [it[0].settings for it in stack.blanks], self._held, judges)

    def run_epoch(self) -> None:
        done = self.trainer.epochs_done
        self.trainer.run_epoch(math.inf if self.stack.essential and not done else self.stack.deadline)
        for _, outcome in self._outcomes():
            if not outcome.diverged and self.trainer.epochs_done > done:
                outcome.history[-1]["seconds"] = self._seconds_before + self.trainer.seconds / len(self.stack.blanks)

    def resume(self, checkpoint: bytes) -> None:
        self.trainer.restore(checkpoint)
        self.resumed_from = self.trainer.epochs_done
        self._seconds_before = max(
            (it["seconds"] for _, outcome in self._outcomes() for it in outcome.history), default=0
        )

    def snapshots(self) -> list[Record]:
        seconds = (time.time() - self.started + self._seconds_before * len(self.stack.blanks)) / len(self.stack.trials)
        progress: dict[str, Any] = {"started": self.started, "seconds": seconds, "resumed_from": self.resumed_from}
        progress["cut_short_by"] = self.stack.time_budget if self.trainer.cut_short else None
        return [
            replace(blank, history=[] if self.refit_epochs else list(outcome.history), place=self.place, **progress)
            for blank, outcome in self._outcomes()
        ]

    def results(self) -> Iterator[tuple[Record, bytes | None, bytes | None]]:
        """Each record with its scores, and with its weights if it might be exported."""
        scored: dict[tuple[int, int], bytes] = {}
        for index, (record, (_, outcome)) in enumerate(zip(self.snapshots(), self._outcomes(), strict=True)):
            if outcome.diverged:
                error = f"its scores became NaN or infinite in epoch {len(outcome.history) + 1}"
                yield replace(record, status="diverged", error=error), None, None
            elif not outcome.history or (self.refit_epochs and self.trainer.cut_short):
                yield replace(record, status="unfinished"), None, None
            else:
                model = index // len(self.stack.costs), outcome.best_epoch
                if model not in scored and not self.refit_epochs:
                    scored[model] = self._scores(outcome)
                weights = self._weights(outcome) if record.seed == 0 else None
                yield replace(record, status="completed"), scored.get(model), weights

    def _task(self, rows: np.ndarray, labels: np.ndarray, fold: int) -> Task:
        stack, encoding = self.stack, None
        if self.data.schema and self.data.is_typed:
            style = self.method.encoding_style(stack.options)
            derive = self.method.derives(stack.blanks[0][0].settings, stack.options)
            encoding, rows = fit_encoding(style, self.data.schema, rows, labels, derive)
        self.encodings.append(encoding)
        return Task(
            rows=rows,
            labels=labels,
            costs=self._costs() if self.method.uses_costs else None,
            model=replace(stack.model, shape=rows.shape[1:]),
            options=stack.options,
            seed=stack.blanks[0][0].seed * self.data.folds + fold,
            device=self.device,
            backbone=self.backbone,
            categorical=tuple(encoding.categorical) if encoding else (),
            last_epoch=self.refit_epochs,
        )

    def _costs(self) -> np.ndarray:
        """Training counts every row once, so what each class weighs goes into its cost."""
        costs, weights = self.stack.costs[0].values, self.data.weights("val")
        if weights is None:
            return costs
        positive, negative = (weights[self.data.array("val", "y") == label].mean() for label in (1, 0))
        return costs * positive / (costs * positive + (1 - costs) * negative)

    def _features(self, rows: np.ndarray, fold: int) -> np.ndarray:
        return encoding(rows) if (encoding := self.encodings[fold]) else rows

    def _scores(self, outcome: Outcome) -> bytes:
        validation, folds, rows = outcome.validation_logits, range(self.data.folds), self.data.array("test", "x")
        if self.stack.model.stackable:
            # Scored again alone, so that not even the last digit depends on the size of the stack.
            validation = np.concatenate([self.trainer.logits(outcome, self._held[fold], fold) for fold in folds])
        # No test row may change a trial's fate, so an overflow there is scored, not marked as divergence.
        test = [np.nan_to_num(self.trainer.logits(outcome, self._features(rows, fold), fold)) for fold in folds]
        return save({"val": validation, "test": np.mean(test, axis=0)})

    def _weights(self, outcome: Outcome) -> bytes:
        folds = zip(split_folds(outcome.weights), self.encodings, strict=True)
        return save(
            join_folds(
                [{name: it.numpy() for name, it in own.items()} | encoding_arrays(encoding) for own, encoding in folds]
            )
        )

    def _outcomes(self) -> Iterator[tuple[Record, Outcome]]:
        for blanks, outcomes in zip(self.stack.blanks, self.trainer.outcomes, strict=True):
            yield from zip(blanks, outcomes, strict=True)
