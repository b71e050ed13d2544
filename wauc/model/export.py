"""The winner of a table, as a model."""

from ..comparison.comparison import Comparison, Table
from ..comparison.ensemble import member_calibrations
from ..comparison.store import WEIGHTS
from ..models.fitted import encoding_arrays
from ..models.frozen import FrozenBackbone
from ..models.spec import ModelSpec
from .model import Member, Model


def winning_model(comparison: Comparison, table: Table) -> Model | None:
    """As trained on the first seed. None if no trial was good."""
    if (cell := next((cell for cell in table.cells if cell.winner), None)) is None:
        return None
    data, store, trials = table.data, comparison.store, cell.finals[0]
    calibrations = member_calibrations(data.array("val", "y"), [store.logits(trial)["val"] for trial in trials])
    records, refits = [comparison.records[trial] for trial in trials], comparison.refits(data, cell)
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
        members=members,
        rule=comparison.rule(table, cell),
    )
