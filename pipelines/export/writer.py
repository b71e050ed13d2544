"""Exports the winner of each table, as trained on seed 0."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from wauc.costs import CostSet
from wauc.metrics import Ranking

from ..common.escaping import slug
from ..common.files import replacing_folder, to_json
from ..data.costing import FROM_DATA
from ..data.jane_street import RETURN
from ..records.decisions import Policy, Priced, most_gainful_cut
from ..records.ensemble import member_calibrations
from ..records.finished import Comparison, Finished
from ..records.manifest import Cell
from ..records.store import WEIGHTS
from .model import FORMAT, INDEX, ExportedModel, weights_file

_HULL_COSTS = np.unique(np.concatenate([np.linspace(0, 1, 2001), 1 / (1 + np.exp(np.linspace(-14, 14, 2001)))]))


def expected_cost(costs: CostSet) -> float:
    """Losses are linear in c, so one who does not yet know the cost does best to decide at its mean."""
    return float(np.average(costs.values, weights=costs.stakes))


def export_winners(finished: Finished) -> None:
    with replacing_folder(finished.study.models) as models:
        names = []
        for comparison in finished.comparisons:
            for cell in comparison.cells:
                if cell.winner:
                    names.append(f"{cell.dataset}/{slug(cell.costs)}")
                    _export(finished, comparison, cell, models / names[-1])
        (models / INDEX).write_text(to_json(FORMAT, {"models": names}))


def _export(finished: Finished, comparison: Comparison, cell: Cell, folder: Path) -> None:
    data, costing, trials = comparison.data, comparison.costing, cell.finals[0]
    validation, scores = Priced.of(data, "val", costing), finished.scores(data, trials).validation
    policy = Policy.fit(validation, scores, cell.thresholds)
    calibrations = member_calibrations(validation.labels, [finished.store.logits(trial)["val"] for trial in trials])
    folder.mkdir(parents=True)
    members = []
    for index, (trial, calibration) in enumerate(zip(trials, calibrations, strict=True)):
        save_file(finished.store.tensors(WEIGHTS, trial), weights_file(folder, index))
        record = finished.records[trial]
        origin = {"trial": trial, "method": record.method, "settings": record.settings}
        members.append(origin | {"model": record.model, "calibration": asdict(calibration)})

    ranking = Ranking(validation.labels, scores)
    corners = np.unique(ranking.optimal_thresholds(np.union1d(_HULL_COSTS, costing.costs.values)))[::-1]
    tpr, fpr = ranking.rates(corners)
    errors = np.round((1 - tpr) * len(ranking.positives)).tolist(), np.round(fpr * len(ranking.negatives)).tolist()
    model = ExportedModel(
        folder=folder,
        dataset=cell.dataset,
        costs=cell.costs,
        method=cell.name,
        synthetic=data.synthetic,
        shape=list(data.shape),
        encoder=data.encoder,
        members=members,
        rule=policy.rule,
        calibration=asdict(policy.calibration),
        hull=list(zip(map(repr, corners.tolist()), *errors, strict=True)),
        thresholds_by_cost=list(zip(costing.costs.values.tolist(), map(repr, policy.thresholds.tolist()), strict=True)),
        threshold=None,
    )
    threshold = policy.cut
    if costing.spec == FROM_DATA:
        threshold = most_gainful_cut(scores, data.amount("val", RETURN))
    elif costing.per_row is None:
        threshold = model.threshold_at(expected_cost(costing.costs))
    replace(model, threshold=None if threshold is None else repr(threshold)).save()
