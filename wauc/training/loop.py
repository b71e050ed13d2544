"""Trains a stack of trials epoch by epoch, and keeps each one's best epoch on validation."""

import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from ..decisions.calibration import to_scores
from ..methods.base import Method, Task
from ..models.fitted import join_folds, split_folds
from ..models.network import restore_network
from ..models.spec import ModelSpec
from ..space import Settings
from .batches import Rows

# From validation scores to metrics. The epoch of least "objective" is kept; "auc" breaks ties.
Judge = Callable[[np.ndarray], dict[str, float]]
# Of the time that is left. Scoring takes the rest.
_TRAINING_SHARE = 0.9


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


def judge_epoch(
    outcomes: Sequence[Outcome],
    judges: Sequence[Judge],
    logits: np.ndarray,
    loss: float,
    weights: Callable[[], dict[str, Tensor]],
) -> None:
    """Adds an epoch to one trial's outcomes. `weights` is called once if that is the best yet for any judge."""
    if outcomes[0].diverged or not np.isfinite(logits).all():
        for outcome in outcomes:
            outcome.diverged, outcome.weights = True, {}
        return
    scores, weights = to_scores(logits), cache(weights)
    for judge, outcome in zip(judges, outcomes, strict=True):
        metrics = judge(scores) | ({"train_loss": loss} if math.isfinite(loss) else {})
        if rank(metrics) < min(map(rank, outcome.history), default=(math.inf, 0.0)):
            outcome.weights, outcome.validation_logits = weights(), logits.copy()
        outcome.history.append(metrics)


def network_logits(model: ModelSpec, weights: dict[str, Tensor], rows: np.ndarray, device: torch.device) -> np.ndarray:
    """From a network that is rebuilt just as an exported one is."""
    return Rows(rows, device).logits(restore_network(model, weights).to(device))[0]


class Trainer:
    """Given a task and validation rows for each fold, it trains them in step, and judges all their scores at once."""

    def __init__(
        self,
        method: type[Method],
        task: Task | Sequence[Task],
        settings: Sequence[Settings],
        validation_rows: np.ndarray | Sequence[np.ndarray],
        judges: Sequence[Judge],
    ) -> None:
        tasks = [task] if isinstance(task, Task) else task
        held = [validation_rows] if isinstance(validation_rows, np.ndarray) else validation_rows
        if tasks[0].options.compile:
            # The compiler counts variants over all of a worker's trials, and past its limit gives up in silence.
            torch.compiler.reset()
            torch.compiler.config.recompile_limit = 8 * len(tasks)
        self.folds: list[tuple[Method, Rows]] = []
        for own, rows in zip(tasks, held, strict=True):
            _seed(own, own.seed)
            given = own.resampled() if method.weighs_rows_by == "repeats" else own
            self.folds.append((method(given, settings), Rows(rows, own.device)))
        self.task, self.judges, (self.method, self.validation) = tasks[0], judges, self.folds[0]
        self.outcomes = [[Outcome() for _ in judges] for _ in settings]
        self.epochs_done = 0
        self.out_of_time = False
        # Spent by this object on training, without validation.
        self.seconds = 0.0

    @property
    def finished(self) -> bool:
        ended = self.epochs_done == self.task.epochs or self.out_of_time
        return ended or all(member[0].diverged for member in self.outcomes)

    @property
    def cut_short(self) -> bool:
        return self.out_of_time or any(method.hurried for method, _ in self.folds)

    def run_epoch(self, deadline: float = math.inf) -> None:
        """Past `deadline`, a time of day, it gives the epoch up, and the earlier ones stand."""
        for fold, (method, _) in enumerate(self.folds):
            if (left := deadline - time.time()) < 0 and not (method.trains_at_once and self.epochs_done):
                self.out_of_time = True
                return
            method.deadline = time.time() + _TRAINING_SHARE * left / (len(self.folds) - fold)
            # Seeding each epoch afresh means that a checkpoint needs no generator state.
            _seed(method.task, int(np.random.SeedSequence([method.task.seed, self.epochs_done]).generate_state(1)[0]))
            began = time.perf_counter()
            method.run_epoch(self.epochs_done)
            if self.task.device.type == "cuda":
                torch.cuda.synchronize(self.task.device)
            self.seconds += time.perf_counter() - began
        self.epochs_done += 1
        scored = []
        with ExitStack() as evaluating:
            for method, rows in self.folds:
                evaluating.enter_context(method.for_evaluation())
                scored.append(method.logits(rows))
            losses = [it for method, _ in self.folds if (it := method.training_losses()) is not None]
            for member, logits in enumerate(np.concatenate(scored, axis=1)):
                self._judge(member, logits, float(np.mean(losses, axis=0)[member]) if losses else math.nan)

    def logits(self, outcome: Outcome, rows: np.ndarray, fold: int = 0) -> np.ndarray:
        """The best epoch's logits."""
        weights = split_folds(outcome.weights)[fold]
        return network_logits(self.folds[fold][0].task.model, weights, rows, self.task.device)

    @property
    def checkpoint_bytes(self) -> int:
        best = [tensor for outcome in self._all_outcomes() for tensor in outcome.weights.values()]
        return sum(tensor.nbytes for tensor in (*self._state(), *best))

    def checkpoint(self) -> bytes:
        """Safetensors that hold all that the next epoch depends on. Only for a `resumable` method."""
        tensors = {f"method/{index}": tensor for index, tensor in enumerate(self._state())}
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
        for index, tensor in enumerate(self._state()):
            tensor.copy_(tensors[f"method/{index}"])
        for index, outcome in enumerate(self._all_outcomes()):
            prefix = f"best/{index}/"
            outcome.history, outcome.diverged = progress[index]
            outcome.weights = {name.removeprefix(prefix): it for name, it in tensors.items() if name.startswith(prefix)}
            outcome.validation_logits = tensors[f"logits/{index}"].numpy()

    def _state(self) -> list[Tensor]:
        return [tensor for method, _ in self.folds for tensor in method.state()]

    def _all_outcomes(self) -> list[Outcome]:
        return [outcome for member in self.outcomes for outcome in member]

    def _judge(self, member: int, logits: np.ndarray, loss: float) -> None:
        def weights() -> dict[str, Tensor]:
            return join_folds([method.weights(member) for method, _ in self.folds])

        judge_epoch(self.outcomes[member], self.judges, logits, loss, weights)


def _seed(task: Task, seed: int) -> None:
    # Trees may be training in a thread beside a network, and must leave its generator alone.
    if task.model.is_network:
        torch.manual_seed(seed)
