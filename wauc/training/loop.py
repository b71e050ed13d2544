"""Trains a stack of trials epoch by epoch, and keeps each one's best epoch on validation."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from ..methods.base import Method, Task
from ..models.network import restore_network
from ..space import Settings
from ..thresholds import to_scores
from .batches import Rows

# From validation scores to metrics. The epoch of least "objective" is kept; "auc" breaks ties.
Judge = Callable[[np.ndarray], dict[str, float]]


@dataclass
class Outcome:
    """One trial, as one judge sees it."""

    history: list[dict[str, float]] = field(default_factory=list)
    diverged: bool = False
    weights: dict[str, Tensor] = field(default_factory=dict)
    validation_logits: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @property
    def best_epoch(self) -> int:
        """Counted from 1."""
        return 1 + min(range(len(self.history)), key=lambda epoch: rank(self.history[epoch]))


def rank(metrics: dict[str, float]) -> tuple[float, float]:
    """Lower is better."""
    return metrics["objective"], -metrics["auc"]


class Trainer:
    def __init__(
        self,
        method: type[Method],
        task: Task,
        settings: Sequence[Settings],
        validation_rows: np.ndarray,
        judges: Sequence[Judge],
    ) -> None:
        self.task, self.judges = task, judges
        self.validation = Rows(validation_rows, task.device)
        self._seed(task.seed)
        self.method = method(task, settings)
        self.outcomes = [[Outcome() for _ in judges] for _ in settings]
        self.epochs_done = 0
        # Spent by this object on training, without validation.
        self.seconds = 0.0

    @property
    def finished(self) -> bool:
        return self.epochs_done == self.task.options.epochs or all(member[0].diverged for member in self.outcomes)

    def run_epoch(self) -> None:
        # Seeding each epoch afresh means that a checkpoint needs no generator state.
        self._seed(int(np.random.SeedSequence([self.task.seed, self.epochs_done]).generate_state(1)[0]))
        began = time.perf_counter()
        self.method.run_epoch(self.epochs_done)
        if self.task.device.type == "cuda":
            torch.cuda.synchronize(self.task.device)
        self.seconds += time.perf_counter() - began
        self.epochs_done += 1
        with self.method.for_evaluation():
            for member, logits in enumerate(self.method.logits(self.validation)):
                self._judge(member, logits)

    def logits(self, outcome: Outcome, rows: np.ndarray) -> np.ndarray:
        """The best epoch's logits, from a network rebuilt just as an exported one is."""
        network = restore_network(self.task.model, outcome.weights).to(self.task.device)
        return Rows(rows, self.task.device).logits(network)[0]

    def checkpoint(self) -> bytes:
        """Safetensors that hold all that the next epoch depends on. Only for a `resumable` method."""
        tensors = {f"method/{index}": tensor for index, tensor in enumerate(self.method.state())}
        for index, outcome in enumerate(self._all_outcomes()):
            tensors |= {f"best/{index}/{name}": tensor for name, tensor in outcome.weights.items()}
            tensors[f"logits/{index}"] = torch.from_numpy(outcome.validation_logits)
        progress = [self.epochs_done, [[outcome.history, outcome.diverged] for outcome in self._all_outcomes()]]
        tensors["progress"] = torch.frombuffer(bytearray(json.dumps(progress).encode()), dtype=torch.uint8)
        contiguous = torch.contiguous_format
        return save({name: it.detach().to("cpu", copy=True, memory_format=contiguous) for name, it in tensors.items()})

    @torch.no_grad()
    def restore(self, checkpoint: bytes) -> None:
        tensors = load(checkpoint)
        self.epochs_done, progress = json.loads(tensors["progress"].numpy().tobytes())
        for index, tensor in enumerate(self.method.state()):
            tensor.copy_(tensors[f"method/{index}"])
        for index, outcome in enumerate(self._all_outcomes()):
            prefix = f"best/{index}/"
            outcome.history, outcome.diverged = progress[index]
            outcome.weights = {name.removeprefix(prefix): it for name, it in tensors.items() if name.startswith(prefix)}
            outcome.validation_logits = tensors[f"logits/{index}"].numpy()

    def _seed(self, seed: int) -> None:
        # Trees may be training in a thread beside a network, and must leave its generator alone.
        if self.task.model.is_network:
            torch.manual_seed(seed)

    def _all_outcomes(self) -> list[Outcome]:
        return [outcome for member in self.outcomes for outcome in member]

    def _judge(self, member: int, logits: np.ndarray) -> None:
        outcomes = self.outcomes[member]
        if outcomes[0].diverged or not np.isfinite(logits).all():
            for outcome in outcomes:
                outcome.diverged, outcome.weights = True, {}
            return
        scores, weights = to_scores(logits), None
        for judge, outcome in zip(self.judges, outcomes, strict=True):
            metrics = judge(scores)
            if rank(metrics) < min(map(rank, outcome.history), default=(math.inf, 0.0)):
                weights = weights or self.method.weights(member)
                outcome.weights, outcome.validation_logits = weights, logits.copy()
            outcome.history.append(metrics)
