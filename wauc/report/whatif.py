"""The comparison under other costs, from stored scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..comparison.comparison import Comparison, Table
from ..comparison.judge import Judge
from ..comparison.manifest import Cell
from ..data.costs import Costs, resolve_costs, with_capacity
from .results import ScoredTable
from .testing import tabulate


def what_if(comparison: Comparison, spec: str, path: Path, capacity: str | None) -> list[ScoredTable]:
    """The verdict is on the model and rule that `predict` would use for these costs. `path` is where `spec` points."""
    section, tables = comparison.params.study, []
    for first in comparison.under_first_costs():
        if own := next((it for it in comparison.tables if (it.dataset, it.costs.spec) == (first.dataset, spec)), None):
            tables.append(tabulate(comparison, replace(own, costs=with_capacity(own.costs, capacity, own.data))))
        else:
            costs = resolve_costs(spec, path, first.data, section.cost_set_size, section.cost_seed)
            tables.append(_under(comparison, first, with_capacity(costs, capacity, first.data)))
    return tables


def _under(comparison: Comparison, first: Table, costs: Costs) -> ScoredTable:
    """Of the models that another method won with under the study's costs, it brings the best on validation."""
    select_by = comparison.manifest.select_by

    def judged(cell: Cell) -> Cell:
        judge, seeds = Judge.of(first.data, costs, select_by, cell.thresholds == "fixed"), comparison.good_finals(cell)
        objectives = [judge(comparison.scores(first.data, cell, seed).validation)["objective"] for seed in seeds]
        return replace(cell, costs=costs.spec, winner=False, validation=float(np.mean(objectives)) if seeds else None)

    best: dict[str, Cell] = {}
    for cell in (judged(cell) for cell in comparison.manifest.cells if cell.dataset == first.dataset):
        best[cell.name] = min(best.get(cell.name, cell), cell, key=_validation)
    note = ""
    if deployed := next((cell for cell in first.cells if cell.winner), None):
        rival = min(best.values(), key=_validation)
        best[deployed.name] = replace(judged(deployed), winner=True, thresholds=comparison.rule(first, deployed).kind)
        if costs.per_row and not costs.per_row.known:
            note = "`predict` can decide under these costs once they are in study.costs."
        elif _validation(rival) < _validation(best[deployed.name]) - 1e-12:
            note = f"Under these costs {rival.name} does better on validation. To export it, add them to study.costs."
    return replace(tabulate(comparison, replace(first, costs=costs, cells=list(best.values()))), note=note)


def _validation(cell: Cell) -> float:
    return np.inf if cell.validation is None else cell.validation
