"""The `train` settings. A loss may also search those of its optimiser and schedule."""

from dataclasses import dataclass
from typing import Literal, get_args

from .errors import InputError

OptimizerName = Literal["sgd", "adam", "adamw"]
ScheduleName = Literal["constant", "cosine", "one-cycle", "step"]
OPTIMIZERS: tuple[OptimizerName, ...] = get_args(OptimizerName)
SCHEDULES: tuple[ScheduleName, ...] = get_args(ScheduleName)
LARGEST_MOMENTUM = 0.9999


class OptionError(InputError):
    """A bad value of one training option. `name` is the option, and `problem` the rest of the message."""

    def __init__(self, name: str, problem: str) -> None:
        # Both go into `args`, so that the error can be pickled and sent back from a worker.
        super().__init__(name, problem)
        self.name = name
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.name} {self.problem}"


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """How networks are built and trained: the `train` section of params.yaml. docs/settings.md explains each field.

    The fields' names are stored in trial records, and hashed into trial ids.
    """

    model: str = "auto"
    hidden: tuple[int, ...] = (128, 64)
    features: Literal["auto", "one-hot", "typed"] = "auto"
    input_size: int | None = None
    epochs: int = 20
    batch_size: int = 256
    positive_share: float = 0.2
    augment: bool = True
    optimizer: OptimizerName = "adamw"
    momentum: float = 0.9
    nesterov: bool = True
    schedule: ScheduleName = "one-cycle"
    step_epochs: int | None = None
    step_factor: float = 0.1
    average_weights: bool = False
    early_stopping: bool = False
    compile: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.epochs <= 100_000:
            raise self._error("epochs", "at least 1 and at most 100,000")
        if not self.batch_size >= 2:
            raise self._error("batch_size", "at least 2, to hold both classes")
        if not 0 <= self.positive_share <= 0.5:
            raise self._error("positive_share", "between 0 (the natural ratio) and 0.5")
        if len(self.hidden) > 100 or not all(1 <= width <= 16_384 for width in self.hidden):
            raise self._error("hidden", "a list of up to 100 widths, each at least 1 and at most 16,384")
        if self.input_size is not None and not 8 <= self.input_size <= 4096:
            raise self._error("input_size", "at least 8 and at most 4,096")
        if self.features not in ("auto", "one-hot", "typed"):
            raise self._error("features", "auto, one-hot or typed")
        if self.optimizer not in OPTIMIZERS:
            raise self._error("optimizer", "sgd, adam or adamw")
        if not 0 <= self.momentum <= LARGEST_MOMENTUM:
            raise self._error("momentum", f"at least 0 and at most {LARGEST_MOMENTUM}")
        if self.schedule not in SCHEDULES:
            raise self._error("schedule", "constant, cosine, one-cycle or step")
        if self.step_epochs is not None and not self.step_epochs >= 1:
            raise self._error("step_epochs", "at least 1")
        if not 0 < self.step_factor <= 1:
            raise self._error("step_factor", "above 0 and at most 1")

    def _error(self, name: str, rule: str) -> OptionError:
        return OptionError(name, f"must be {rule}, got {getattr(self, name)!r}")
