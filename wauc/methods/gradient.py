"""The base of the methods that train a network on mini-batches."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..common.deferred import torch
from ..common.messages import warn
from ..models.precision import float32_convolutions
from ..models.rows import Rows, send
from ..models.spec import BUILT_IN
from ..space import FROM_ZERO, Range, Settings
from ..training.batches import Batch, Batches, Selection
from ..training.graphs import BATCHES_FOR_A_CAPTURE, CapturedStep, CaptureError, Recorder, checked_capture, cuda_graph
from ..training.updates import copy_into
from .base import Method, MulticlassStrategy, Task

if TYPE_CHECKING:
    from torch import Tensor

    from ..models.network import Network


# The paper's range of weight decay, under SGD.
WEIGHT_DECAY = Range(1e-4, 1e-5, 1e-3, log=True, legal=FROM_ZERO)

# An epoch's batches come from the random stream (epoch,). Batches for another purpose come from (number, purpose).
BATCH_NORM_STREAM = 0
RESTART_STREAM = 1
CAPTURE_STREAM = 2

# How many batches give an averaged model its batch-norm statistics.
_BATCH_NORM_BATCHES = 8


def is_built_in(definition: object) -> bool:
    """Whether a class or function is wauc's, and not a user's."""
    return definition.__module__.startswith("wauc.")


def _build_network(task: Task, members: int) -> Network:
    from ..models.network import Network
    from ..training.data_parallel import DataParallelNetwork

    if task.workers:
        return DataParallelNetwork(task.model, members, task.backbone, task.workers).to(task.device)
    return Network(task.model, members, task.backbone).to(task.device)


class GradientMethod(Method):
    """A method that owns a network and its batches. A subclass supplies `training_step`.

    A step may be captured once and replayed, so it must always run the same operations, and never wait for the device.
    What changes with time it reads from `now`, which `clock` fills in. Rare events belong in `before_step`.

    A step solves several problems of two classes at once: one for each member of a stack. With more than two classes
    there is one member, and a problem for each class against the rest. The logits and the method's own state have the
    problems as their first axis. With more than two classes, so have the labels, the costs and `positive_share`.

    With several workers, each takes every step, on the same batch. Only `network` shares out the rows.

    Attributes:
        problems: How many problems a step solves.
        positive_share: The share of positives in the training rows. A number, or a tensor of (classes, 1).
        parameters: The network's weights that train.
        averages: Weights to evaluate in place of `parameters`. Empty if there are none.
        now: The values of `clock`, each as a tensor on the device.
        recorder: What will capture the step when the next epoch starts, if anything.
        captured: The captured step, once it has passed its check.
    """

    resumable = True
    trains_on_gpu = True
    multiclass: ClassVar[MulticlassStrategy | None] = "against-rest"
    weighs_rows_by = "draws"
    # Whether batches keep the classes' natural ratio, whatever the option `positive_share` says.
    natural_ratio: ClassVar[bool] = False

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        self.positive_share: Tensor | float
        if task.classes > 2:
            self.problems = task.classes
            self.positive_share = self.tensor(task.class_totals[:, None] / task.class_totals.sum())
        else:
            self.problems = len(settings)
            self.positive_share = task.positive_share

        self.network = _build_network(task, members=len(settings))
        if task.options.compile:
            # Without the compiler's own CUDA graphs, whose outputs the next call overwrites.
            self.network.compile(dynamic=False)
        self.parameters: list[Tensor] = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.averages: list[Tensor] = []
        self._state = list(self.network.state_dict().values())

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
        self.epoch = 0
        self.steps_done = 0
        self.now: dict[str, Tensor] = {}
        self._loss_sums = torch.zeros(len(settings), device=task.device)

        self.recorder: Recorder | None = cuda_graph if self._is_capturable() else None
        self.captured: CapturedStep | None = None
        self._call_setup()

    # --- What a subclass defines. ---

    def setup(self) -> None:
        """Makes the method's own tensors, once, before training. Pass those that training changes through `keep`."""

    @abstractmethod
    def training_step(self, batch: Batch) -> None:
        """Updates the network, and the method's own tensors, from one batch."""

    def clock(self) -> dict[str, float]:
        """The numbers that depend on `steps_done`, by name. The step finds them in `now`."""
        return {}

    def before_step(self) -> None:
        """Runs before each step, and is never captured, so it may branch. It must change tensors only in place."""

    # --- Tools for a subclass. ---

    @property
    def training_rows(self) -> int:
        """How many rows this fold trains on. Each of `classes.indices` is below this."""
        return len(self.task.labels)

    def keep(self, tensor: Tensor) -> Tensor:
        """Has a tensor saved in checkpoints, and restored from them.

        Args:
            tensor: State that training changes. Change it only in place.

        Returns:
            The same tensor.
        """
        self._state.append(tensor)
        return tensor

    def tensor(self, values: ArrayLike) -> Tensor:
        """The values in float32, on the training device."""
        return torch.tensor(values, dtype=torch.float32).to(self.task.device)

    def column(self, name: str) -> Tensor:
        """A setting's value for each member, as (members, 1)."""
        return self.tensor([[member[name]] for member in self.members])

    def per_problem(self, values: Sequence[float]) -> Tensor:
        """Kept state that starts from the same values in each problem, as (problems, values)."""
        return self.keep(self.tensor(values).repeat(self.problems, 1))

    def kept_zeros(self, variables: Sequence[Tensor]) -> list[Tensor]:
        """Kept state that starts at 0, in the shape of each variable."""
        return [self.keep(torch.zeros_like(variable)) for variable in variables]

    def kept_copies(self, variables: Sequence[Tensor]) -> list[Tensor]:
        """Kept state that starts as a copy of each variable."""
        return [self.keep(variable.detach().clone()) for variable in variables]

    def per_weight(self, column: Tensor) -> Tensor:
        """A (members, 1) column, in the shape that broadcasts over any one of `parameters`."""
        return column if self.task.model.stackable else column.reshape(())

    def note_loss(self, loss: Tensor) -> None:
        """Adds each problem's loss to the epoch's sums, which stay on the device until they are logged."""
        self._loss_sums += loss.detach().reshape(len(self.members), -1).sum(1)

    def gradients(self, loss: Tensor, variables: Sequence[Tensor]) -> list[Tensor]:
        """The gradient of the problems' summed loss in each variable. The loss is noted for the log."""
        self.note_loss(loss)
        return list(torch.autograd.grad(loss.sum(), variables, allow_unused=True, materialize_grads=True))

    # --- Training. ---

    def run_epoch(self, epoch: int) -> None:
        self.network.train()
        self.epoch = epoch
        self.steps_done = epoch * self.batches.per_epoch
        if self.recorder:
            self.captured = self._capture_step(self.recorder)
            self.recorder = None
        self._loss_sums.zero_()
        for selection in self.batches.select(self.batches.per_epoch, epoch):
            if self.captured:
                self.before_step()
                self.set_clock()
                self.captured(selection)
            else:
                self.update(self.batches.assemble(selection))
            self.steps_done += 1
        self._agree_on(self.state())

    def update(self, batch: Batch) -> None:
        """Takes one eager step, at the point of the schedule that `steps_done` says."""
        self.before_step()
        self.set_clock()
        self.training_step(batch)

    def set_clock(self) -> None:
        """Copies the values of `clock` into `now`. They are views of one tensor, so that this takes one transfer."""
        values = self.clock()
        if not self.now:
            self._clock_values = torch.zeros(len(values), device=self.task.device)
            # In place, as copies of the method share this dictionary.
            self.now.update(zip(values, self._clock_values, strict=True))
        on_host = torch.tensor(list(values.values()), dtype=torch.float32)
        self._clock_values.copy_(send(on_host, self.task.device))

    def training_losses(self) -> np.ndarray | None:
        return self._loss_sums.cpu().numpy() / (self.evaluations * self.batches.per_epoch)

    def state(self) -> list[Tensor]:
        return self._state

    @classmethod
    def multiclass_strategy(cls) -> MulticlassStrategy | None:
        """None if the step is a user's own, which was written for two classes."""
        return cls.multiclass if is_built_in(cls.training_step) else None

    def _call_setup(self) -> None:
        self.setup()

    def _agree_on(self, tensors: Iterable[Tensor]) -> None:
        """Gives all workers the first one's tensors. They differ in batch norm, and unlike devices in rounding."""
        if self.task.workers:
            self.task.workers.copy_from_first(tensors)

    def _is_capturable(self) -> bool:
        """Whether to try a CUDA graph. A user's code may read `epoch` or draw random numbers, unseen by the check."""
        if self.task.workers:
            # A step then seeds each worker's dropout, which a graph could not replay.
            return False
        return self.task.device.type == "cuda" and is_built_in(type(self)) and self.task.model.kind in BUILT_IN

    def _capture_step(self, recorder: Recorder) -> CapturedStep | None:
        """The captured step, or None with a warning if it fails its check. Either way, training goes on unchanged."""

        def step(selection: Selection) -> None:
            self.training_step(self.batches.assemble(selection))

        def move_clock(steps_past_halfway: int) -> None:
            self.steps_done = self.total_steps // 2 + steps_past_halfway
            self.set_clock()

        steps_done = self.steps_done
        selections = list(self.batches.select(BATCHES_FOR_A_CAPTURE, 0, CAPTURE_STREAM))
        self.set_clock()
        try:
            return checked_capture(step, recorder, selections, self.state(), move_clock)
        except CaptureError as cause:
            warn(f"{type(self).__name__} trains without a CUDA graph, and so more slowly: {cause}")
            return None
        finally:
            self.steps_done = steps_done
            for tensor in (*self.state(), *self.parameters):
                tensor.grad = None

    # --- Evaluation. ---

    @contextmanager
    def for_evaluation(self) -> Iterator[None]:
        """Puts the network in evaluation mode. Any `averages` take the place of its weights until the context ends."""
        replaced: list[Tensor] = []
        originals: list[Tensor] = []
        if self.averages:
            replaced = list(self.network.state_dict().values())
            originals = [tensor.clone() for tensor in replaced]
            copy_into(self.parameters, self.averages)
            self._refit_batch_norm()
        self.network.eval()
        try:
            with float32_convolutions():
                yield
        finally:
            copy_into(replaced, originals)

    def logits(self, rows: Rows) -> np.ndarray:
        # Not the compiled call, which each size of chunk would compile again.
        return rows.logits(self.network.forward)

    def weights(self, member: int) -> dict[str, Tensor]:
        return self.network.member_weights(member)

    def _refit_batch_norm(self) -> None:
        """Recomputes the running statistics, which belong to the last iterate and not to an average of iterates."""
        has_batch_norm = any(getattr(module, "track_running_stats", False) for module in self.network.modules())
        if has_batch_norm:
            batches = self.batches.draw(_BATCH_NORM_BATCHES, self.epoch, BATCH_NORM_STREAM)
            torch.optim.swa_utils.update_bn((batch.rows for batch in batches), self.network)
            self._agree_on(self.network.state_dict().values())
