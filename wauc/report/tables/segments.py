"""The winner's figures for each group of the columns that were named as segments."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...comparison.comparison import Comparison
from ...data.segments import segments_of
from ...deploy.breakdown import Decided, segment_rows
from ..words.numbers import Show, amounts_like, percent, with_range
from .frames import titled

_SHOWN = {
    "flagged": "flagged",
    "false_positive_rate": "false positive rate",
    "false_negative_rate": "false negative rate",
    "calibration_gap": "mean chance less share of positives",
}


def segment_figures(comparison: Comparison) -> list[dict[str, Any]]:
    """On the test rows, as `predict` decides."""
    winner, test, data = comparison.winner, comparison.test, comparison.data
    if winner is None or not data.roles.segments:
        return []
    scores, about = winner.scores["test"], {"dataset": comparison.dataset, "costs": comparison.costs.spec}
    decided = Decided(
        test, winner.rule.decide(test, scores), winner.rule.chances(scores), test.best_constant(), data.roles
    )
    return [
        about | row
        for segment in segments_of(data.roles.segments)
        for row in segment_rows(decided, segment, data.column("test", segment.stored_as).astype(int))
    ]


def in_words(title: str, rows: Sequence[dict[str, Any]], keys: Sequence[str], in_money: bool) -> pd.DataFrame:
    """A table of groups or periods, with each figure's interval in brackets. `keys` are shown as they are."""
    shown, money = [], amounts_like(1000 * row.get("saved", math.nan) for row in rows)
    for row in rows:
        saved = (
            {"saved per 1,000 rows": _span(row, "saved", lambda per_row: money(1000 * per_row))}
            if in_money
            else {"share saved": _span(row, "share_saved")}
        )
        shown.append(
            {key: row[key] for key in keys} | saved | {header: _span(row, name) for name, header in _SHOWN.items()}
        )
        if "compared_with" in row:
            apart = [
                header
                for name, header in _SHOWN.items()
                if row[f"{name}_difference_low"] * row[f"{name}_difference_high"] > 0
            ]
            shown[-1]["unlike the largest group in"] = (
                "(the largest)" if row["group"] == row["compared_with"] else ", ".join(apart)
            )
    frame = titled(f"{title}, with 95% intervals", shown)
    frame.attrs["whole"] = True
    return frame


def _span(row: dict[str, Any], name: str, show: Show = percent) -> str:
    value, low, high = (row.get(f"{name}{end}", math.nan) for end in ("", "_low", "_high"))
    return "n/a" if math.isnan(value) else with_range(show, value, low, high)
