"""A deployed model's figures by period and by segment."""

from typing import Any

import numpy as np

from ...data.calendar_periods import period_starts
from ...data.columns import Date, Number
from ...data.segments import Segment, segments_of
from ...data.table.dates import looks_like_dates
from ...data.table.sheet import Sheet
from ..breakdown import Decided, as_columns, segment_rows
from ..scoring.request import Scoring, column_changes
from .labelled import LaterRows

Rows = list[dict[str, Any]]


def by_segment(decided: Decided, sheet: Sheet, labelled: np.ndarray) -> tuple[Rows, list[str]]:
    """The figures of the labelled rows, and a warning for each segment whose column the rows lack."""
    rows, warnings = [], []
    for segment in segments_of(decided.roles.segments):
        if segment.name in sheet.headers:
            rows += segment_rows(decided, segment, segment.read(sheet)[labelled])
        else:
            warnings.append(f"the rows lack the column {segment.header!r}, so there are no figures for its groups")
    return rows, warnings


def by_period(decided: Decided, later: LaterRows, column: str | None) -> Rows:
    """The figures of each period's labelled rows, and the drift of all its rows."""
    scoring, sheet, model = later.scoring, later.sheet, later.scoring.model
    name = sheet.find(column) if column else model.roles.time or model.roles.day
    if name not in sheet.headers:
        return []
    names, periods = _periods(scoring, sheet, name)
    typed, weights, rows = scoring.as_given(sheet), scoring.weights(sheet), []
    acting = model.rule.worth_acting(later.rows, later.scores, decided.constant)
    for at in np.unique(periods[periods >= 0]).tolist():
        within, changes = periods == at, {}
        period_weights = None if weights is None else weights[within]
        if model.profile and model.schema:
            changes = column_changes(model, model.profile.count(model.schema, typed[within], period_weights))
            # Within one period, the column that makes the periods hardly varies.
            changes.pop(model.schema.headers.get(name, name), None)
        if model.usual_scores:
            counts = model.usual_scores.count(later.scores[within], acting[within], period_weights)
            changes |= model.usual_scores.changes(counts, True)
        row = {"period": names[at], "rows": int(within.sum()), "labelled": int((within & later.labelled).sum())}
        figures = (
            as_columns(decided.figures(within[later.labelled])) if decided.has_rows(within[later.labelled]) else {}
        )
        rows.append(row | figures | {"drift": ", ".join(changes)})
    return rows


def _periods(scoring: Scoring, sheet: Sheet, name: str) -> tuple[list[str], np.ndarray]:
    roles = scoring.model.roles
    if looks_like_dates(sheet, name):
        dates = Date(name, roles.day_first, roles.zones if name == roles.day else [])
        return period_starts(dates.read(sheet)[0], are_days=True)
    if Number.recognises(sheet, name):
        return period_starts(Number(name).read(sheet)[0], are_days=False)
    words = Segment.learn(sheet, name, protected=False)
    return words.groups, words.read(sheet)
