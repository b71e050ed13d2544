"""What a method is given, and what the trainer asks of it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from ..common.deferred import torch
from ..data.encoding import Style
from ..data.weights import capped, resample
from ..models.rows import Rows
from ..models.spec import ModelSpec
from ..options import TrainOptions
from ..space import Settings, Space
from ..training.workers import Workers

if TYPE_CHECKING:
    from torch import Tensor


# The setting by which boosted trees search with and without derived columns, so that their errors differ.
DERIVED = "derived"
# With early stopping, a fold stops after this many trees that did not lower its log-loss.
PATIENCE = 50

# How more than two classes are learnt: by one loss over them all, or each against the rest on one network.
MulticlassStrategy = Literal["together", "against-rest"]


@dataclass(frozen=True, eq=False)
class StoppingRows:
    """A fold's validation rows, which only tell boosted trees when to stop."""

    rows: np.ndarray
    labels: np.ndarray
    # These give the classes the shares that they have in training.
    weights: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """All that a method may see of one fold. It learns from the training rows, never from the others."""

    # (rows, features) in float32, or (rows, channels, height, width) of 0 to 255.
    rows: np.ndarray
    # Each row's class, counted from 0.
    labels: np.ndarray
    # Above 0, and about 1 for a usual row. None if every row counts once.
    weights: np.ndarray | None = None
    # The cost set, as (costs,), or with more than two classes (classes, costs). None unless the method uses costs.
    costs: np.ndarray | None
    model: ModelSpec
    options: TrainOptions
    seed: int = 0
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    # The processes that train the network together, if there are several. All are given the same task.
    workers: Workers | None = None
    # The folder of the pretrained weights that the network starts from.
    backbone: Path | None = None
    # The indices of the features that are codes of categories.
    categorical: tuple[int, ...] = ()
    # If the score must be monotone in some features: for each feature, 1 to rise, -1 to fall, or 0.
    directions: tuple[int, ...] = ()
    # For a refit, the epoch that validation chose. It stops there, on the same schedule.
    last_epoch: int | None = None
    # The cores that it may use, if they are more than torch was given.
    cores: int | None = None
    # Set only with early stopping.
    stopping_rows: StoppingRows | None = None

    @property
    def threads(self) -> int:
        """How many threads a library may train on."""
        return self.cores or torch.get_num_threads()

    @property
    def epochs(self) -> int:
        """How many epochs are run. The schedule always spans `options.epochs`."""
        return self.last_epoch or self.options.epochs

    @property
    def classes(self) -> int:
        """How many classes there are. With more than two, every class has a training row."""
        return max(self.model.outputs, 2)

    @cached_property
    def class_totals(self) -> np.ndarray:
        """What the rows of each class weigh, as (classes,)."""
        return np.bincount(self.labels, self.weights, minlength=2)

    @cached_property
    def positive_share(self) -> float:
        """The share of the weight that lies outside class 0."""
        return float(self.class_totals[1:].sum() / self.class_totals.sum())

    @cached_property
    def capped_weight_share(self) -> float:
        """The share of the weight that is left if outsize rows are capped. It is 1 where there are none.

        A library that measures a penalty or a leaf against the mean weight must have that scaled by this share.
        """
        if self.weights is None:
            return 1.0
        return float(capped(self.weights, self.labels).sum() / self.weights.sum())

    def resampled(self) -> Task:
        """The task with no weights, in which each row comes about as often as it weighs."""
        if self.weights is None:
            return self
        drawn = resample(self.weights, self.labels, np.random.default_rng(self.seed))
        return replace(self, rows=self.rows[drawn], labels=self.labels[drawn], weights=None)


class Method(ABC):
    """A way to train a model on one fold, epoch by epoch.

    For a loss on a network, subclass `LossMethod`, which does the rest. For any other kind of model:

    - define `run_epoch`, `logits` and `weights`;
    - list the hyperparameters in `space`, and set `uses_costs` if training depends on the costs;
    - name the stored form of the weights in `fixed_model`.

    Every other class attribute has a safe default. They stand in groups below, the commonest first.

    Args:
        task: The fold's training rows, with the model and the options.
        settings: The hyperparameters of each model to train. There are several only if the method is `stackable`.

    Attributes:
        members: The hyperparameters of each model.
        settings: Those of the first model, which is usually the only one.
        deadline: The time of day by which this epoch should end. The trainer sets it.
        hit_deadline: Whether the method stopped early, for the deadline.

    Example:
        >>> class NearestMean(Method):
        ...     fixed_model = "logistic"
        ...     fixed_epochs = 1
        ...
        ...     def run_epoch(self, epoch):
        ...         rows, labels = self.task.rows, self.task.labels
        ...         self.slopes = rows[labels == 1].mean(axis=0) - rows[labels == 0].mean(axis=0)
        ...
        ...     def logits(self, rows):
        ...         return (rows.tensor.numpy() @ self.slopes)[None]
        ...
        ...     def weights(self, member):
        ...         return {"slopes": torch.tensor(self.slopes), "offset": torch.zeros(1)}
    """

    # --- What most methods set. ---

    # The hyperparameters, each with its default and the values that are searched.
    space: ClassVar[Space] = {}
    # Whether training sees the costs. If not, `task.costs` is None, and one training serves every cost distribution.
    uses_costs: ClassVar[bool] = False

    # --- For a method with a model of its own. These hold whatever the options ask for. ---

    # The kind of model that it trains: "linear", or a key of `wauc.models.tabular.SCORERS`.
    fixed_model: ClassVar[str | None] = None
    # How a table's typed columns become its features.
    fixed_style: ClassVar[Style | None] = None
    # How many epochs it takes.
    fixed_epochs: ClassVar[int | None] = None

    # --- Which problems it can learn, and how. ---

    # How it learns more than two classes. None if it cannot.
    multiclass: ClassVar[MulticlassStrategy | None] = None
    # How `task.weights` count. It multiplies each row's "loss" by them, or "draws" rows by them. A method that does
    # neither never sees them: the trainer "repeats" its rows in proportion to their weights.
    weighs_rows_by: ClassVar[Literal["loss", "draws", "repeats"]] = "repeats"
    # Whether it obeys `task.directions`.
    keeps_monotone: ClassVar[bool] = False
    # Whether its scores are cut at 1 - c as they are, with no calibration or refitted threshold.
    fixed_thresholds: ClassVar[bool] = False

    # --- What the sweep may do to save time. ---

    # Whether several settings can train at once, as the members of a stack. The model must be stackable too.
    stackable: ClassVar[bool] = False
    # The settings that steer control flow, on which the members of a stack must therefore agree.
    shared_settings: ClassVar[tuple[str, ...]] = ()
    # Whether it can go on from a checkpoint of `state`.
    resumable: ClassVar[bool] = False
    # How often a step evaluates the loss.
    evaluations: ClassVar[int] = 1
    # Whether it is worth a share of a GPU.
    trains_on_gpu: ClassVar[bool] = False
    # Whether it is quicker on `task.threads`, with the same result.
    uses_threads: ClassVar[bool] = False
    # Whether all its training is in the first epoch. It must then watch `deadline` itself,
    # and set `hit_deadline` if it stops early.
    trains_at_once: ClassVar[bool] = False
    # Whether `rewound` gives any epoch's weights from the last one's, so that only those need keeping.
    rewinds: ClassVar[bool] = False
    # The defaults that a race takes on a large table, where they learn as well in less time. One that `space` lacks
    # becomes a fixed setting there.
    large_table_defaults: ClassVar[Settings] = {}

    # --- When stored trials of a built-in method are trained again. A user's source is tracked without these. ---

    # Raise a class's revision with any change to its seeded results.
    revision: ClassVar[int] = 1
    # As `revision`, but only for the trials that have both monotone columns and categories.
    monotone_revision: ClassVar[int] = 1
    # The packages that train it. Another version of one counts as another revision.
    libraries: ClassVar[tuple[str, ...]] = ("torch",)

    deadline: float = math.inf
    hit_deadline: bool = False

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        self.task = task
        self.members = list(settings)
        self.settings = self.members[0]

    # --- What every method defines. ---

    @abstractmethod
    def run_epoch(self, epoch: int) -> None:
        """Trains for one epoch.

        Args:
            epoch: Which one, counted from 0.
        """

    @abstractmethod
    def logits(self, rows: Rows) -> np.ndarray:
        """Scores rows with the current models. The trainer calls this within `for_evaluation`.

        Args:
            rows: The rows to score, which are in `rows.tensor`.

        Returns:
            An array of (members, rows), or with more than two classes of (1, rows, classes).
        """

    @abstractmethod
    def weights(self, member: int) -> dict[str, Tensor]:
        """A copy of one current model, to be stored. The trainer calls this within `for_evaluation`.

        Args:
            member: The model's index in `members`.

        Returns:
            Tensors on the CPU, in the form that `restore_network` takes for this kind of model.
        """

    # --- What a method may add to its training. ---

    def training_losses(self) -> np.ndarray | None:
        """Each member's mean loss over the last epoch, or None if the method has no loss."""
        return None

    def for_evaluation(self) -> AbstractContextManager[None]:
        """A context within which the models are those to score and store, such as an average of the weights."""
        return nullcontext()

    def state(self) -> list[Tensor]:
        """For a resumable method, every tensor that training changes. A checkpoint is copied into these tensors."""
        return []

    # --- What the sweep asks before it trains. The defaults follow from the class attributes. ---

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        """All the hyperparameters under these options: `space`, and any that the options bring."""
        return cls.space

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        """Changes to the defaults that often do well. A search tries them before any random settings."""
        return ()

    @classmethod
    def conflict_in(cls, settings: Settings) -> str | None:
        """Why these settings cannot be used together, or None if they can."""
        return None

    @classmethod
    def active_settings(cls, settings: Settings) -> Settings:
        """The settings that have an effect, without those that other settings switch off."""
        return settings

    @classmethod
    def multiclass_strategy(cls) -> MulticlassStrategy | None:
        """How this very class learns more than two classes, or None if it cannot."""
        return cls.multiclass

    @classmethod
    def encoding_style(cls, options: TrainOptions) -> Style:
        """How a table's typed columns become its features."""
        if cls.fixed_style:
            return cls.fixed_style
        return "splines" if options.features == "typed" else "one-hot"

    @classmethod
    def uses_derived_columns(cls, settings: Settings, options: TrainOptions) -> bool:
        """Whether its features include a table's derived columns."""
        if DERIVED in settings:
            return settings[DERIVED]
        return cls.encoding_style(options) == "splines"

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        """How many steps an epoch takes on so many rows. A step is a batch, a tree, or a row of a stream."""
        if cls.fixed_epochs:
            return 1
        return math.ceil(rows / options.batch_size)

    @classmethod
    def rewound(cls, weights: dict[str, Tensor], epochs: int, options: TrainOptions) -> dict[str, Tensor]:
        """For a method that `rewinds`, the weights after so many epochs, from those after the last."""
        return weights
