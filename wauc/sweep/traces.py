"""A trace is all that one fold of one model went through: every epoch's scores and weights.

An epoch is chosen on all folds' scores at once, so a fold that trains apart cannot know which epoch will be needed.
A trace lives only as long as its sweep, or until an interrupted one is resumed.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load, save
from torch import Tensor

from ..data.encoding import Encoding
from ..methods.base import Method
from ..models.fitted import join_folds
from ..models.tabular import as_array
from ..options import TrainOptions
from ..training.loop import Epoch, Outcome, Scorer, add_epoch


@dataclass
class Trace:
    """One fold of one member of a stack, epoch by epoch."""

    encoding: Encoding | None
    # By epoch: the validation logits, the training loss and the seconds of training so far.
    logits: list[np.ndarray] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    # By epoch, counted from 1. A method that rewinds keeps only the last.
    weights: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    # The record's fields `started`, `seconds` and `place`, for this fold alone.
    about: dict[str, Any] = field(default_factory=dict)

    @property
    def has_diverged(self) -> bool:
        """Whether its last scores were NaN or infinite."""
        return bool(self.logits) and not np.isfinite(self.logits[-1]).all()

    def add(self, epoch: Epoch, seconds: float, with_weights: bool) -> None:
        """Appends an epoch, which ended after these seconds of training. Nothing follows one that diverged."""
        if self.has_diverged:
            return
        self.logits.append(epoch.logits.copy())
        self.losses.append(epoch.loss)
        self.times.append(seconds)
        if with_weights and not self.has_diverged:
            self.weights[len(self.logits)] = epoch.weights()

    def to_bytes(self) -> bytes:
        """The trace as safetensors."""
        encoding = self.encoding.to_json() if self.encoding else None
        plain = json.dumps([encoding, self.losses, self.times, self.about])
        arrays = {"logits": np.stack(self.logits), "plain": as_array(plain.encode())}
        for epoch, weights in self.weights.items():
            arrays |= {f"{epoch}/{name}": tensor.numpy() for name, tensor in weights.items()}
        return save(arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Trace":
        """The trace that `to_bytes` wrote."""
        arrays = load(content)
        encoding, losses, times, about = json.loads(arrays.pop("plain").tobytes())
        logits = list(arrays.pop("logits"))
        weights: dict[int, dict[str, Tensor]] = {}
        for key, array in arrays.items():
            epoch, name = key.split("/", 1)
            weights.setdefault(int(epoch), {})[name] = torch.from_numpy(array)
        return cls(Encoding.from_json(encoding) if encoding else None, logits, losses, times, weights, about)


def replay(
    traces: list[Trace], scorers: Sequence[Scorer], method: type[Method], options: TrainOptions
) -> list[Outcome]:
    """The outcomes, one for each scorer, that a model would have had if these folds had trained in step."""
    outcomes = [Outcome() for _ in scorers]
    for index in range(min(len(trace.logits) for trace in traces)):
        logits = np.concatenate([trace.logits[index] for trace in traces])
        loss = np.mean([trace.losses[index] for trace in traces], dtype=np.float32)
        # The weights are gathered below, for the best epochs alone.
        add_epoch(outcomes, scorers, Epoch(logits, float(loss), weights=dict))
        if outcomes[0].diverged:
            return outcomes
        for outcome in outcomes:
            outcome.history[-1]["seconds"] = math.fsum(trace.times[index] for trace in traces)
    for epoch in {outcome.best_epoch for outcome in outcomes}:
        weights = join_folds([_weights_after(epoch, trace, method, options) for trace in traces])
        for outcome in outcomes:
            if outcome.best_epoch == epoch:
                outcome.weights = weights
    return outcomes


def _weights_after(epoch: int, trace: Trace, method: type[Method], options: TrainOptions) -> dict[str, Tensor]:
    if method.rewinds:
        return method.rewound(trace.weights[len(trace.logits)], epoch, options)
    return trace.weights[epoch]
