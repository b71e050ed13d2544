"""Trains a stack's folds in step."""

import math
import time
import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..comparison.record import Record
from ..data.dataset import Dataset
from ..training.loop import Judge, Trainer
from .stacks import Stack
from .tasks import fold_of, task_of
from .traces import FoldTraining, Join
from .work import JudgedWork, StoreCall, Work


def begin_work(stack: Stack, data: Dataset, backbone: Path | None, device: torch.device, store: StoreCall) -> Work:
    if stack.joins:
        return Join(stack, data, device, store)
    return (Training if stack.fold is None else FoldTraining)(stack, data, backbone, device)


class Training(JudgedWork):
    def __init__(self, stack: Stack, data: Dataset, backbone: Path | None, device: torch.device) -> None:
        super().__init__(stack, data, device)
        self.resumed_from, self._seconds_before, self.refit_epochs = 0, 0.0, stack.blanks[0][0].refit_epochs
        folds = {it: fold_of(stack, data, it) for it in ([data.folds] if self.refit_epochs else range(stack.folds))}
        tasks = [task_of(stack, data, index, fold, backbone, device) for index, fold in folds.items()]
        # A bound method would make a cycle, and the collector might then free a CUDA graph during another's capture.
        latest_is_best = partial(Training._latest_is_best, weakref.proxy(self))
        judges: Sequence[Judge] = [latest_is_best] * len(stack.costs) if self.refit_epochs else self.criteria()
        settings, held = [member[0].settings for member in stack.blanks], [fold.held for fold in folds.values()]
        self.trainer: Trainer = Trainer(self.method, tasks, settings, held, judges)
        self.outcomes, self.encodings = self.trainer.outcomes, [fold.encoding for fold in folds.values()]

    @property
    def finished(self) -> bool:
        return self.trainer.finished

    def run_epoch(self) -> None:
        done = self.trainer.epochs_done
        self.trainer.run_epoch(math.inf if self.stack.essential and not done else self.stack.deadline)
        self.cut_short = self.trainer.cut_short
        for _, outcome in self.by_trial():
            if not outcome.diverged and self.trainer.epochs_done > done:
                outcome.history[-1]["seconds"] = self._seconds_before + self.trainer.seconds / len(self.stack.blanks)

    def resume(self, checkpoint: bytes) -> None:
        self.trainer.restore(checkpoint)
        self.resumed_from = self.trainer.epochs_done
        epochs = [epoch for _, outcome in self.by_trial() for epoch in outcome.history]
        self._seconds_before = max((epoch["seconds"] for epoch in epochs), default=0)

    def snapshots(self) -> list[Record]:
        seconds = (time.time() - self.started + self._seconds_before * len(self.stack.blanks)) / len(self.stack.trials)
        progress: dict[str, Any] = {"started": self.started, "seconds": seconds, "resumed_from": self.resumed_from}
        progress["cut_short_by"] = self.stack.time_budget if self.cut_short else None
        return [
            replace(blank, history=[] if self.refit_epochs else list(outcome.history), place=self.place, **progress)
            for blank, outcome in self.by_trial()
        ]

    def _latest_is_best(self, scores: object) -> dict[str, float]:
        return {"objective": -self.trainer.epochs_done, "auc": 0.0}
