"""What the trainer asks of a method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from ..data.encoding import Style
from ..data.weights import capped, resample
from ..models.spec import ModelSpec
from ..options import TrainOptions
from ..space import Settings, Space
from ..training.batches import Rows

# The setting by which boosted trees search with and without derived columns, so that their errors differ.
DERIVED = "derived"
# With early stopping, a fold stops after this many trees that did not lower its log-loss.
PATIENCE = 50


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """All that a method may see. It learns from the training rows, never from the others."""

    rows: np.ndarray
    labels: np.ndarray
    # Above 0, and about 1 for a usual row. None if every row counts once.
    weights: np.ndarray | None = None
    costs: np.ndarray | None
    model: ModelSpec
    options: TrainOptions
    seed: int = 0
    device: torch.device = torch.device("cpu")  # noqa: RUF009 (immutable)
    backbone: Path | None = None
    # The features that are codes of categories.
    categorical: tuple[int, ...] = ()
    # If the score must be monotone in some features: for each, 1 to rise, -1 to fall, or 0.
    directions: tuple[int, ...] = ()
    # A refit stops at the epoch that validation chose, on the same schedule.
    last_epoch: int | None = None
    # Set if it has more cores than torch was given.
    cores: int | None = None
    # With early stopping: the fold's validation rows, which only tell boosted trees when to stop.
    watched: "Watched | None" = None

    @property
    def threads(self) -> int:
        return self.cores or torch.get_num_threads()

    @property
    def epochs(self) -> int:
        return self.last_epoch or self.options.epochs

    @property
    def classes(self) -> int:
        """With more than two, every one has a row, and `costs` is (classes, costs)."""
        return max(self.model.outputs, 2)

    @cached_property
    def class_totals(self) -> np.ndarray:
        """What the rows of each class weigh."""
        return np.bincount(self.labels, self.weights, minlength=2)

    @cached_property
    def positive_share(self) -> float:
        return float(self.class_totals[1:].sum() / self.class_totals.sum())

    @cached_property
    def ordinary_share(self) -> float:
        """The share of the weight that is left if outsize rows are capped. It is 1 where there are none.

        A library that measures a penalty or a leaf against the mean weight must have it scaled by this.
        """
        if self.weights is None:
            return 1.0
        return float(capped(self.weights, self.labels).sum() / self.weights.sum())

    def resampled(self) -> "Task":
        """The task with no weights, in which each row comes about as often as it weighs."""
        if self.weights is None:
            return self
        drawn = resample(self.weights, self.labels, np.random.default_rng(self.seed))
        return replace(self, rows=self.rows[drawn], labels=self.labels[drawn], weights=None)


@dataclass(frozen=True, eq=False)
class Watched:
    rows: np.ndarray
    labels: np.ndarray
    # They give the classes the shares that they have in training.
    weights: np.ndarray


class Method(ABC):
    """Trains one model for each of `settings`: a stack, if the method and the model are both stackable."""

    space: ClassVar[Space] = {}
    # Raise a class's revision with any change to its seeded results, so that its stored trials are trained again.
    revision: ClassVar[int] = 1
    # The packages that train it. Another version of one trains it again too.
    libraries: ClassVar[tuple[str, ...]] = ("torch",)
    # When false, `task.costs` is None and one training serves every cost distribution.
    uses_costs: ClassVar[bool] = False
    # The method cuts its scores at 1 - c, and thresholds are not refitted.
    fixed_thresholds: ClassVar[bool] = False
    # The kind of model that it always trains, whatever the options ask for.
    own_model: ClassVar[str | None] = None
    stackable: ClassVar[bool] = False
    # Settings that steer control flow, so the members of a stack must agree on them.
    shared_settings: ClassVar[tuple[str, ...]] = ()
    resumable: ClassVar[bool] = False
    trains_on_gpu: ClassVar[bool] = False
    # The style of features and the epochs that it always takes, whatever the options ask for.
    own_style: ClassVar[Style | None] = None
    own_epochs: ClassVar[int | None] = None
    # All its training is in the first epoch, so it must watch `deadline` itself, and set `hurried` if it stops early.
    trains_at_once: ClassVar[bool] = False
    # It is quicker on `task.threads`, with the same result.
    uses_threads: ClassVar[bool] = False
    # `rewound` gives any epoch's weights from the last one's.
    rewinds: ClassVar[bool] = False
    # How it learns more than two classes: `together`, or each `against-rest` on one network. None if it cannot.
    many_classes: ClassVar[str | None] = None
    # It obeys `task.directions`.
    keeps_monotone: ClassVar[bool] = False
    # As `revision`, for the trials alone that have both monotone columns and categories.
    monotone_revision: ClassVar[int] = 1
    # How `task.weights` count. It multiplies each row's `loss` by them, or `draws` rows by them. A method that does
    # neither never sees them: the trainer `repeats` its rows in proportion to their weights.
    weighs_rows_by: ClassVar[Literal["loss", "draws", "repeats"]] = "repeats"
    deadline: float = math.inf
    hurried: bool = False

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        self.task, self.members = task, list(settings)
        self.settings = self.members[0]

    @classmethod
    def way_with_classes(cls) -> str | None:
        return cls.many_classes

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        return cls.space

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        """Changes to the defaults that often do well. A search tries them before any random settings."""
        return ()

    @classmethod
    def encoding_style(cls, options: TrainOptions) -> Style:
        """How a table's typed columns become its features."""
        return cls.own_style or ("splines" if options.features == "typed" else "one-hot")

    @classmethod
    def derives(cls, settings: Settings, options: TrainOptions) -> bool:
        """Whether it also gets a table's derived columns."""
        return settings.get(DERIVED, cls.encoding_style(options) == "splines")

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        """Why these settings cannot be used together, if they cannot."""
        return None

    @classmethod
    def active(cls, settings: Settings) -> Settings:
        """The settings without those that others switch off."""
        return settings

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return 1 if cls.own_epochs else -(-rows // options.batch_size)

    @classmethod
    def rewound(cls, weights: dict[str, Tensor], epochs: int, options: TrainOptions) -> dict[str, Tensor]:
        return weights

    @abstractmethod
    def run_epoch(self, epoch: int) -> None: ...

    @abstractmethod
    def logits(self, rows: Rows) -> np.ndarray:
        """(members, rows), or with more than two classes (1, rows, classes).

        It is called within `for_evaluation`, as `weights` is.
        """

    @abstractmethod
    def weights(self, member: int) -> dict[str, Tensor]:
        """A copy that `restore_network` accepts."""

    def training_losses(self) -> np.ndarray | None:
        """Each member's mean loss over the last epoch, if the method has one."""
        return None

    def for_evaluation(self) -> AbstractContextManager[None]:
        return nullcontext()

    def state(self) -> list[Tensor]:
        """For a resumable method, every tensor that training changes. A checkpoint is copied into them."""
        return []
