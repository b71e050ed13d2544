"""Trains one fold alone and keeps its trace: every epoch's scores and weights. A join makes a record of the traces.

An epoch is chosen on all folds' scores at once, so a fold cannot know which of its epochs will be needed.
"""

import json
import math
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load, save
from torch import Tensor

from ..comparison.record import Record
from ..comparison.store import TRACES
from ..data.dataset import Dataset
from ..data.encoding import Encoding
from ..models.fitted import join_folds
from ..models.tabular import as_array
from ..training.loop import Outcome, Trainer, judge_epoch
from .stacks import Stack
from .tasks import fold_of, task_of
from .work import JudgedWork, StoreCall, Work


@dataclass
class Trace:
    """One member's fold. It lives only as long as its sweep, or until an interrupted one is resumed."""

    encoding: Encoding | None
    # By epoch: the validation logits, the training loss and the seconds of training so far.
    logits: list[np.ndarray] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    # By epoch, counted from 1. A method that rewinds keeps only the last.
    weights: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    # When the fold began, where it ran, and this member's share of all its time.
    about: dict[str, Any] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        plain = [self.encoding and self.encoding.to_json(), self.losses, self.times, self.about]
        arrays = {f"{epoch}/{name}": it.numpy() for epoch, own in self.weights.items() for name, it in own.items()}
        return save(arrays | {"logits": np.stack(self.logits), "plain": as_array(json.dumps(plain).encode())})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Trace":
        arrays = load(content)
        encoding, losses, times, about = json.loads(arrays.pop("plain").tobytes())
        trace = cls(encoding and Encoding.from_json(encoding), list(arrays.pop("logits")), losses, times, {}, about)
        for key, array in arrays.items():
            epoch, name = key.split("/", 1)
            trace.weights.setdefault(int(epoch), {})[name] = torch.from_numpy(array)
        return trace


class _Tracer(Trainer):
    """Notes each epoch, where a trainer would judge it."""

    traces: list[Trace]

    @property
    def finished(self) -> bool:
        return self.epochs_done == self.task.epochs or all(map(_has_diverged, self.traces))

    def _judge(self, member: int, logits: np.ndarray, loss: float) -> None:
        trace = self.traces[member]
        if _has_diverged(trace):
            return
        trace.logits.append(logits.copy())
        trace.losses.append(loss)
        trace.times.append(self.seconds / len(self.traces))
        if not _has_diverged(trace) and (not self.method.rewinds or self.epochs_done == self.task.epochs):
            trace.weights[self.epochs_done] = self.method.weights(member)


def _has_diverged(trace: Trace) -> bool:
    return bool(trace.logits) and not np.isfinite(trace.logits[-1]).all()


class FoldTraining(Work):
    def __init__(self, stack: Stack, data: Dataset, backbone: Path | None, device: torch.device) -> None:
        super().__init__(stack, data, device)
        assert stack.fold is not None
        self.index, fold = stack.fold, fold_of(stack, data, stack.fold)
        task = task_of(stack, data, self.index, fold, backbone, device)
        self.tracer = _Tracer(self.method, task, [member[0].settings for member in stack.blanks], fold.held, [])
        self.tracer.traces = [Trace(fold.encoding) for _ in stack.blanks]

    @property
    def finished(self) -> bool:
        return self.tracer.finished

    def run_epoch(self) -> None:
        self.tracer.run_epoch()

    def snapshots(self) -> list[Record]:
        return []

    def save(self, store: StoreCall) -> list[Record]:
        seconds = (time.time() - self.started) / len(self.stack.blanks)
        for member, trace in zip(self.stack.blanks, self.tracer.traces, strict=True):
            trace.about = {"started": self.started, "seconds": seconds, "place": self.place}
            store("write", TRACES, self.stack.trace(member, self.index), trace.to_bytes())
        return []


class Join(JudgedWork):
    """Judges one member's epochs as a trainer with all its folds would have."""

    def __init__(self, stack: Stack, data: Dataset, device: torch.device, store: StoreCall) -> None:
        super().__init__(stack, data, device)
        names = [stack.trace(stack.blanks[0], fold) for fold in range(stack.folds)]
        self.traces = [Trace.from_bytes(store("read", TRACES, name) or b"") for name in names]
        self.outcomes, self.encodings = [[Outcome() for _ in stack.costs]], [trace.encoding for trace in self.traces]

    @property
    def finished(self) -> bool:
        return bool(self.outcomes[0][0].history) or self.outcomes[0][0].diverged

    def run_epoch(self) -> None:
        """All of them at once."""
        outcomes, judges = self.outcomes[0], self.criteria()
        for epoch in range(min(len(trace.logits) for trace in self.traces)):
            logits = np.concatenate([trace.logits[epoch] for trace in self.traces])
            loss = np.mean([trace.losses[epoch] for trace in self.traces], dtype=np.float32)
            judge_epoch(outcomes, judges, logits, float(loss), dict)
            for outcome in outcomes:
                if not outcome.diverged:
                    outcome.history[-1]["seconds"] = math.fsum(trace.times[epoch] for trace in self.traces)
        good = [outcome for outcome in outcomes if not outcome.diverged]
        weights = {epoch: self._weights_after(epoch) for epoch in {outcome.best_epoch for outcome in good}}
        for outcome in good:
            outcome.weights = weights[outcome.best_epoch]

    def snapshots(self) -> list[Record]:
        abouts = [trace.about for trace in self.traces]
        seconds = (sum(about["seconds"] for about in abouts) + time.time() - self.started) / len(self.stack.trials)
        started, place = min(about["started"] for about in abouts), abouts[0]["place"]
        return [
            replace(blank, history=list(outcome.history), started=started, seconds=seconds, place=place)
            for blank, outcome in self.by_trial()
        ]

    def _weights_after(self, epoch: int) -> dict[str, Tensor]:
        if not self.method.rewinds:
            return join_folds([trace.weights[epoch] for trace in self.traces])
        last = (trace.weights[len(trace.logits)] for trace in self.traces)
        return join_folds([self.method.rewound(weights, epoch, self.stack.options) for weights in last])
