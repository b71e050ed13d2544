"""The winner of a comparison, as a model."""

from dataclasses import replace

import numpy as np

from ..comparison.comparison import Comparison
from ..comparison.result import Result
from ..comparison.store import WEIGHTS
from ..data.columns import Number
from ..data.costs import class_shares
from ..data.dataset import SPLITS
from ..data.learnt import LearntRows
from ..data.typed import split_columns
from ..models.fitted import encoding_arrays
from ..models.frozen import FrozenBackbone
from ..models.spec import ModelSpec
from .drift import Profile
from .model import Model
from .parts import Member
from .promise import Promise
from .score_drift import UsualScores, by_weekday_and_hour
from .scoring.small_calls import holds_days

_SCORED_AGAIN = 3000


def model_as_tested(comparison: Comparison, winner: Result, refits: dict[str, str] | None = None) -> Model:
    """The winner as trained on the first seed. `refits` names the members' trials that take their place."""
    data, trials, refits = comparison.data, winner.finals[0], refits or {}
    weights = winner.weights or [1.0] * len(trials)
    members = []
    for trial, calibration, weight in zip(trials, comparison.calibrations(trials), weights, strict=True):
        record, spec = comparison.records[trial], ModelSpec.from_json(comparison.records[trial].model)
        arrays = comparison.store.tensors(WEIGHTS, refits.get(trial, trial)) | encoding_arrays(data.encoding)
        members.append(
            Member(trial, record.method, record.settings, spec, calibration, arrays, weight, trial in refits)
        )
    backbone = FrozenBackbone.from_json(data.backbone, data.folder).in_memory() if data.backbone else None
    return Model(
        backbone=backbone,
        dataset=winner.dataset,
        costs=winner.costs,
        method=winner.name,
        synthetic=data.synthetic,
        partial=bool(comparison.partial),
        shape=list(backbone.spec.shape if backbone and not data.schema else data.shape),
        schema=data.schema,
        levels=data.levels,
        roles=data.roles,
        table=comparison.costs.table,
        class_shares=class_shares(data).tolist(),
        members=members,
        rule=comparison.rule(winner),
    )


def winning_model(comparison: Comparison) -> Model | None:
    """The refitted winner of a measured comparison, with its promise and drift profile. None if no trial was good."""
    data, winner = comparison.data, comparison.winner
    if winner is None:
        return None
    model = model_as_tested(comparison, winner, comparison.refits(winner))
    model = replace(model, promise=Promise.of(comparison, winner), capacity=comparison.params.study.capacity)
    model = replace(model, live=comparison.costs.live)
    if not (data.schema and data.is_typed):
        return model
    # The schema knows the categories of the test rows too, so they belong to what counts as usual.
    rows = np.concatenate([data.array(split, "x") for split in SPLITS])
    weights = data.all_sizes()
    before_test = zip(data.schema.columns, split_columns(rows[: -len(comparison.test)]), strict=True)
    medians = {column.name: column.typical(values) for column, values in before_test if isinstance(column, Number)}
    medians |= {name: data.median(name) for name in data.amounts}
    model = replace(model, profile=Profile.fit(data.schema, rows, weights), medians=medians)
    model = replace(model, usual_day=_usual_day(comparison, weights))
    learnt = LearntRows.of(data, any(member.refitted for member in model.members))
    return replace(model, learnt=learnt, usual_scores=_usual_scores(comparison, winner, model))


def _usual_day(comparison: Comparison, weights: np.ndarray | None) -> float | None:
    """How many real rows the median day has: of the capacity's own column of days, if it has one."""
    data = comparison.data
    assert data.schema is not None
    queues = [data.roles.queue_column(limit.per, data.headers) for limit in comparison.costs.limits if limit.per]
    day = next((name for name in queues if holds_days(name, data.roles, data.schema)), data.roles.day)
    if not day:
        return None
    days = np.floor(np.concatenate([data.column(split, day) for split in SPLITS]))
    known = ~np.isnan(days)
    sizes = np.bincount(np.unique(days[known], return_inverse=True)[1], None if weights is None else weights[known])
    return float(np.median(sizes)) if len(sizes) else None


def _usual_scores(comparison: Comparison, winner: Result, model: Model) -> UsualScores:
    """From the validation and test scores, and from the deployed model's own on some test rows."""
    test, constant = comparison.test, comparison.test.best_constant()
    some = np.arange(0, len(test), len(test) // _SCORED_AGAIN + 1)
    scored = [(comparison.validation, winner.scores["val"]), (test, winner.scores["test"])]
    scored.append((test.among(some), model.scores(comparison.data.array("test", "x", some))))
    samples = [(own, model.rule.worth_acting(rows, own, constant), rows.places) for rows, own in scored]
    if day := comparison.data.roles.day:
        days = comparison.data.column("val", day), comparison.data.column("test", day)
        for sample, own in zip(samples[:], (*days, days[1][some]), strict=True):
            samples += by_weekday_and_hour(sample, own)
    return UsualScores.fit(samples)
