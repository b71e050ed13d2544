"""Deciding one row at a time, against deciding a whole queue at once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..comparison.comparison import Comparison
from ..comparison.result import Result
from ..data.costs import priced_rows
from ..decisions.actions import FLAG
from ..decisions.capacity import Capacity
from .frames import titled, worth


def live_decisions(comparison: Comparison, winner: Result) -> pd.DataFrame | None:
    """The saving both ways and, for the first limit, how far the count varies. None unless every limit is a rate."""
    costs = comparison.costs
    limits = costs.capacities
    if not limits or not all(limit.is_rate for limit in limits):
        return None
    action, rows = costs.limited[0] if costs.table else FLAG, []
    for name, live in (("all at once", False), ("one at a time", True)):
        test = priced_rows(comparison.data, "test", replace(costs, live=live))
        actions = winner.rule.decide(test, winner.scores["test"])
        saved = test.mean(test.constant_losses() - test.losses(actions))
        row = (
            {"decided": name}
            | worth(comparison, saved, comparison.constant_loss)
            | {"share": test.mean(actions == action)}
        )
        rows.append(row | _counts(comparison, winner, limits[0], action, live))
    return titled("Deciding rows one at a time (--live), by the cut that fills the capacity on average", rows)


def _counts(comparison: Comparison, winner: Result, limit: Capacity, action: int, live: bool) -> dict[str, float]:
    """Where the test rows are a small random part of each day, the validation rows show its count better."""
    data = comparison.data
    if not (per := limit.per or (data.roles.day and "day")):
        return {}
    split = "test" if data.queues("test", per)[1] is None or winner.beaten else "val"
    (queues, portions), rows = data.queues(split, per), priced_rows(data, split, replace(comparison.costs, live=live))
    taken, weights = (
        winner.rule.decide(rows, winner.scores[split]) == action,
        1 if rows.weights is None else rows.weights,
    )
    counts = np.bincount(queues, taken * weights) / (1 if portions is None else portions)
    low, high = np.quantile(counts, [0.05, 0.95]).tolist()
    return {f"mean per {per}": float(counts.mean()), "from (5%)": low, "to (95%)": high, "most": float(counts.max())}
