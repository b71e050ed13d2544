"""Trains one job. It knows nothing of Ray or of where its results go."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save as save_arrays
from safetensors.torch import save as save_tensors

from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.training.loop import Outcome, Trainer

from ..data.prepared import Prepared
from ..records.decisions import Judge, Priced
from ..records.record import Record
from .jobs import Job


class Training:
    def __init__(self, job: Job, data: Prepared, backbone: Path | None, device: torch.device) -> None:
        self.job, self.data = job, data
        self.started, self.resumed_from = time.time(), 0
        self.place: dict[str, Any] = {"device": device.type}
        method = get_method(job.method)
        task = Task(
            rows=data.array("train", "x"),
            labels=data.array("train", "y"),
            costs=job.costings[0].costs.values if method.uses_costs else None,
            model=job.model,
            options=job.options,
            seed=job.blanks[0][0].seed,
            device=device,
            backbone=backbone,
        )
        judges = [Judge(Priced.of(data, "val", it), job.select_by, method.fixed_thresholds) for it in job.costings]
        settings = [member[0].settings for member in job.blanks]
        self.trainer = Trainer(method, task, settings, data.array("val", "x"), judges)
        self._seconds_before = 0.0

    def run_epoch(self) -> None:
        self.trainer.run_epoch()
        for _, outcome in self._outcomes():
            if not outcome.diverged:
                outcome.history[-1]["seconds"] = self._seconds_before + self.trainer.seconds / len(self.job.blanks)

    def resume(self, checkpoint: bytes) -> None:
        self.trainer.restore(checkpoint)
        self.resumed_from = self.trainer.epochs_done
        self._seconds_before = max(
            (it["seconds"] for _, outcome in self._outcomes() for it in outcome.history), default=0
        )

    def snapshots(self) -> list[Record]:
        seconds = (time.time() - self.started + self._seconds_before * len(self.job.blanks)) / len(self.job.trials)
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
            model = index // len(self.job.costings), outcome.best_epoch
            if model not in scored:
                scored[model] = self._scores(outcome)
            weights = save_tensors(outcome.weights) if record.seed == 0 else None
            yield replace(record, status="completed"), scored[model], weights

    def _scores(self, outcome: Outcome) -> bytes:
        validation = outcome.validation_logits
        if self.job.model.stackable:
            # Scored again alone, so that not even the last digit depends on the size of the stack.
            validation = self.trainer.logits(outcome, self.data.array("val", "x"))
        # No test row may change a trial's fate, so an overflow there is scored, not marked as divergence.
        test = np.nan_to_num(self.trainer.logits(outcome, self.data.array("test", "x")))
        return save_arrays({"val": validation, "test": test})

    def _outcomes(self) -> Iterator[tuple[Record, Outcome]]:
        for blanks, outcomes in zip(self.job.blanks, self.trainer.outcomes, strict=True):
            yield from zip(blanks, outcomes, strict=True)
