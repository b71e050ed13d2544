"""Trains one stack. It knows nothing of Ray or of where its results go."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save as save_arrays

from ..data.dataset import Dataset
from ..data.features import fit_encoding
from ..decisions.priced import Priced
from ..methods import get_method
from ..methods.base import Task
from ..models.fitted import encoding_arrays
from ..training.loop import Outcome, Trainer
from .judge import Judge
from .record import Record
from .stacks import Stack


class Training:
    def __init__(self, stack: Stack, data: Dataset, backbone: Path | None, device: torch.device) -> None:
        self.stack, self.data = stack, data
        self.started, self.resumed_from = time.time(), 0
        self.place: dict[str, Any] = {"device": device.type}
        method = get_method(stack.method)
        rows, labels = data.array("train", "x"), data.array("train", "y")
        self.encoding = None
        if data.schema and not data.encoding:
            self.encoding, rows = fit_encoding("one-hot", data.schema, rows, labels)
        task = Task(
            rows=rows,
            labels=labels,
            costs=stack.costs[0].values if method.uses_costs else None,
            model=replace(stack.model, shape=rows.shape[1:]),
            options=stack.options,
            seed=stack.blanks[0][0].seed,
            device=device,
            backbone=backbone,
        )
        judges = [Judge(Priced.of(data, "val", it), stack.select_by, method.fixed_thresholds) for it in stack.costs]
        settings = [member[0].settings for member in stack.blanks]
        self.trainer = Trainer(method, task, settings, self._features("val"), judges)
        self._seconds_before = 0.0

    def run_epoch(self) -> None:
        self.trainer.run_epoch()
        for _, outcome in self._outcomes():
            if not outcome.diverged:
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
        return [
            replace(blank, history=list(it.history), place=self.place, **progress) for blank, it in self._outcomes()
        ]

    def results(self) -> Iterator[tuple[Record, bytes | None, bytes | None]]:
        """Each record with its scores, and with its weights if it might be exported."""
        scored: dict[tuple[int, int], bytes] = {}
        for index, (record, (_, outcome)) in enumerate(zip(self.snapshots(), self._outcomes(), strict=True)):
            if outcome.diverged:
                yield replace(record, status="diverged"), None, None
                continue
            model = index // len(self.stack.costs), outcome.best_epoch
            if model not in scored:
                scored[model] = self._scores(outcome)
            weights = (
                save_arrays({name: it.numpy() for name, it in outcome.weights.items()} | encoding_arrays(self.encoding))
                if record.seed == 0
                else None
            )
            yield replace(record, status="completed"), scored[model], weights

    def _scores(self, outcome: Outcome) -> bytes:
        validation = outcome.validation_logits
        if self.stack.model.stackable:
            # Scored again alone, so that not even the last digit depends on the size of the stack.
            validation = self.trainer.logits(outcome, self._features("val"))
        # No test row may change a trial's fate, so an overflow there is scored, not marked as divergence.
        test = np.nan_to_num(self.trainer.logits(outcome, self._features("test")))
        return save_arrays({"val": validation, "test": test})

    def _features(self, split: str) -> np.ndarray:
        rows = self.data.array(split, "x")
        return self.encoding(rows) if self.encoding else rows

    def _outcomes(self) -> Iterator[tuple[Record, Outcome]]:
        for blanks, outcomes in zip(self.stack.blanks, self.trainer.outcomes, strict=True):
            yield from zip(blanks, outcomes, strict=True)
