"""A deployed model's figures by period and by segment."""

from typing import Any

import numpy as np

from ...data.calendar_periods import period_starts
from ...data.columns import Date, Number
from ...data.segments import Segment, segments_of
from ...data.table.date_layouts import find_layout
from ...data.table.dates import looks_like_dates
from ...data.table.sheet import Sheet
from ..breakdown import Decided, as_columns, segment_rows
from ..parts import ModelParts
from ..scoring.new_cells import date_layout, read_row_weights
from .labelled import LaterRows

# The rows of a table of figures.
Rows = list[dict[str, Any]]


def by_segment(decided: Decided, sheet: Sheet, labelled: np.ndarray) -> tuple[Rows, list[str]]:
    """The figures of each segment's labelled rows, and a warning for each segment whose column the sheet lacks."""
    rows = []
    warnings = []
    for segment in segments_of(decided.roles.segments):
        if segment.name in sheet.headers:
            rows += segment_rows(decided, segment, segment.read(sheet)[labelled])
        else:
            warnings.append(f"the rows lack the column {segment.header!r}, so there are no figures for its groups")
    return rows, warnings


def by_period(decided: Decided, later: LaterRows, column: str | None) -> Rows:
    """The figures of each period's labelled rows, and the drift of all its rows.

    The periods are those of `column`, or else of the model's time. With neither, there are none.
    """
    roles = later.scoring.model.roles
    name = later.sheet.find(column) if column else (roles.time or roles.day)
    if name not in later.sheet.headers:
        return []
    period_names, period_of_row = _periods(later.scoring.model, later.sheet, name)
    drift = _PeriodDrift(later, name, decided.constant)
    rows = []
    for period in np.unique(period_of_row[period_of_row >= 0]).tolist():
        within = period_of_row == period
        labelled_within = within[later.labelled]
        row = {"period": period_names[period], "rows": int(within.sum()), "labelled": int(labelled_within.sum())}
        if decided.has_rows(labelled_within):
            row |= as_columns(decided.figures(labelled_within))
        row["drift"] = ", ".join(drift.drifted(within))
        rows.append(row)
    return rows


class _PeriodDrift:
    """Tells what has drifted among some of the later rows."""

    def __init__(self, later: LaterRows, period_column: str, constant: int) -> None:
        self._model = later.scoring.model
        self._period_column = period_column
        self._typed = later.scoring.as_given(later.sheet)
        self._weights = read_row_weights(self._model, later.sheet)
        self._scores = later.scores
        self._is_flagged = self._model.rule.worth_acting(later.rows, later.scores, constant)

    def drifted(self, within: np.ndarray) -> list[str]:
        """What has drifted among the rows of a mask: the headers of columns, the scores or the share flagged."""
        model = self._model
        weights = None if self._weights is None else self._weights[within]
        changes: dict[str, str] = {}
        if model.profile and model.schema:
            counts = model.profile.count(model.schema, self._typed[within], weights)
            changes |= model.profile.changes(model.schema, counts)
            # Within one period, the column that makes the periods hardly varies.
            changes.pop(model.schema.headers.get(self._period_column, self._period_column), None)
        if model.usual_scores:
            counts = model.usual_scores.count(self._scores[within], self._is_flagged[within], weights)
            changes |= model.usual_scores.changes(counts, with_flags=True)
        return list(changes)


def _periods(model: ModelParts, sheet: Sheet, name: str) -> tuple[list[str], np.ndarray]:
    """The names of the periods in a column of dates, numbers or words; and the number of each row's period."""
    roles = model.roles
    layout = date_layout(model, name)
    if layout is None and name != roles.time:
        layout = find_layout(sheet, name)
    if layout or looks_like_dates(sheet, name):
        zones = roles.zones if name == roles.day else []
        days, _ = Date(name, roles.day_first, zones, layout=layout).read(sheet)
        return period_starts(days, are_days=True)
    if Number.recognises(sheet, name):
        numbers, _ = Number(name).read(sheet)
        return period_starts(numbers, are_days=False)
    words = Segment.learn(sheet, name, protected=False)
    return words.groups, words.read(sheet)
