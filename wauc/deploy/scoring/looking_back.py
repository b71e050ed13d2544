"""The history of new rows: from the log that a model carries, one that is given, or one that a server follows."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from ...data.columns import Recent
from ...data.history.coverage import Coverage
from ...data.history.features import History
from ...data.history.log import Log
from ...data.roles import LABEL_WEIGHT
from ...data.splitting.assignment import given_label_weights
from ...data.table.categories import read_categories
from ...data.table.labels import BLANK_LABELS, read_later_labels
from ...data.table.sheet import Sheet
from ...errors import InputError
from ..parts import ModelParts
from .staleness import Staleness


@dataclass(frozen=True)
class Excerpt:
    """At least those rows of a log that some new rows can see, and what the whole log covers."""

    log: Log
    coverage: Coverage
    warnings: list[str] = field(default_factory=list)


@runtime_checkable
class IndexedLog(Protocol):
    def excerpt(self, rows: Log) -> Excerpt: ...


def history_of(model: ModelParts) -> History:
    if not (model.schema and model.schema.history):
        raise InputError("this model uses no history, as it was trained without --entity")
    return model.schema.history


def look_back(
    model: ModelParts,
    source: Log | IndexedLog | None,
    sheet: Sheet,
    labels: np.ndarray | None,
    scored: np.ndarray | None,
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The history's columns of a sheet's `scored` rows, and any warnings. With no source, the model's own log."""
    history = history_of(model)
    rows = log_of(model, sheet, labels)
    require_times(history, sheet, rows)
    if isinstance(source, IndexedLog):
        excerpt = source.excerpt(rows)
    else:
        log = history.log if source is None else source
        excerpt = Excerpt(log, log.coverage(history.usual_gap))
    rows = excerpt.log.recode(rows)
    looking, warnings = rows if scored is None else rows[scored], list(excerpt.warnings)
    if len(looking.ticks):
        covered, ticks = rows.coverage(history.usual_gap), np.sort(looking.ticks)
        warnings += Staleness(history, excerpt.coverage, covered, source is None, labels is not None, ticks).warnings()
    log = excerpt.log.with_rows(rows.distinct())
    return {column.name: values for column, values in history.columns(log, looking)}, warnings


def log_of(
    model: ModelParts, sheet: Sheet, labels: np.ndarray | None, history: History | None = None, is_part: bool = False
) -> Log:
    """A sheet's rows, marked so that repeats can be told. If it `is_part` of a log, also repeats in other parts."""
    assert model.schema is not None
    history, roles = history or history_of(model), model.roles
    features = [name for column in model.schema.columns if not isinstance(column, Recent) for name in column.inputs]
    if roles.likely_id in sheet.headers:
        features.append(roles.likely_id)
    others = [name for name in model.schema.headers if name not in (LABEL_WEIGHT, *sheet.index)]
    return history.marked(history.read_rows(sheet, labels), sheet, roles.id, features, others, is_part)


def known_labels(model: ModelParts, sheet: Sheet) -> np.ndarray:
    """The labels of a log: 1, 0, or NaN for a blank and for a row that was stopped."""
    roles, labels = model.roles, np.full(len(sheet), np.nan)
    known = ~read_categories(sheet, roles.label).among(BLANK_LABELS) & (given_label_weights(sheet) != 0)
    if known.any():
        labelled = sheet if known.all() else sheet.filter(known)
        labels[known] = read_later_labels(labelled, roles.label, roles.positive, roles.classes)[1]
    return labels


def require_times(history: History, sheet: Sheet, rows: Log) -> None:
    problem = "{} is no time, and a row's history goes by its time. Fill it in, or remove the row"
    sheet.require(history.clock.name, ~np.isnan(rows.ticks), problem)
