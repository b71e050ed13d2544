"""Makes a model of the winner of a comparison."""

from dataclasses import replace

import numpy as np

from ..comparison.comparison import Comparison
from ..comparison.result import Result
from ..comparison.store import WEIGHTS
from ..data.columns import Number
from ..data.costs import class_shares
from ..data.dataset import SPLITS, Dataset
from ..data.learnt import LearntRows
from ..data.schema import Schema
from ..data.typed import split_columns
from ..decisions.pricing import PricedRows
from ..models.fitted import encoding_arrays
from ..models.frozen import FrozenBackbone
from ..models.spec import ModelSpec
from .drift import Profile
from .model import Model
from .parts import Member
from .promise import Promise
from .score_drift import Sample, UsualScores, by_weekday_and_hour
from .scoring.small_calls import holds_days

# At most so many test rows are scored again by the deployed model, to see how a refit's scores differ.
_SCORED_AGAIN = 3000


def model_as_tested(comparison: Comparison, winner: Result, refits: dict[str, str] | None = None) -> Model:
    """The winner as trained on the first seed. `refits` maps members' trials to the trials that take their place."""
    data = comparison.data
    backbone = FrozenBackbone.from_json(data.backbone, data.folder).in_memory() if data.backbone else None
    shape = backbone.spec.shape if backbone and not data.schema else data.shape
    return Model(
        dataset=winner.dataset,
        costs=winner.costs,
        method=winner.name,
        synthetic=data.synthetic,
        shape=list(shape),
        schema=data.schema,
        members=_members(comparison, winner, refits or {}),
        rule=comparison.rule(winner),
        levels=data.levels,
        backbone=backbone,
        roles=data.roles,
        table=comparison.costs.table,
        class_shares=class_shares(data).tolist(),
        partial=bool(comparison.partial),
    )


def winning_model(comparison: Comparison) -> Model | None:
    """The refitted winner of a measured comparison, with its promise and drift profile. None if no trial was good."""
    data = comparison.data
    winner = comparison.winner
    if winner is None:
        return None
    model = replace(
        model_as_tested(comparison, winner, comparison.refits(winner)),
        promise=Promise.of(comparison, winner),
        capacity=comparison.params.study.capacity,
        live=comparison.costs.live,
    )
    if not (data.schema and data.is_typed):
        return model
    # The schema knows the categories of the test rows too, so those rows belong to what counts as usual.
    all_rows = np.concatenate([data.array(split, "x") for split in SPLITS])
    rows_before_test = all_rows[: -len(comparison.test)]
    weights = data.all_sizes()
    is_refitted = any(member.refitted for member in model.members)
    return replace(
        model,
        medians=_medians(data, data.schema, rows_before_test),
        profile=Profile.fit(data.schema, all_rows, weights),
        usual_day=_usual_day(comparison, data.schema, weights),
        learnt=LearntRows.of(data, is_refitted),
        usual_scores=_usual_scores(comparison, winner, model),
    )


def _members(comparison: Comparison, winner: Result, refits: dict[str, str]) -> list[Member]:
    """A member for each of the winner's trials of the first seed."""
    trials = winner.finals[0]
    weights = winner.weights or [1.0] * len(trials)
    members = []
    for trial, calibration, weight in zip(trials, comparison.calibrations(trials), weights, strict=True):
        record = comparison.records[trial]
        arrays = comparison.store.tensors(WEIGHTS, refits.get(trial, trial))
        member = Member(
            trial=trial,
            method=record.method,
            settings=record.settings,
            model=ModelSpec.from_json(record.model),
            calibration=calibration,
            arrays=arrays | encoding_arrays(comparison.data.encoding),
            weight=weight,
            refitted=trial in refits,
        )
        members.append(member)
    return members


def _medians(data: Dataset, schema: Schema, rows: np.ndarray) -> dict[str, float]:
    """The median of each feature of numbers in these rows, and of each amount that the costs may name."""
    medians = {}
    for column, values in zip(schema.columns, split_columns(rows), strict=True):
        if isinstance(column, Number):
            medians[column.name] = column.typical(values)
    for name in data.amounts:
        medians[name] = data.median(name)
    return medians


def _usual_day(comparison: Comparison, schema: Schema, weights: np.ndarray | None) -> float | None:
    """How many real rows the median day has, or None if the rows have no dates."""
    column = _column_of_days(comparison, schema)
    if not column:
        return None
    days = np.floor(np.concatenate([comparison.data.column(split, column) for split in SPLITS]))
    is_known = ~np.isnan(days)
    _, day_of_row = np.unique(days[is_known], return_inverse=True)
    day_sizes = np.bincount(day_of_row, None if weights is None else weights[is_known])
    return float(np.median(day_sizes)) if len(day_sizes) else None


def _column_of_days(comparison: Comparison, schema: Schema) -> str:
    """The capacity's own column of days if it has one, or else the data's. Empty if there is neither."""
    data = comparison.data
    queue_columns = [data.roles.queue_column(limit.per, data.headers) for limit in comparison.costs.limits if limit.per]
    for column in queue_columns:
        if holds_days(column, data.roles, schema):
            return column
    return data.roles.day


def _usual_scores(comparison: Comparison, winner: Result, model: Model) -> UsualScores:
    """What is usual, going by the validation and test scores, and by the deployed model's scores of some test rows."""
    data = comparison.data
    test = comparison.test
    constant = test.best_constant()

    def sample_of(rows: PricedRows, scores: np.ndarray) -> Sample:
        return Sample(scores, model.rule.worth_acting(rows, scores, constant), rows.places)

    scored_again = np.arange(0, len(test), len(test) // _SCORED_AGAIN + 1)
    validated = sample_of(comparison.validation, winner.scores["val"])
    tested = sample_of(test, winner.scores["test"])
    deployed = sample_of(test.among(scored_again), model.scores(data.array("test", "x", scored_again)))
    samples = [validated, tested, deployed]
    if data.roles.day:
        test_days = data.column("test", data.roles.day)
        samples += by_weekday_and_hour(validated, data.column("val", data.roles.day))
        samples += by_weekday_and_hour(tested, test_days)
        samples += by_weekday_and_hour(deployed, test_days[scored_again])
    return UsualScores.fit(samples)
