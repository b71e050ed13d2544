"""Methods that train a network on mini-batches."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..models.network import Network
from ..models.precision import float32_convolutions
from ..models.spec import BUILT_IN
from ..options import TrainOptions
from ..space import FROM_ZERO, Range, Settings, Space
from ..training.batches import Batch, Batches, Classes, Rows, send
from ..training.graphs import CapturedStep, Recorder, checked_capture, cuda_graph
from ..training.optimizers import FusedOptimizer, StackOptimizer, rate_factor, step_scalars
from .base import Method, Task

WEIGHT_DECAY = Range(1e-4, 1e-5, 1e-3, log=True, legal=FROM_ZERO)
_OPTIMIZER_SPACES: dict[str, Space] = {
    "sgd": {"lr": Range(1e-2, 1e-5, 1e-2, log=True), "weight_decay": WEIGHT_DECAY},
    "adamw": {
        "lr": Range(2e-3, 2e-4, 2e-2, log=True),
        "weight_decay": Range(1e-2, 1e-4, 1.0, log=True, legal=FROM_ZERO),
    },
}
# A warm-up counts epochs per this many, or a short run would end before it did.
PAPER_EPOCHS = 50
COST_WARM_UP = Range(15, 10, 25, integer=True, legal=FROM_ZERO)
_BATCH_NORM_BATCHES = 8
# The average of the weights forgets with this time constant, as a share of all steps.
_AVERAGING_WINDOW = 0.1


class GradientMethod(Method):
    """Owns the network and the batches. A subclass supplies `training_step`.

    A step may be captured once and replayed, so it must always run the same operations, and never wait for the device.
    What changes with time it reads from `now`, which `clock` fills in. Rare events belong in `before_step`.

    With more than two classes there is one member, and the classes take the place of a stack's members: the logits, the
    labels, the costs and the method's own state each have a line for every class, and `positive_share` is a column.
    """

    resumable = True
    trains_on_gpu = True
    many_classes = "against-rest"
    weighs_rows_by = "draws"
    # How often a step evaluates the loss.
    evaluations: ClassVar[int] = 1
    # Batches keep the classes' natural ratio, whatever `positive_share` says.
    natural_ratio: ClassVar[bool] = False

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        self.positive_share: Any = task.positive_share
        # How many problems of two classes a step solves at once.
        self.lines = len(settings)
        if task.classes > 2:
            self.positive_share, self.lines = (
                self.tensor(task.class_totals[:, None] / task.class_totals.sum()),
                task.classes,
            )
        self.network = Network(task.model, len(settings), task.backbone).to(task.device)
        if task.options.compile:
            # Without the compiler's own CUDA graphs, whose outputs the next call overwrites.
            self.network.compile(dynamic=False)
        self.parameters: list[Tensor] = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.batches = Batches(
            Rows(task.rows, task.device),
            task.labels,
            batch_size=task.options.batch_size,
            least_share=0 if self.natural_ratio else task.options.positive_share,
            augment=task.options.augment,
            seed=task.seed,
            heads=task.model.heads,
            weights=task.weights,
        )
        self.total_steps = task.options.epochs * self.batches.per_epoch
        self.epoch = self.steps_done = 0
        # Weights to evaluate in place of the current ones.
        self.averages: list[Tensor] = []
        self.now: dict[str, Tensor] = {}
        self.recorder: Recorder | None = cuda_graph if task.device.type == "cuda" and self._is_capturable() else None
        self.captured: CapturedStep | None = None
        self._loss_sums = torch.zeros(len(settings), device=task.device)
        self._state = list(self.network.state_dict().values())
        self._set_up()

    @classmethod
    def way_with_classes(cls) -> str | None:
        """A user's own step was written for two classes."""
        return cls.many_classes if cls.training_step.__module__.startswith("wauc.") else None

    def _set_up(self) -> None:
        self.setup()

    def setup(self) -> None:
        """Makes the method's own tensors. Pass those that training changes through `keep`."""

    @abstractmethod
    def training_step(self, batch: Batch) -> None: ...

    def clock(self) -> dict[str, float]:
        """The numbers that depend on `steps_done`."""
        return {}

    def before_step(self) -> None:
        """Changes tensors only in place."""

    def set_clock(self) -> None:
        values = self.clock()
        if not self.now:
            self._clock = torch.zeros(len(values), device=self.task.device)
            self.now |= dict(zip(values, self._clock, strict=True))
        self._clock.copy_(send(torch.tensor(list(values.values()), dtype=torch.float32), self.task.device))

    def update(self, batch: Batch) -> None:
        self.before_step()
        self.set_clock()
        self.training_step(batch)

    def note_loss(self, loss: Tensor) -> None:
        self._loss_sums += loss.detach().reshape(len(self.members), -1).sum(1)

    def keep(self, tensor: Tensor) -> Tensor:
        """Has a tensor saved in checkpoints. Change it only in place."""
        self._state.append(tensor)
        return tensor

    def column(self, name: str) -> Tensor:
        """A setting's value for each member, as (members, 1)."""
        return self.tensor([[member[name]] for member in self.members])

    def tensor(self, values: object) -> Tensor:
        return torch.tensor(values, dtype=torch.float32).to(self.task.device)

    def per_member(self, values: Sequence[float] | np.ndarray) -> Tensor:
        """State that starts the same for each member or class, as (lines, len(values))."""
        return self.keep(self.tensor(values).repeat(self.lines, 1))

    def per_weight(self, column: Tensor) -> Tensor:
        """A column in the shape that broadcasts over any one parameter."""
        return column if self.task.model.stackable else column.reshape(())

    def gradients(self, loss: Tensor, variables: Sequence[Tensor]) -> list[Tensor]:
        self.note_loss(loss)
        return list(torch.autograd.grad(loss.sum(), variables, allow_unused=True, materialize_grads=True))

    def run_epoch(self, epoch: int) -> None:
        self.network.train()
        self.epoch, self.steps_done = epoch, epoch * self.batches.per_epoch
        if self.recorder:
            self.captured, self.recorder = checked_capture(self, self.recorder), None
        self._loss_sums.zero_()
        for selection in self.batches.select(self.batches.per_epoch, epoch):
            if self.captured:
                self.before_step()
                self.set_clock()
                self.captured(selection)
            else:
                self.update(self.batches.assemble(selection))
            self.steps_done += 1

    def training_losses(self) -> np.ndarray | None:
        return self._loss_sums.cpu().numpy() / (self.evaluations * self.batches.per_epoch)

    @contextmanager
    def for_evaluation(self) -> Iterator[None]:
        live = list(self.network.state_dict().values()) if self.averages else []
        saved = [tensor.clone() for tensor in live]
        if self.averages:
            copy_into(self.parameters, self.averages)
            self._refit_batch_norm()
        self.network.eval()
        try:
            with float32_convolutions():
                yield
        finally:
            copy_into(live, saved)

    def logits(self, rows: Rows) -> np.ndarray:
        # Not the compiled call, which each size of chunk would compile again.
        return rows.logits(self.network.forward)

    def weights(self, member: int) -> dict[str, Tensor]:
        return self.network.member_weights(member)

    def state(self) -> list[Tensor]:
        return self._state

    def _is_capturable(self) -> bool:
        """A user's code may read `epoch` or draw random numbers, which a short check would not show."""
        return type(self).__module__.startswith("wauc.") and self.task.model.kind in BUILT_IN

    def _refit_batch_norm(self) -> None:
        """The running statistics belong to the last iterate, not to an average of iterates."""
        if any(getattr(module, "track_running_stats", False) for module in self.network.modules()):
            batches = self.batches.draw(_BATCH_NORM_BATCHES, self.epoch, 0)
            torch.optim.swa_utils.update_bn((batch.rows for batch in batches), self.network)


class LossMethod(GradientMethod):
    """A method that is a loss, minimised by the optimiser and schedule of the options.

    Define `loss`, and list its hyperparameters in `space`; their values are in `self.settings`.
    With `uses_costs = True` the cost set is `self.costs`.
    """

    optimizer: StackOptimizer | FusedOptimizer

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        if task.costs is not None:
            self.costs = torch.tensor(task.costs, dtype=torch.float32).to(task.device)
        super().__init__(task, settings)
        kind = task.options.optimizer
        if task.model.stackable:
            self.optimizer = StackOptimizer(kind, self.parameters[0], self.column("lr"), self.column("weight_decay"))
        else:
            self.optimizer = FusedOptimizer(kind, self.network, self.settings["lr"], self.settings["weight_decay"])
        self._state += self.optimizer.tensors()
        if task.options.average_weights:
            self.averages = [self.keep(weight.detach().clone()) for weight in self.parameters]
        self.set_clock()

    @classmethod
    def way_with_classes(cls) -> str | None:
        """A user's loss sees one class against the rest at a time, so it cannot be combined with a step of its own."""
        if cls.__module__.startswith("wauc."):
            return cls.many_classes
        return "against-rest" if cls.training_step is LossMethod.training_step else None

    def _set_up(self) -> None:
        """With more than two classes, a user's loss gets a copy of the method for each, which has only two."""
        self._heads: list[LossMethod] = []
        if self.task.classes == 2 or type(self).__module__.startswith("wauc."):
            self.setup()
            return
        for label in range(self.task.classes):
            head, costs = copy(self), None if self.task.costs is None else self.task.costs[label]
            model, labels = replace(self.task.model, outputs=1), (self.task.labels == label).astype(np.int8)
            head.task, head.lines = replace(self.task, labels=labels, costs=costs, model=model), 1
            head.positive_share = head.task.positive_share
            if costs is not None:
                head.costs = self.costs[label]
            head.setup()
            self._heads.append(head)

    def _loss_of_heads(self, logits: Tensor, classes: Classes) -> Tensor:
        losses = []
        for head, own, against_rest in zip(self._heads, logits, classes.by_class, strict=True):
            head.epoch, head.steps_done = self.epoch, self.steps_done
            losses.append(head.loss(own[None] if self.stackable else own, against_rest).sum())
        return torch.stack(losses)

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        return {**_OPTIMIZER_SPACES[options.optimizer], **cls.space}

    @abstractmethod
    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        """From one logit per row to a loss. A stackable method gets (members, rows), and gives one loss each."""

    def eased_costs(self, warm_up: Tensor) -> Tensor:
        """(members, costs). Over the warm-up they move from the cost that balances the classes to the given ones.

        Where few rows are worth flagging, a loss that stands for the cost first drives all scores down, and
        what ranking it then has is chance.
        """
        progress = (self.now["paper_epochs"] / warm_up).clamp(max=1)
        return progress * self.costs + (1 - progress) * (1 - self.positive_share)

    def clock(self) -> dict[str, float]:
        progress = (self.steps_done + 0.5) / self.total_steps
        return step_scalars(rate_factor(self.task.options.schedule, progress), self.steps_done) | {
            "epochs": self.steps_done / self.batches.per_epoch,
            "paper_epochs": PAPER_EPOCHS * progress,
            "averaging": 1 / max(min(self.steps_done + 1, _AVERAGING_WINDOW * self.total_steps), 1),
        }

    def training_step(self, batch: Batch) -> None:
        logits = self.network(batch.rows)
        if self._heads:
            loss = self._loss_of_heads(logits, batch.classes)
        else:
            loss = self.loss(logits if self.stackable else logits[0], batch.classes)
        self.note_loss(loss)
        loss.sum().backward()
        self.optimizer.step(self.now)
        blend_into(self.averages, self.parameters, self.now["averaging"])


@torch.no_grad()
def copy_into(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


@torch.no_grad()
def blend_into(averages: Sequence[Tensor], values: Sequence[Tensor], share: Tensor) -> None:
    """Takes `values` into running means, if there are any."""
    for average, value in zip(averages, values, strict=False):
        average.lerp_(value, share)
