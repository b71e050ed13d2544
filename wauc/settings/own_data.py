"""Turns the options of `wauc compare` and `wauc.compare` into changes to a preset."""

from collections.abc import Mapping
from typing import Any

from ..decisions.cost_table import ERRORS
from .compare_options import DATASET, compare_options

TABLE_PRESET = "own-data"
IMAGES_PRESET = "own-images"
# Under a time budget, `sweep.trials` is only a cap.
_MOST_TRIALS = 100


def own_data_changes(name: str, path: str, given: Mapping[str, Any], assigned: Mapping[str, Any]) -> dict[str, Any]:
    """The changes, by dotted key, that make a preset compare the dataset `name` at `path`.

    `given` has the options by name, and one that is None keeps the preset's value. `assigned` has the dotted keys of
    `--set`, which win over the options.
    """
    dataset: dict[str, Any] = {"path": path}
    changes: dict[str, Any] = {"study.name": name, "study.datasets": [name], "datasets": {name: dataset}}
    for option in compare_options().values():
        value = given.get(option.name)
        if value is None:
            continue
        if option.name in ("methods", "metrics") and isinstance(value, str):
            value = [item.strip() for item in value.split(",") if item.strip()]
        if option.section == DATASET:
            dataset[option.key] = value
        else:
            changes[f"{option.section}.{option.key}"] = value
    changes.update(assigned)
    if changes.get("sweep.time_budget"):
        changes.setdefault("sweep.trials", _MOST_TRIALS)
    return changes


def for_many_classes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes for a label of more than two classes. The presets' costs are for two, so the default is `errors`."""
    return {"study.costs": [ERRORS]} | dict(changes)
