"""The training settings that are chosen, not searched."""

from dataclasses import dataclass
from typing import Literal

from .errors import InputError


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The `train` section of params.yaml. docs/settings.md explains each field."""

    model: str = "auto"
    hidden: tuple[int, ...] = (128, 64)
    features: Literal["auto", "one-hot", "typed"] = "auto"
    input_size: int | None = None
    epochs: int = 20
    batch_size: int = 256
    positive_share: float = 0.2
    augment: bool = True
    optimizer: Literal["sgd", "adamw"] = "adamw"
    schedule: Literal["constant", "cosine", "one-cycle"] = "one-cycle"
    average_weights: bool = False
    early_stopping: bool = False
    compile: bool = False

    def __post_init__(self) -> None:
        usable_widths = len(self.hidden) <= 100 and all(1 <= width <= 16_384 for width in self.hidden)
        rules = {
            "epochs": (1 <= self.epochs <= 100_000, "at least 1 and at most 100,000"),
            "batch_size": (self.batch_size >= 2, "at least 2, to hold both classes"),
            "positive_share": (0 <= self.positive_share <= 0.5, "between 0 (the natural ratio) and 0.5"),
            "hidden": (usable_widths, "a list of up to 100 widths, each at least 1 and at most 16,384"),
            "input_size": (self.input_size is None or 8 <= self.input_size <= 4096, "at least 8 and at most 4,096"),
            "features": (self.features in ("auto", "one-hot", "typed"), "auto, one-hot or typed"),
            "optimizer": (self.optimizer in ("sgd", "adamw"), "sgd or adamw"),
            "schedule": (self.schedule in ("constant", "cosine", "one-cycle"), "constant, cosine or one-cycle"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {rule}, got {getattr(self, name)!r}")
