"""The options of `wauc compare` and `wauc.compare`, as changes to a preset."""

from collections.abc import Mapping
from typing import Any

from ..decisions.cost_table import ERRORS

# Each option, with the section of params.yaml that has a key of its name. `dataset` is the user's own dataset.
# A test holds the command and the function to this table.
OPTIONS = {
    **dict.fromkeys(["label", "positive", "drop", "group", "time", "backbone", "category", "missing"], "dataset"),
    **dict.fromkeys(["encoding", "decimal", "day_first", "sheet", "image"], "dataset"),
    **dict.fromkeys(["baseline", "weight", "true_share", "test", "cut"], "dataset"),
    **dict.fromkeys(["text", "entity", "label_delay", "window", "amount", "rows_are"], "dataset"),
    **dict.fromkeys(["monotone", "segment", "protect", "reason", "champion"], "dataset"),
    **dict.fromkeys(["keep", "as_of", "id"], "dataset"),
    "live": "study",
    **dict.fromkeys(["costs", "methods", "seeds", "folds", "refit", "sample", "capacity", "ensemble_size"], "study"),
    **dict.fromkeys(["trials", "race", "time_budget"], "sweep"),
    "epochs": "train",
}
# An option that is given once for each item has a key in the plural.
PLURALS = {"category": "categories", "baseline": "baselines", "cut": "cuts", "window": "windows", "amount": "amounts"}
PLURALS |= {"segment": "segments", "protect": "protected", "reason": "reasons"}
# Under a time budget, `sweep.trials` is only a cap.
_MOST_TRIALS = 100


def own_data_changes(name: str, path: str, given: Mapping[str, Any], assigned: Mapping[str, Any]) -> dict[str, Any]:
    """The changes by dotted key. An option that is None keeps the preset's value, and `assigned` has the last word."""
    dataset = {"path": path}
    changes: dict[str, Any] = {"study.name": name, "study.datasets": [name], "datasets": {name: dataset}}
    for option, section in OPTIONS.items():
        key, value = PLURALS.get(option, option), given.get(option)
        if option == "methods" and isinstance(value, str):
            value = [method.strip() for method in value.split(",") if method.strip()]
        if value is not None and section == "dataset":
            dataset[key] = value
        elif value is not None:
            changes[f"{section}.{key}"] = value
    changes |= assigned
    if changes.get("sweep.time_budget"):
        changes.setdefault("sweep.trials", _MOST_TRIALS)
    return changes


def for_many_classes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes for a label of more than two classes. The presets' costs are for two, so the default is `errors`."""
    return {"study.costs": [ERRORS]} | dict(changes)
