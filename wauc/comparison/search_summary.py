"""How a result's search went, as columns and flags of results.csv."""

import json
import math
from typing import Any

from .comparison import Comparison
from .diagnostics import edge_flags
from .result import ENSEMBLE, Result

# The statuses of trials that gave no model. Each has a column with its count.
SETBACKS = ("pruned", "diverged", "failed")


def search_columns(comparison: Comparison, result: Result) -> dict[str, Any]:
    """What validation chose for a result, and from how many trials. The result must have its `by_seed`."""
    records = comparison.records
    columns: dict[str, Any] = {
        "winner": result.winner,
        "val_objective": math.nan if result.validation is None else result.validation,
        "trials": sum(records[trial].status != "unfinished" for trial in result.searched),
    }
    has_raced = any(record.folds for record in records.values())
    if has_raced:
        columns["heats"] = len(comparison.stopped_heats(result))
    for status in SETBACKS:
        columns[status] = sum(records[trial].status == status for trial in result.trials)

    settings = _chosen_settings(comparison, result)
    columns["model"] = result.model
    columns["form"] = _form(result, settings)
    columns["pretrained"] = result.pretrained
    columns["synthetic"] = comparison.data.synthetic
    if comparison.partial:
        columns["partial"] = True
    columns["settings"] = json.dumps(settings)
    return columns


def search_flags(comparison: Comparison, result: Result) -> list[str]:
    """What went wrong in a result's search, or fell short. The result must have its `by_seed`."""
    records = comparison.records
    flags = []
    if not result.by_seed:
        flags.append(result.why_unmeasured)
    elif result.finals:
        flags += edge_flags(result, _chosen_settings(comparison, result))
        if len(result.by_seed) < len(result.finals):
            flags.append("not every seed finished")
        if any(records[trial].cut_short_by for trial in result.finals[0]):
            flags.append("cut short by the time budget")
    if result.beaten:
        heat = records[result.heats[0]]
        flags.append(f"beaten on {heat.folds} of {comparison.data.folds} folds")
    return flags


def _chosen_settings(comparison: Comparison, result: Result) -> dict[str, Any]:
    """The best trial's settings, or an ensemble's members. Empty for a baseline, and with no good trial."""
    if not result.by_seed or not result.finals:
        return {}
    if result.method == ENSEMBLE:
        return _members(comparison, result)
    return comparison.records[result.best_trial].settings


def _members(comparison: Comparison, ensemble: Result) -> dict[str, Any]:
    """An ensemble's members by their candidates' names, with their weights where the weights say anything."""
    members: dict[str, Any] = {"members": [comparison.searched_by[trial] for trial in ensemble.finals[0]]}
    weights = [round(weight, 3) for weight in ensemble.weights]
    if comparison.data.folds > 1 or len(set(weights)) > 1:
        members["weights"] = weights
    return members


def _form(result: Result, settings: dict[str, Any]) -> str:
    """`anchored` or `literal` for a WAUC method. Trials from before there was an anchor are of the literal method."""
    if result.method not in ("wauc-gau", "wauc-log") or not settings:
        return ""
    return "anchored" if settings.get("anchor") else "literal"
