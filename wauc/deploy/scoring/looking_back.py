"""The history of new rows: from the log that a model carries, one that is given, or one that a server follows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from ...data.columns import Recent
from ...data.history.coverage import Coverage
from ...data.history.features import History
from ...data.history.log import Log
from ...data.roles import LABEL_WEIGHT
from ...data.splitting.assignment import given_label_weights
from ...data.table.frames import read_frame
from ...data.table.label_cells import label_categories
from ...data.table.labels import read_later_labels
from ...data.table.reader import read_table
from ...data.table.sheet import Sheet
from ...errors import InputError
from ...settings.datasets import Dialect
from ..arguments import Table
from ..parts import ModelParts
from .fields import with_known_fields
from .staleness import Staleness


@dataclass(frozen=True)
class Excerpt:
    """At least those rows of a log that some new rows can see, and what the whole log covers."""

    log: Log
    coverage: Coverage
    warnings: list[str] = field(default_factory=list)


@runtime_checkable
class IndexedLog(Protocol):
    """A log that can find the few rows that matter to some new rows, without going through all of its own."""

    def excerpt(self, rows: Log) -> Excerpt: ...


def history_of(model: ModelParts) -> History:
    """The model's history. Raises an InputError if it has none."""
    if not (model.schema and model.schema.history):
        raise InputError("this model uses no history, as it was trained without --entity")
    return model.schema.history


def read_log(model: ModelParts, source: Table | str | Path, dialect: Dialect) -> Log:
    """The log in a data frame or at a path, with each repeated row once."""
    history = history_of(model)
    if isinstance(source, str | Path):
        needed = [model.roles.label, *history.inputs] if history.uses_labels else history.inputs
        sheet = read_table(Path(source), dialect, needed)
    else:
        sheet = read_frame(source, dialect, "the history")
    sheet = with_known_fields(model, sheet)
    labels = known_labels(model, sheet) if history.uses_labels else None
    log = log_of(model, sheet, labels)
    _require_times(history, sheet, log)
    return log.distinct()


def look_back(
    model: ModelParts,
    source: Log | IndexedLog | None,
    sheet: Sheet,
    labels: np.ndarray | None,
    scored: np.ndarray | None,
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The history's columns of a sheet's rows, or of those in the mask `scored`; and any warnings.

    The rows look back on `source`, or on the log that the model carries if that is None, and on one another.
    """
    history = history_of(model)
    rows = log_of(model, sheet, labels)
    _require_times(history, sheet, rows)
    if isinstance(source, IndexedLog):
        excerpt = source.excerpt(rows)
    else:
        log = history.log if source is None else source
        excerpt = Excerpt(log, log.coverage(history.usual_gap))
    rows = excerpt.log.recode(rows)
    scored_rows = rows if scored is None else rows[scored]
    warnings = list(excerpt.warnings)
    if len(scored_rows.ticks):
        staleness = Staleness(
            history=history,
            log=excerpt.coverage,
            call=rows.coverage(history.usual_gap),
            is_carried=source is None,
            call_is_a_log=labels is not None,
            ticks=np.sort(scored_rows.ticks),
        )
        warnings += staleness.warnings()
    visible = excerpt.log.with_rows(rows.distinct())
    return {column.name: values for column, values in history.columns(visible, scored_rows)}, warnings


def log_of(
    model: ModelParts, sheet: Sheet, labels: np.ndarray | None, history: History | None = None, is_part: bool = False
) -> Log:
    """A sheet's rows as a log, marked so that repeats can be told: in other parts too, if it `is_part` of a log.

    The sheet is read by `history`, or else by the model's own.
    """
    assert model.schema is not None
    history = history or history_of(model)
    features = [name for column in model.schema.columns if not isinstance(column, Recent) for name in column.inputs]
    if model.roles.likely_id in sheet.headers:
        features.append(model.roles.likely_id)
    others = [name for name in model.schema.headers if name not in (LABEL_WEIGHT, *sheet.index)]
    return history.marked(history.read_rows(sheet, labels), sheet, model.roles.id, features, others, is_part)


def known_labels(model: ModelParts, sheet: Sheet) -> np.ndarray:
    """The labels of a log: 1, 0, or NaN for a blank cell and for a row that was stopped."""
    roles = model.roles
    is_empty = label_categories(sheet, roles.label, roles.blank_like_classes).among([""])
    is_known = ~is_empty & (given_label_weights(sheet) != 0)
    labels = np.full(len(sheet), np.nan)
    if is_known.any():
        labelled = sheet if is_known.all() else sheet.filter(is_known)
        _, is_positive, _ = read_later_labels(
            labelled, roles.label, roles.positive, roles.classes, roles.blank_like_classes
        )
        labels[is_known] = is_positive
    return labels


def _require_times(history: History, sheet: Sheet, rows: Log) -> None:
    problem = "{} is no time, and a row's history goes by its time. Fill it in, or remove the row"
    sheet.require(history.clock.name, ~np.isnan(rows.ticks), problem)
