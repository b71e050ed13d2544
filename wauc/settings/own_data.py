"""The options of `wauc compare` and `wauc.compare`, as changes to a preset."""

from collections.abc import Mapping
from typing import Any

_KEYS = {
    "costs": "study.costs",
    "methods": "study.methods",
    "trials": "sweep.trials",
    "seeds": "study.seeds",
    "epochs": "train.epochs",
}


def own_data_changes(name: str, dataset: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted key. An option that is None keeps the preset's value."""
    given = {key: value for key, value in dataset.items() if value is not None}
    changes = {"study.name": name, "study.datasets": [name], "datasets": {name: given}}
    for option, value in options.items():
        if option == "methods" and isinstance(value, str):
            value = [method.strip() for method in value.split(",") if method.strip()]
        if value is not None:
            changes[_KEYS[option]] = value
    return changes
