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


def what_if(comparisons: list[Comparison], spec: str, path: Path, capacity: str | None) -> Iterator[Comparison]:
    """For each dataset, the model and rule that `predict` would use for these costs. `path` is where `spec` points."""
    for first in under_first_costs(comparisons):
        same_data = [comparison for comparison in comparisons if comparison.dataset == first.dataset]
        chosen = next((comparison for comparison in same_data if same_costs(comparison.costs.spec, spec)), None)
        if chosen is None:
            costs = resolve_costs(spec, path, first.data, first.params.study)
            chosen = next((own for own in same_data if own.costs.spec == costs.spec), None) or _under(same_data, costs)
        yield measure(replace(chosen, costs=with_capacity(chosen.costs, capacity, first.data, first.params.study.live)))


def _under(comparisons: list[Comparison], costs: Costs) -> Comparison:
    """The first comparison under other costs. Each other candidate brings its best result of any, on validation."""
    first = comparisons[0]

    def judged(result: Result) -> Result:
        criterion = Criterion.of(first.data, costs, first.params.study.select_by, result.thresholds == "fixed")
        seeds = () if result.beaten else first.good_finals(result)
        objectives = [criterion(first.scores(result, seed)["val"])["objective"] for seed in seeds]
        validation = float(np.mean(objectives)) if objectives else None
        return replace(result, costs=costs.spec, winner=False, validation=validation)

    best: dict[str, Result] = {}
    for result in (judged(result) for comparison in comparisons for result in comparison.results):
        best[result.name] = min(best.get(result.name, result), result, key=_validation)
    deployed, rival, note = first.winner, min(best.values(), key=_validation), ""
    if deployed:
        best[deployed.name] = replace(judged(deployed), winner=True, thresholds=first.rule(deployed).kind)
        if costs.per_row and not costs.per_row.known:
            note = "`predict` can decide under these costs once they are in study.costs."
        elif _validation(rival) < _validation(best[deployed.name]) - 1e-12:
            note = f"Under these costs {rival.name} does better on validation. To export it, add them to study.costs."
    return replace(first, costs=costs, results=list(best.values()), note=note)


def _validation(result: Result) -> float:
    return np.inf if result.validation is None else result.validation
