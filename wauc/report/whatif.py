"""The comparison under other costs, from stored scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..comparison.comparison import Comparison, Table
from ..comparison.judge import Judge
from ..comparison.manifest import Cell
from ..data.costs import resolve_costs
from ..decisions.priced import Priced
from .results import ScoredTable, tabulate


def what_if(comparison: Comparison, spec: str, path: Path) -> list[ScoredTable]:
    """Of the models that a method won with under the study's costs, it brings the best on validation."""
    section, tables = comparison.params.study, []
    for dataset, data in {it.dataset: it.data for it in comparison.tables}.items():
        costs = resolve_costs(spec, path, data, section.cost_set_size, section.cost_seed)
        validation = Priced.of(data, "val", costs)
        best: dict[str, Cell] = {}
        for cell in (cell for cell in comparison.manifest.cells if cell.dataset == dataset):
            judge = Judge(validation, "cost", cell.thresholds == "fixed")
            finals = comparison.good_finals(cell).values()
            objectives = [judge(comparison.scores(data, members).validation)["objective"] for members in finals]
            cell = replace(cell, costs=spec, winner=False, validation=float(np.mean(objectives)) if finals else None)
            best[cell.name] = min(best.get(cell.name, cell), cell, key=_validation)
        if (winner := min(best.values(), key=_validation)).validation is not None:
            winner.winner = True
        tables.append(tabulate(comparison, Table(dataset, data, costs, list(best.values()))))
    return tables


def _validation(cell: Cell) -> float:
    return np.inf if cell.validation is None else cell.validation
