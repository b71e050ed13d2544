"""The training options that a loss may also search: its optimiser and its schedule.

One of these is among a trial's settings only if the user has named it under `space`. It then takes the option's place.
"""

import math
from collections.abc import Mapping
from typing import Any

from ..options import LARGEST_MOMENTUM, OPTIMIZERS, SCHEDULES, TrainOptions
from ..space import FROM_ONE, Choice, Range, Space

SEARCHABLE = ("optimizer", "momentum", "nesterov", "schedule", "step_epochs", "step_factor")
# For each option that only one optimiser or schedule reads: that other option, and its value.
REQUIREMENTS = {
    "momentum": ("optimizer", "sgd"),
    "nesterov": ("optimizer", "sgd"),
    "step_epochs": ("schedule", "step"),
    "step_factor": ("schedule", "step"),
}


def option_space(options: TrainOptions) -> Space:
    """Each searchable option as a hyperparameter, whose default is its value in `options`."""
    step_epochs = options.step_epochs or math.ceil(options.epochs / 3)
    return {
        "optimizer": Choice(options.optimizer, OPTIMIZERS),
        "momentum": Range(float(options.momentum), 0.0, 0.99, legal=(0, LARGEST_MOMENTUM)),
        "nesterov": Choice(options.nesterov, (True, False)),
        "schedule": Choice(options.schedule, SCHEDULES),
        "step_epochs": Range(step_epochs, 1, options.epochs, integer=True, legal=FROM_ONE),
        "step_factor": Range(float(options.step_factor), 0.1, 0.5, log=True, legal=(math.ulp(0), 1)),
    }


def switched_off(values: Mapping[str, Any]) -> set[str]:
    """The options that have no effect beside these values. An option that is not among them switches nothing off."""
    return {name for name, (other, value) in REQUIREMENTS.items() if values.get(other, value) != value}


def requirement_text(name: str) -> str:
    """Says what an option needs in order to have an effect."""
    other, value = REQUIREMENTS[name]
    return f"{name} has an effect only with `{other}: {value}`"


def not_a_loss_text(method: str, name: str) -> str:
    """Says why a method that is no loss cannot be given this option."""
    return f"{method} has an optimiser of its own, and takes no {name}. Only losses such as ce and wauc-gau do"
