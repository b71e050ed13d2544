"""The comparison under other costs, from stored scores."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.costs import resolve_costs, with_capacity
from ..decisions.costs import Costs, same_costs
from .comparison import Comparison, under_first_costs
from .criterion import Criterion
from .measuring import measure
from .result import Result

# Objectives that are closer than this differ only by rounding.
_TIE = 1e-12


def what_if(comparisons: list[Comparison], spec: str, path: Path, capacity: str | None) -> Iterator[Comparison]:
    """For each dataset, the measured comparison with the model and rule that `predict` would use for these costs.

    Args:
        comparisons: All of a study's comparisons, not yet measured.
        spec: The specification of the costs.
        path: The file that `spec` names, if it names one.
        capacity: The capacity to decide under, or None for no limit.
    """
    for first in under_first_costs(comparisons):
        same_data = [comparison for comparison in comparisons if comparison.dataset == first.dataset]
        chosen = _comparison_for(same_data, spec, path)
        costs = with_capacity(chosen.costs, capacity, first.data, first.params.study.live)
        yield measure(replace(chosen, costs=costs))


def _comparison_for(same_data: list[Comparison], spec: str, path: Path) -> Comparison:
    """One dataset's comparison under these costs: the study's if it has one, and else a new one."""
    for comparison in same_data:
        if same_costs(comparison.costs.spec, spec):
            return comparison
    first = same_data[0]
    costs = resolve_costs(spec, path, first.data, first.params.study)
    for comparison in same_data:
        if comparison.costs.spec == costs.spec:
            return comparison
    return _under_new_costs(same_data, costs)


def _under_new_costs(same_data: list[Comparison], costs: Costs) -> Comparison:
    """The first comparison under other costs. Its winner stays, as that is the model that was exported.

    Each other candidate brings whichever of its results, from any of the study's costs, does best on validation.
    """
    first = same_data[0]
    best: dict[str, Result] = {}
    for comparison in same_data:
        for result in comparison.results:
            revalidated = _revalidated(first, result, costs)
            if result.name not in best or _objective(revalidated) < _objective(best[result.name]):
                best[result.name] = revalidated
    best_of_all = min(best.values(), key=_objective)

    note = ""
    if first.winner:
        thresholds = first.rule(first.winner).kind
        deployed = replace(_revalidated(first, first.winner, costs), winner=True, thresholds=thresholds)
        best[deployed.name] = deployed
        note = _note(costs, deployed, best_of_all)
    return replace(first, costs=costs, results=list(best.values()), note=note)


def _revalidated(comparison: Comparison, result: Result, costs: Costs) -> Result:
    """A copy of the result with its validation objective under other costs. One that lost the race has none."""
    fixed_thresholds = result.thresholds == "fixed"
    criterion = Criterion.of(comparison.data, costs, comparison.select_by, fixed_thresholds)
    seeds = [] if result.beaten else list(comparison.good_finals(result))
    objectives = [criterion(comparison.scores(result, seed)["val"])["objective"] for seed in seeds]
    validation = float(np.mean(objectives)) if objectives else None
    return replace(result, costs=costs.spec, winner=False, validation=validation)


def _note(costs: Costs, deployed: Result, best: Result) -> str:
    """A sentence on what adding these costs to the study would bring, if anything."""
    if costs.per_row and not costs.per_row.known:
        return "`predict` can decide under these costs once they are in study.costs."
    if _objective(best) < _objective(deployed) - _TIE:
        return f"Under these costs {best.name} does better on validation. To export it, add them to study.costs."
    return ""


def _objective(result: Result) -> float:
    return np.inf if result.validation is None else result.validation
