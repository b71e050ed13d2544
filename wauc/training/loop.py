"""Trains a stack of trials epoch by epoch, and keeps each one's best epoch on validation."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from ..decisions.calibration import to_scores
from ..methods.base import Method, Task
from ..models.fitted import join_folds, split_folds
from ..models.network import restore_network
from ..models.rows import Rows
from ..models.spec import ModelSpec
from ..space import Settings
from .best_epoch import best_epoch, rank

# From validation scores to metrics. The epoch of least "objective" is kept; "auc" breaks ties.
Scorer = Callable[[np.ndarray], dict[str, float]]
# Before a deadline, training gets this share of the time that is left. Validation takes the rest.
_TRAINING_SHARE = 0.9
# How many variants of a compiled step each fold may have.
_RECOMPILES_A_FOLD = 8


@dataclass(frozen=True)
class Epoch:
    """One model of a stack, just after an epoch."""

    # Of the validation rows of all folds.
    logits: np.ndarray
    # The mean training loss, or NaN if the method has none.
    loss: float
    # Copies the weights, which is put off as most epochs' are not kept.
    weights: Callable[[], dict[str, Tensor]]


@dataclass
class Outcome:
    """One model's training, as one scorer sees it: each epoch's metrics, and the best epoch's weights and logits."""

    history: list[dict[str, float]] = field(default_factory=list)
    diverged: bool = False
    weights: dict[str, Tensor] = field(default_factory=dict)
    validation_logits: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @property
    def best_epoch(self) -> int:
        """The epoch that is kept, counted from 1."""
        return best_epoch(self.history)


def add_epoch(outcomes: Sequence[Outcome], scorers: Sequence[Scorer], epoch: Epoch) -> None:
    """Adds an epoch to one model's outcomes, of which there is one for each scorer."""
    if outcomes[0].diverged or not np.isfinite(epoch.logits).all():
        for outcome in outcomes:
            outcome.diverged = True
            outcome.weights = {}
        return
    scores = to_scores(epoch.logits)
    weights = cache(epoch.weights)
    loss = {"train_loss": epoch.loss} if math.isfinite(epoch.loss) else {}
    for scorer, outcome in zip(scorers, outcomes, strict=True):
        metrics = scorer(scores) | loss
        best_so_far = min(map(rank, outcome.history), default=(math.inf, 0.0))
        if rank(metrics) < best_so_far:
            outcome.weights = weights()
            outcome.validation_logits = epoch.logits.copy()
        outcome.history.append(metrics)


def network_logits(model: ModelSpec, weights: dict[str, Tensor], rows: np.ndarray, device: torch.device) -> np.ndarray:
    """The logits of these rows, from a model that is rebuilt just as an exported one is."""
    return Rows(rows, device).logits(restore_network(model, weights).to(device))[0]


class Trainer:
    """The one training loop. It trains the folds in step, and scores all their validation rows at once.

    Args:
        method: The way to learn. It is made once for each fold.
        task: What to train on, or a list with that of each fold.
        settings: Those of each model in the stack.
        validation_rows: The rows that the task holds out, or a list with those of each fold.
        scorers: Each keeps its own best epoch, in `outcomes[member][scorer]`.
    """

    def __init__(
        self,
        method: type[Method],
        task: Task | Sequence[Task],
        settings: Sequence[Settings],
        validation_rows: np.ndarray | Sequence[np.ndarray],
        scorers: Sequence[Scorer],
    ) -> None:
        tasks = [task] if isinstance(task, Task) else task
        held_rows = [validation_rows] if isinstance(validation_rows, np.ndarray) else validation_rows
        self.task = tasks[0]
        if self.task.options.compile:
            # The compiler counts variants over all of a worker's trials, and past its limit gives up in silence.
            torch.compiler.reset()
            torch.compiler.config.recompile_limit = _RECOMPILES_A_FOLD * len(tasks)
        self.folds: list[tuple[Method, Rows]] = []
        for fold_task, rows in zip(tasks, held_rows, strict=True):
            _seed(fold_task, fold_task.seed)
            given = fold_task.resampled() if method.weighs_rows_by == "repeats" else fold_task
            self.folds.append((method(given, settings), Rows(rows, fold_task.device)))
        # Those of the first fold.
        self.method, self.validation = self.folds[0]
        self.scorers = scorers
        self.outcomes = [[Outcome() for _ in scorers] for _ in settings]
        self.epochs_done = 0
        self.out_of_time = False
        # Spent by this object on training, without validation.
        self.seconds = 0.0

    @property
    def finished(self) -> bool:
        """Whether all epochs are done, the time is up, or every model has diverged."""
        if self.epochs_done == self.task.epochs or self.out_of_time:
            return True
        return all(outcome.diverged for outcome in self._all_outcomes())

    @property
    def cut_short(self) -> bool:
        """Whether a deadline has cost it any training."""
        return self.out_of_time or any(method.hit_deadline for method, _ in self.folds)

    def run_epoch(self, deadline: float = math.inf) -> None:
        """Trains an epoch, and adds it to the outcomes. Past `deadline`, a time of day, the epoch is given up."""
        self.train_epoch(deadline)
        if self.out_of_time:
            return
        with self.validating() as epochs:
            for outcomes, epoch in zip(self.outcomes, epochs, strict=True):
                add_epoch(outcomes, self.scorers, epoch)

    def train_epoch(self, deadline: float = math.inf) -> None:
        """Trains every fold for an epoch, with no validation. Sets `out_of_time` if a fold would start too late."""
        for fold, (method, _) in enumerate(self.folds):
            seconds_left = deadline - time.time()
            is_late = seconds_left < 0
            if self.task.workers:
                is_late = self.task.workers.as_the_first_says(is_late)
            has_trained_already = method.trains_at_once and self.epochs_done > 0
            if is_late and not has_trained_already:
                self.out_of_time = True
                return
            method.deadline = time.time() + _TRAINING_SHARE * seconds_left / (len(self.folds) - fold)
            # Seeding each epoch afresh means that a checkpoint needs no generator state.
            epoch_seed = np.random.SeedSequence([method.task.seed, self.epochs_done]).generate_state(1)[0]
            _seed(method.task, int(epoch_seed))
            began = time.perf_counter()
            method.run_epoch(self.epochs_done)
            if self.task.device.type == "cuda":
                torch.cuda.synchronize(self.task.device)
            self.seconds += time.perf_counter() - began
        self.epochs_done += 1

    @contextmanager
    def validating(self) -> Iterator[list[Epoch]]:
        """Each model of the stack as it is now. Its weights can be copied only within this context."""
        with ExitStack() as evaluating:
            fold_logits = []
            for method, rows in self.folds:
                evaluating.enter_context(method.for_evaluation())
                fold_logits.append(method.logits(rows))
            losses = self._training_losses()
            yield [
                Epoch(logits, float(losses[member]), partial(self._weights, member))
                for member, logits in enumerate(np.concatenate(fold_logits, axis=1))
            ]

    def logits(self, outcome: Outcome, rows: np.ndarray, fold: int = 0) -> np.ndarray:
        """The logits of these rows, from one fold's model at the outcome's best epoch."""
        method, _ = self.folds[fold]
        weights = split_folds(outcome.weights)[fold]
        return network_logits(method.task.model, weights, rows, self.task.device)

    @property
    def checkpoint_bytes(self) -> int:
        """About how large a checkpoint would be."""
        best = [tensor for outcome in self._all_outcomes() for tensor in outcome.weights.values()]
        return sum(tensor.nbytes for tensor in (*self._state(), *best))

    def checkpoint(self) -> bytes:
        """Safetensors that hold all that the next epoch depends on. Only for a `resumable` method."""
        tensors = {f"method/{index}": tensor for index, tensor in enumerate(self._state())}
        for index, outcome in enumerate(self._all_outcomes()):
            tensors |= {f"best/{index}/{name}": tensor for name, tensor in outcome.weights.items()}
            tensors[f"logits/{index}"] = torch.from_numpy(outcome.validation_logits)
        histories = [[outcome.history, outcome.diverged] for outcome in self._all_outcomes()]
        progress = json.dumps([self.epochs_done, histories])
        tensors["progress"] = torch.frombuffer(bytearray(progress.encode()), dtype=torch.uint8)
        return save({name: _contiguous_copy(tensor) for name, tensor in tensors.items()})

    @torch.no_grad()
    def restore(self, checkpoint: bytes) -> None:
        """Puts a new trainer into the state of the one that wrote the checkpoint."""
        tensors = load(checkpoint)
        self.epochs_done, histories = json.loads(tensors["progress"].numpy().tobytes())
        for index, tensor in enumerate(self._state()):
            tensor.copy_(tensors[f"method/{index}"])
        for index, outcome in enumerate(self._all_outcomes()):
            prefix = f"best/{index}/"
            outcome.history, outcome.diverged = histories[index]
            outcome.weights = {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}
            outcome.validation_logits = tensors[f"logits/{index}"].numpy()

    def _state(self) -> list[Tensor]:
        return [tensor for method, _ in self.folds for tensor in method.state()]

    def _all_outcomes(self) -> list[Outcome]:
        return [outcome for member_outcomes in self.outcomes for outcome in member_outcomes]

    def _training_losses(self) -> np.ndarray:
        """Each model's loss in the last epoch, as a mean over the folds. NaN if the method has none."""
        by_fold = [method.training_losses() for method, _ in self.folds]
        known = [losses for losses in by_fold if losses is not None]
        return np.mean(known, axis=0) if known else np.full(len(self.outcomes), math.nan)

    def _weights(self, member: int) -> dict[str, Tensor]:
        return join_folds([method.weights(member) for method, _ in self.folds])


def _contiguous_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)


def _seed(task: Task, seed: int) -> None:
    # Trees may be training in a thread beside a network, and must leave its generator alone.
    if not task.model.is_network:
        return
    if task.device.type == "cpu":
        # `torch.manual_seed` would also format the call stack, for each kind of accelerator that has not started.
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)
