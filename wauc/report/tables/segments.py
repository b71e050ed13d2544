"""The winner's figures for each group of the columns that were named as segments."""

import math
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from ...comparison.comparison import Comparison
from ...data.segments import segments_of
from ...deploy.breakdown import Decided, segment_rows
from ..words.numbers import Show, amounts_like, percent, with_range
from .frames import titled
from .metric_columns import interval_in

# The shares that a table shows beside the saving, with their headings.
_SHARES = {
    "flagged": "flagged",
    "false_positive_rate": "false positive rate",
    "false_negative_rate": "false negative rate",
    "calibration_gap": "mean chance less share of positives",
}
# Each measured comparison's rows, which the card, the page and segments.csv all show.
_rows_by_comparison: WeakKeyDictionary[Comparison, list[dict[str, Any]]] = WeakKeyDictionary()


def segment_figures(comparison: Comparison) -> list[dict[str, Any]]:
    """The rows of segments.csv: each group's figures on the test rows, as `predict` decides."""
    if comparison not in _rows_by_comparison:
        _rows_by_comparison[comparison] = _measure_segments(comparison)
    return _rows_by_comparison[comparison]


def _measure_segments(comparison: Comparison) -> list[dict[str, Any]]:
    winner = comparison.winner
    data = comparison.data
    if winner is None or not data.roles.segments:
        return []
    test = comparison.test
    scores = winner.scores["test"]
    decisions = winner.rule.decide(test, scores)
    decided = Decided(test, decisions, winner.rule.chances(scores), test.best_constant(), data.roles)
    names = {"dataset": comparison.dataset, "costs": comparison.costs.spec}
    rows = []
    for segment in segments_of(data.roles.segments):
        groups = data.column("test", segment.stored_as).astype(int)
        rows += [names | row for row in segment_rows(decided, segment, groups)]
    return rows


def segments_table(title: str, rows: Sequence[dict[str, Any]], in_money: bool) -> pd.DataFrame:
    """The rows of segments.csv, as a table to read."""
    return breakdown_table(title, rows, ("column", "group", "rows"), in_money)


def breakdown_table(title: str, rows: Sequence[dict[str, Any]], keys: Sequence[str], in_money: bool) -> pd.DataFrame:
    """A table of groups or periods, with each figure's interval in brackets. The columns `keys` stand as they are."""
    show_money = amounts_like(1000 * row.get("saved", math.nan) for row in rows)

    def per_thousand(per_row: float) -> str:
        return show_money(1000 * per_row)

    table = []
    for row in rows:
        cells = {key: row[key] for key in keys}
        if in_money:
            cells["saved per 1,000 rows"] = _figure(row, "saved", per_thousand)
        else:
            cells["share saved"] = _figure(row, "share_saved", percent)
        for name, heading in _SHARES.items():
            cells[heading] = _figure(row, name, percent)
        if "compared_with" in row:
            cells["unlike the largest group in"] = _differences(row)
        table.append(cells)
    return titled(f"{title}, with 95% intervals", table, whole=True)


def _figure(row: dict[str, Any], name: str, show: Show) -> str:
    span = interval_in(row, name)
    return "n/a" if math.isnan(span.value) else with_range(show, span)


def _differences(row: dict[str, Any]) -> str:
    """The shares in which a group differs from the largest group, beyond chance."""
    if row["group"] == row["compared_with"]:
        return "(the largest)"
    headings = []
    for name, heading in _SHARES.items():
        difference = interval_in(row, f"{name}_difference")
        ends_have_one_sign = difference.low * difference.high > 0
        if ends_have_one_sign:
            headings.append(heading)
    return ", ".join(headings)
