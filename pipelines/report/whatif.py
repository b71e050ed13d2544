"""The comparison under other costs, from stored scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.costing import resolve_costing
from ..records.decisions import Judge, Priced
from ..records.finished import Comparison, Finished
from ..records.manifest import Cell
from .results import Table, tabulate


def what_if(finished: Finished, spec: str) -> list[Table]:
    """Of the models that a method won with under the study's costs, it brings the best on validation."""
    section, tables = finished.study.params.study, []
    for dataset, data in {it.dataset: it.data for it in finished.comparisons}.items():
        path = Path(spec) if Path(spec[:200]).exists() else finished.study.locate(spec)
        costing = resolve_costing(spec, path, data, section.cost_set_size, section.cost_seed)
        validation = Priced.of(data, "val", costing)
        best: dict[str, Cell] = {}
        for cell in (cell for cell in finished.manifest.cells if cell.dataset == dataset):
            judge = Judge(validation, "cost", cell.thresholds == "fixed")
            finals = finished.good_finals(cell).values()
            objectives = [judge(finished.scores(data, members).validation)["objective"] for members in finals]
            cell = replace(cell, costs=spec, winner=False, validation=float(np.mean(objectives)) if finals else None)
            best[cell.name] = min(best.get(cell.name, cell), cell, key=_validation)
        if (winner := min(best.values(), key=_validation)).validation is not None:
            winner.winner = True
        tables.append(tabulate(finished, Comparison(dataset, data, costing, list(best.values()))))
    return tables


def _validation(cell: Cell) -> float:
    return np.inf if cell.validation is None else cell.validation
