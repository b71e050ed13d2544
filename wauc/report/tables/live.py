"""Deciding one row at a time, against deciding a whole queue at once."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...data.costs import priced_rows
from ...data.queues import queue_numbers
from ...decisions.costs import Costs
from .frames import titled, worth

# The test rows show a day's count well if, on average, they hold this share of each day's rows.
_MOSTLY_WHOLE = 0.9


def live_decisions(comparison: Comparison, winner: Result) -> pd.DataFrame | None:
    """The saving both ways and, for the first limit, how far the count varies. None unless every limit is a rate."""
    limits = comparison.costs.limits
    if not limits or not all(limit.is_rate for limit in limits):
        return None
    rows = [
        {"decided": "all at once"} | _figures(comparison, winner, replace(comparison.costs, live=False)),
        {"decided": "one at a time"} | _figures(comparison, winner, replace(comparison.costs, live=True)),
    ]
    return titled("Deciding rows one at a time (--live), by the cut that fills the capacity on average", rows)


def _figures(comparison: Comparison, winner: Result, costs: Costs) -> dict[str, Any]:
    """The test saving under these costs, and how many rows get the first limited action."""
    test = priced_rows(comparison.data, "test", costs)
    decisions = winner.rule.decide(test, winner.scores["test"])
    saved = test.mean(test.constant_losses() - test.losses(decisions))
    figures = worth(comparison, saved, comparison.constant_loss)
    figures["share"] = test.share_of_rows(decisions.part(costs.limited[0]))

    per = costs.limits[0].per
    if not per and comparison.data.roles.day:
        per = "day"
    if per:
        figures |= _counts(comparison, winner, costs, per)
    return figures


def _counts(comparison: Comparison, winner: Result, costs: Costs, per: str) -> dict[str, float]:
    """How many rows get the first limited action in each day or group: the mean, the usual range and the most."""
    split = _split_for_counts(comparison, winner, per)
    queue_of_row, portions = queue_numbers(comparison.data, split, per)
    rows = priced_rows(comparison.data, split, costs)
    taken = winner.rule.decide(rows, winner.scores[split]).part(costs.limited[0])
    if rows.places is not None:
        taken = taken * rows.places
    counts = np.bincount(queue_of_row, taken) / portions
    low, high = np.quantile(counts, [0.05, 0.95]).tolist()
    return {f"mean per {per}": float(counts.mean()), "from (5%)": low, "to (95%)": high, "most": float(counts.max())}


def _split_for_counts(comparison: Comparison, winner: Result, per: str) -> str:
    """`test` as a rule; but `val` where the test rows are a small random part of each day, and so show it less well."""
    _, portions = queue_numbers(comparison.data, "test", per)
    is_small_part = portions.mean() < _MOSTLY_WHOLE
    if is_small_part and not winner.beaten and not comparison.data.roles.time:
        return "val"
    return "test"
