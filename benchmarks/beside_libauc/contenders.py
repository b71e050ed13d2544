"""The rows of the table: who trains, for which metric, and the settings among which validation chooses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import ours, theirs
from .protocol import Run, Splits, Trained
from .stopwatch import Stopwatch

# By criterion, the share of positives in a batch. These are the shares of LibAUC's recipes for CIFAR-10.
POSITIVE_SHARES = {"auc": 0.2, "pauc": 0.5}


@dataclass(frozen=True)
class Contender:
    """One way to train."""

    name: str
    criterion: str
    train: Callable[[Run, Splits, Stopwatch], Trained]
    # The first is its library's own choice.
    settings: list[dict[str, Any]]


CONTENDERS = [
    Contender(
        "libauc-aucm",
        "auc",
        partial(theirs.train, theirs.AUCMargin),
        # Its recipe has the loss's first version. Its docstring recommends the second, whose gradient is larger.
        [{"lr": 0.1, "version": "v1"}, {"lr": 0.1, "version": "v2"}],
    ),
    Contender("aucm", "auc", partial(ours.train, "aucm"), [{"lr": 0.1}, {"lr": 0.3}]),
    Contender(
        "libauc-pauc", "pauc", partial(theirs.train, theirs.PartialAUC), [{"lr": 1e-3}, {"lr": 3e-3}, {"lr": 3e-4}]
    ),
    Contender("pauci", "pauc", partial(ours.train, "pauci"), [{"nu": 0.03}, {"nu": 0.1}, {"nu": 0.01}]),
    # The rest are not tuned.
    Contender("pauci-loss", "pauc", partial(ours.train, "pauci-loss"), [{"lr": 2e-3}]),
    Contender("pauc-exp", "pauc", partial(ours.train, "pauc-exp"), [{"lr": 2e-3, "sides": 1}]),
    # LibAUC's loss in our loop, with the settings that validation chose for its own loop.
    Contender(
        "wrapped",
        "pauc",
        partial(ours.train, f"{__package__}.wrapped:RobustPartialAUC", optimizer="adam", schedule="step"),
        [{"lr": 1e-3, "weight_decay": 2e-4}],
    ),
]
