"""The base of the methods that are a loss, under an ordinary optimiser."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from ..common.deferred import torch
from ..errors import InputError
from ..options import TrainOptions
from ..space import FROM_ZERO, Range, Settings, Space
from ..training.batches import Batch, Classes
from ..training.optimizers import (
    FusedOptimizer,
    JointOptimizer,
    Optimizer,
    StackOptimizer,
    scheduled_factor,
    step_scalars,
)
from ..training.updates import blend_into
from .base import MulticlassStrategy, Task
from .gradient import WEIGHT_DECAY, GradientMethod, is_built_in
from .searchable_options import SEARCHABLE, switched_off
from .variables import (
    Bounds,
    UpdateRule,
    VariableOptimizer,
    leaves_of,
    move_to,
    parts_of,
    refuse_untrained,
    tensors_in,
    tensors_of_optimizers,
    without,
)

if TYPE_CHECKING:
    from torch import Tensor


Kept = TypeVar("Kept", bound="Tensor | torch.nn.Module")

# What every loss searches, by optimiser.
_OPTIMIZER_SPACES: dict[str, Space] = {
    "sgd": {
        "lr": Range(1e-2, 1e-5, 1e-2, log=True),
        "weight_decay": WEIGHT_DECAY,
    },
    # Adam's decay passes through the gradient, where as much as AdamW's would leave no weights.
    "adam": {
        "lr": Range(2e-3, 2e-4, 2e-2, log=True),
        "weight_decay": Range(1e-5, 1e-6, 1e-3, log=True, legal=FROM_ZERO),
    },
    "adamw": {
        "lr": Range(2e-3, 2e-4, 2e-2, log=True),
        "weight_decay": Range(1e-2, 1e-4, 1.0, log=True, legal=FROM_ZERO),
    },
}
# The paper trains for so many epochs. A warm-up counts epochs per this many, or a short run would end before it did.
PAPER_EPOCHS = 50
# The length of the warm-up of `eased_costs`.
COST_WARM_UP = Range(15, 10, 25, integer=True, legal=FROM_ZERO)
# The average of the weights forgets with this time constant, as a share of all steps.
_AVERAGING_WINDOW = 0.1
_COMPUTED_TENSOR = (
    "a tensor that is computed from one with a gradient. Use Parameter(tensor) to have it trained, or tensor.detach()"
)


class LossMethod(GradientMethod):
    """A method that is a loss, which the optimiser and schedule of the `train` settings minimise.

    Subclass it and define `loss`. The rate and the weight decay are searched for you. If you need more:

    - list further hyperparameters in `space`;
    - set `uses_costs = True` to be given the costs, and to be trained once for each cost distribution;
    - make tensors in `setup`, and pass those that training changes through `keep`. A `Parameter` is then trained with
      the model, and may ascend.

    Name the class as `module:Class` wherever a method's name goes. With more than two classes, each class gets a copy
    of the method, which sees that class against the rest.

    Args:
        task: The fold's training rows, with the model and the options. The trainer supplies it.
        settings: The hyperparameters of each model to train. The trainer supplies them.

    Attributes:
        settings: This trial's value of each hyperparameter, by name.
        positive_share: The share of positives in the training rows. Batches may hold more.
        costs: With `uses_costs`, the cost set as a tensor of (costs,).
        epoch: The current epoch, counted from 0.
        optimizer: Trains the network and the loss's own variables. `optimizer.step(self.now)` applies their gradients.

    Example:
        >>> from torch.nn.functional import softplus
        >>> from wauc.space import Range
        >>> class Tilted(LossMethod):
        ...     space = {"miss_weight": Range(default=2.0, low=1.0, high=10.0)}
        ...
        ...     def loss(self, logits, classes):
        ...         misses = classes.positive_mean(softplus(-logits))
        ...         alarms = classes.negative_mean(softplus(logits))
        ...         return self.settings["miss_weight"] * misses + alarms
    """

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        options, *other_options = {self.options_at(task.options, member) for member in settings}
        assert not other_options, "the members of a stack must share their optimiser and schedule"
        task = replace(task, options=options)
        # These come first, as the base calls `setup`.
        if task.costs is not None:
            self.costs = torch.tensor(task.costs, dtype=torch.float32).to(task.device)
        # By the id of each tensor for which `keep` was given keywords.
        self._update_rules: dict[int, UpdateRule] = {}
        self._is_set_up = False
        super().__init__(task, settings)
        self._variables = self._find_variables()
        self._has_checked_leaves = is_built_in(type(self))
        variable_optimizers = [self._variable_optimizer(variable) for variable in self._variables]
        self.optimizer = JointOptimizer([*variable_optimizers, self._network_optimizer()])
        for tensor in self.optimizer.tensors():
            self.keep(tensor)
        if task.options.average_weights:
            self.averages = self.kept_copies(self.parameters)
        self.set_clock()
        for method in (self, *self._class_copies):
            method._is_set_up = True

    @abstractmethod
    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        """The loss of one batch.

        Args:
            logits: One for each row, in float32, as (rows,). A `stackable` method gets (problems, rows).
            classes: The rows' `labels` and `indices`, with `positive_mean` and `negative_mean`.

        Returns:
            A tensor of one number. A `stackable` method gives (problems, 1).
        """

    def keep(
        self, tensor: Kept, *, ascend: bool = False, bounds: Bounds | None = None, lr: float | Tensor | None = None
    ) -> Kept:
        """Moves a tensor to the training device, and has it saved in checkpoints. Call this in `setup`.

        A `Parameter`, or any tensor that requires a gradient, is also trained: by the model's optimiser and schedule,
        with no weight decay. In a `stackable` method its first axis must be the `problems`.

        Args:
            tensor: State that training changes, which you may change only in place. A module stands for its tensors.
            ascend: Whether the variable maximises the loss, as the dual variable of a min-max loss does.
            bounds: The least and the greatest value, to which it is clipped after each step. One may be None.
            lr: Its peak rate, if not the model's. A `stackable` method may give a `column`.

        Returns:
            The same tensor or module.
        """
        rule = UpdateRule(ascend, bounds, lr)
        if not isinstance(tensor, torch.Tensor | torch.nn.Module):
            raise InputError(f"keep takes a tensor or a module, got a {type(tensor).__name__}")
        tensors = tensors_in(tensor)
        variables = [each for each in tensors if each.requires_grad]
        if isinstance(tensor, torch.Tensor) and not tensor.is_leaf:
            raise InputError(f"keep was given {_COMPUTED_TENSOR}")
        if variables and self._is_set_up:
            raise InputError("keep was given a variable after `setup`, which is too late to train it. Make it there")
        if rule.is_given:
            if not variables:
                raise InputError("keep: ascend, bounds and lr are for a tensor that is trained. Give a Parameter")
            self._update_rules.update({id(variable): rule for variable in variables})
        network_tensors = [*self.network.parameters(), *self.network.buffers()]
        for each in without(tensors, [*self.state(), *network_tensors]):
            if each.is_leaf:
                move_to(each, self.task.device)
                super().keep(each)
        return tensor

    def eased_costs(self, warm_up: Tensor) -> Tensor:
        """The costs at this step, which move over a warm-up from the one that balances the classes to the given ones.

        Where few rows are worth flagging, a loss that stands for the cost first drives all scores down, and
        what ranking it then has is chance.

        Args:
            warm_up: Each member's length of warm-up, in epochs per `PAPER_EPOCHS`, as (members, 1).

        Returns:
            A tensor of (problems, costs).
        """
        progress = (self.now["paper_epochs"] / warm_up).clamp(max=1)
        balanced_cost = 1 - self.positive_share
        return progress * self.costs + (1 - progress) * balanced_cost

    def clock(self) -> dict[str, float]:
        progress = (self.steps_done + 0.5) / self.total_steps
        factor = scheduled_factor(self.task.options, self.steps_done, self.batches.per_epoch)
        steps_averaged = max(min(self.steps_done + 1, _AVERAGING_WINDOW * self.total_steps), 1)
        return step_scalars(factor, self.steps_done) | {
            "epochs": self.steps_done / self.batches.per_epoch,
            "paper_epochs": PAPER_EPOCHS * progress,
            "averaging": 1 / steps_averaged,
        }

    def training_step(self, batch: Batch) -> None:
        logits = self.network(batch.rows)  # (problems, rows)
        if self._class_copies:
            loss = self._loss_by_class(logits, batch.classes)
        elif self.stackable:
            loss = self.loss(logits, batch.classes)
        else:
            loss = self.loss(logits[0], batch.classes)
        if not self._has_checked_leaves:
            self._check_leaves(loss)
        self.note_loss(loss)
        loss.sum().backward()
        self.optimizer.step(self.now)
        if self.averages:
            blend_into(self.averages, self.parameters, self.now["averaging"])

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        return {**_OPTIMIZER_SPACES[options.optimizer], **cls.space}

    @classmethod
    def searchable_options(cls) -> list[str]:
        """The training options that a user may search. A name that the loss has in its own space means the loss's."""
        space = cls.search_space(TrainOptions())
        return [name for name in SEARCHABLE if name not in space]

    @classmethod
    def options_at(cls, options: TrainOptions, settings: Settings) -> TrainOptions:
        """The training options of a trial, in which those that were searched have the trial's values."""
        searched = cls._searched_options(settings)
        return replace(options, **searched) if searched else options

    @classmethod
    def active_settings(cls, settings: Settings) -> Settings:
        searched = cls._searched_options(settings)
        inactive = switched_off(searched)
        if searched.get("momentum") == 0:
            inactive.add("nesterov")
        return {name: value for name, value in settings.items() if name not in inactive or name not in searched}

    @classmethod
    def _searched_options(cls, settings: Settings) -> Settings:
        if settings.keys().isdisjoint(SEARCHABLE):
            return {}
        return {name: settings[name] for name in cls.searchable_options() if name in settings}

    @classmethod
    def multiclass_strategy(cls) -> MulticlassStrategy | None:
        """A user's loss sees one class against the rest at a time. That takes this class's step, and no other."""
        if is_built_in(cls):
            return cls.multiclass
        if cls.training_step is LossMethod.training_step:
            return "against-rest"
        return None

    def _network_optimizer(self) -> Optimizer:
        if self.task.model.stackable:
            (stacked_weights,) = self.parameters
            return self._stack_optimizer(stacked_weights, self.column("lr"), self.column("weight_decay"))
        options = self.task.options
        rate = self.settings["lr"]
        decay = self.settings["weight_decay"]
        return FusedOptimizer(options.optimizer, self.network, rate, decay, options.momentum, options.nesterov)

    def _stack_optimizer(self, weights: Tensor, rates: Tensor, decays: Tensor) -> StackOptimizer:
        options = self.task.options
        return StackOptimizer(options.optimizer, weights, rates, decays, options.momentum, options.nesterov)

    def _variable_optimizer(self, variable: Tensor) -> Optimizer:
        """The model's kind of optimiser, with no decay: that would move the loss's optimum in the variable."""
        rule = self._update_rules.get(id(variable), UpdateRule())
        members = len(self.members)
        if members > 1 and variable.shape[:1] != (members,):
            problem = f"the models of a stack cannot share a variable of shape {tuple(variable.shape)}"
            raise InputError(f"{problem}. Give it a first axis of self.problems, or set stackable = False")
        rates = self.column("lr")
        if rule.lr is not None:
            rates = torch.as_tensor(rule.lr).to(rates).reshape(-1, 1).expand_as(rates)
        rates = rates.reshape(members, *[1] * (variable.ndim - 1)) if members > 1 else rates.reshape(())
        optimizer = self._stack_optimizer(variable, rates, torch.zeros_like(rates))
        return VariableOptimizer(variable, rule, optimizer)

    def _find_variables(self) -> list[Tensor]:
        """The tensors to train beside the network. Those that `setup` assigned without `keep` are kept now."""
        attributes = self._attributes()
        for part in list(parts_of(attributes)):
            if isinstance(part, torch.nn.Module):
                self.keep(part)
            if isinstance(part, torch.Tensor) and part.requires_grad and part.is_leaf:
                self.keep(part)
        variables = [tensor for tensor in self.state() if tensor.requires_grad]
        for tensor in tensors_in(attributes):
            if without(leaves_of(tensor), [*self.parameters, *variables]):
                raise InputError(f"`setup` assigns {_COMPUTED_TENSOR}")
        return without(variables, tensors_of_optimizers(attributes))

    def _attributes(self) -> list[object]:
        """What the method and its copies for the classes hold, apart from the network."""
        values = [value for method in (self, *self._class_copies) for value in vars(method).values()]
        return [value for value in values if value is not self.network]

    def _check_leaves(self, loss: Tensor) -> None:
        """Refuses a loss that uses a variable which nothing trains, such as one that was made outside `setup`."""
        self._has_checked_leaves = True
        attributes = self._attributes()
        trained = [*self.parameters, *self._variables, *tensors_of_optimizers(attributes)]
        class_attributes = [list(vars(base).values()) for base in type(self).__mro__]
        refuse_untrained(loss, trained, holders=[attributes, class_attributes])

    def _call_setup(self) -> None:
        """With more than two classes, a user's loss is set up once for each class, on a copy of the method."""
        self._class_copies: list[LossMethod] = []
        if self.task.classes == 2 or is_built_in(type(self)):
            self.setup()
            return
        for label in range(self.task.classes):
            class_copy = self._against_rest(label)
            class_copy.setup()
            self._class_copies.append(class_copy)

    def _against_rest(self, label: int) -> Self:
        """A copy of the method whose task has two classes: this one and the rest. It shares the network and state."""
        class_copy = copy(self)
        class_copy.task = replace(
            self.task,
            labels=(self.task.labels == label).astype(np.int8),
            costs=None if self.task.costs is None else self.task.costs[label],
            model=replace(self.task.model, outputs=1),
        )
        class_copy.problems = 1
        class_copy.positive_share = class_copy.task.positive_share
        if self.task.costs is not None:
            class_copy.costs = self.costs[label]
        return class_copy

    def _loss_by_class(self, logits: Tensor, classes: Classes) -> Tensor:
        """The loss of each class's copy, as (classes,), from logits of (classes, rows)."""
        losses = []
        for class_copy, class_logits, against_rest in zip(self._class_copies, logits, classes.by_class, strict=True):
            class_copy.epoch = self.epoch
            class_copy.steps_done = self.steps_done
            loss = class_copy.loss(class_logits[None] if self.stackable else class_logits, against_rest)
            losses.append(loss.sum())
        return torch.stack(losses)
