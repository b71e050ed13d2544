"""The winner of a table, as a model."""

from dataclasses import replace

import numpy as np

from ..comparison.comparison import Comparison, Table
from ..comparison.ensemble import member_calibrations
from ..comparison.store import WEIGHTS
from ..data.dataset import SPLITS
from ..models.fitted import encoding_arrays
from ..models.frozen import FrozenBackbone
from ..models.spec import ModelSpec
from .drift import Profile
from .model import Member, Model, Promise


def model_as_tested(comparison: Comparison, table: Table, refitted: bool = False) -> Model | None:
    """As trained on the first seed, or then on all rows. None if no trial was good."""
    if (cell := next((cell for cell in table.cells if cell.winner), None)) is None:
        return None
    data, store, trials = table.data, comparison.store, cell.finals[0]
    calibrations = member_calibrations(
        data.array("val", "y"), [store.logits(trial)["val"] for trial in trials], data.weights("val")
    )
    records, refits = [comparison.records[trial] for trial in trials], comparison.refits(data, cell) if refitted else {}
    members = [
        Member(
            trial=record.id,
            method=record.method,
            settings=record.settings,
            model=ModelSpec.from_json(record.model),
            calibration=calibration,
            arrays=store.tensors(WEIGHTS, refits.get(record.id, record.id)) | encoding_arrays(data.encoding),
            weight=weight,
            refitted=record.id in refits,
        )
        for record, calibration, weight in zip(records, calibrations, cell.weights or [1.0] * len(trials), strict=True)
    ]
    backbone = FrozenBackbone.from_json(data.backbone, data.folder) if data.backbone else None
    return Model(
        backbone=backbone,
        dataset=cell.dataset,
        costs=cell.costs,
        method=cell.name,
        synthetic=data.synthetic,
        shape=list(backbone.spec.shape if backbone else data.shape),
        schema=data.schema,
        levels=data.levels,
        roles=data.roles,
        members=members,
        rule=comparison.rule(table, cell),
    )


def winning_model(comparison: Comparison, table: Table, promise: Promise | None) -> Model | None:
    """To deploy."""
    if (model := model_as_tested(comparison, table, refitted=True)) is None:
        return None
    data, model = table.data, replace(model, promise=promise, capacity=comparison.params.study.capacity)
    if not (data.schema and data.is_typed):
        return model
    # The schema knows the categories of the test rows too, so they belong to what counts as usual.
    parts = [data.array(split, "x") for split in SPLITS]
    weights = np.concatenate([data.array(it, "weights") for it in SPLITS]) if "weights" in data.arrays else None
    profile, given = Profile.fit(data.schema.columns, np.concatenate(parts), weights), np.concatenate(parts[:2])
    medians = {
        column.name: float(np.nanmedian(given[:, at]))
        for at, column in enumerate(data.schema.columns)
        if column.kind == "number"
    }
    return replace(model, profile=profile, medians=medians | {name: data.median(name) for name in data.amounts})
