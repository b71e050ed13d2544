"""What is kept of one trial, under one cost distribution."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..space import Settings
from ..training.best_epoch import best_epoch, rank

FORMAT = 4
Status = Literal["running", "completed", "pruned", "diverged", "failed", "unfinished"]


@dataclass(frozen=True, kw_only=True)
class Record:
    """A trial's settings, status and validation metrics. Every table and MLflow run can be rebuilt from records."""

    id: str
    dataset: str
    costs: str
    method: str
    settings: Settings
    seed: int
    options: dict[str, Any]
    model: dict[str, Any]
    code_version: str
    steps_per_epoch: float
    status: Status = "running"
    # Per epoch: the validation objective, wauc, cost and auc, any train_loss, and the seconds of training so far.
    history: list[dict[str, float]] = field(default_factory=list)
    started: float = 0.0
    # This record's share of the time, where one stack served several.
    seconds: float = 0.0
    # The node, the device and the GPUs that it could see.
    place: dict[str, Any] = field(default_factory=dict)
    resumed_from: int = 0
    error: str = ""
    failed_sweeps: int = 0
    scores_size: int = 0
    # For a refit on all rows, which has weights but no scores or history: the epochs that validation chose.
    refit_epochs: int | None = None
    # For a heat of a race: how many of the first folds it trained. Its `val` scores are of those folds' rows alone.
    folds: int | None = None
    # For a large table: the rows of the sample that its folds trained within.
    sample: int | None = None
    # The time budget that stopped it early. With no epoch done, it is `unfinished`.
    cut_short_by: float | None = None
    # The scheduler that stopped it, if it is `pruned`. Earlier formats knew only one.
    pruned_by: str = "asha"

    @property
    def has_weights(self) -> bool:
        """Whether it stores its weights, as only a trial that might be exported does."""
        return self.seed == 0 and not self.folds

    @property
    def is_searched(self) -> bool:
        """Whether it is a trial of a search, and not a further seed, a refit or a heat."""
        return self.has_weights and not self.refit_epochs

    @property
    def best_epoch(self) -> int:
        """The epoch of least objective, counted from 1. AUC breaks ties."""
        return best_epoch(self.history)

    @property
    def best(self) -> dict[str, float]:
        """The validation metrics of the best epoch."""
        return self.history[self.best_epoch - 1]

    @property
    def whole_seconds(self) -> float:
        """Its time, with all of a training that it shared with trials under other costs. Methods are compared by it."""
        training_seconds = self.history[-1].get("seconds", 0.0) if self.history else 0.0
        return max(self.seconds, training_seconds)

    @cached_property
    def rank(self) -> tuple[float, float]:
        """A key that sorts the best trial first."""
        return rank(self.best)
