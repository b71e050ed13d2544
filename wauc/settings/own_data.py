"""The options of `wauc compare` and `wauc.compare`, as changes to a preset."""

from collections.abc import Mapping
from typing import Any

_KEYS = {
    "costs": "study.costs",
    "capacity": "study.capacity",
    "ensemble_size": "study.ensemble_size",
    "methods": "study.methods",
    "trials": "sweep.trials",
    "seeds": "study.seeds",
    "epochs": "train.epochs",
    "folds": "study.folds",
    "refit": "study.refit",
    "time_budget": "sweep.time_budget",
}
# Under a time budget, `sweep.trials` is only a cap.
_MOST_TRIALS = 100


def own_data_changes(
    name: str, dataset: Mapping[str, Any], options: Mapping[str, Any], assigned: Mapping[str, Any]
) -> dict[str, Any]:
    """By dotted key. An option that is None keeps the preset's value, and `assigned` has the last word."""
    given = {key: value for key, value in dataset.items() if value is not None}
    changes: dict[str, Any] = {"study.name": name, "study.datasets": [name], "datasets": {name: given}}
    for option, value in options.items():
        if option == "methods" and isinstance(value, str):
            value = [method.strip() for method in value.split(",") if method.strip()]
        if value is not None:
            changes[_KEYS[option]] = value
    changes |= assigned
    if changes.get("sweep.time_budget"):
        changes.setdefault("sweep.trials", _MOST_TRIALS)
    return changes
