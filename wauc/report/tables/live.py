"""Deciding one row at a time, against deciding a whole queue at once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...data.costs import priced_rows
from ...data.queues import queue_numbers
from ...decisions.capacity import Limit
from .frames import titled, worth

_MOSTLY_WHOLE = 0.9


def live_decisions(comparison: Comparison, winner: Result) -> pd.DataFrame | None:
    """The saving both ways and, for the first limit, how far the count varies. None unless every limit is a rate."""
    costs = comparison.costs
    limits = costs.limits
    if not limits or not all(limit.is_rate for limit in limits):
        return None
    action, rows = costs.limited[0], []
    for name, live in (("all at once", False), ("one at a time", True)):
        test = priced_rows(comparison.data, "test", replace(costs, live=live))
        decisions = winner.rule.decide(test, winner.scores["test"])
        saved = test.mean(test.constant_losses() - test.losses(decisions))
        row = (
            {"decided": name}
            | worth(comparison, saved, comparison.constant_loss)
            | {"share": test.share_of_rows(decisions.part(action))}
        )
        rows.append(row | _counts(comparison, winner, limits[0], action, live))
    return titled("Deciding rows one at a time (--live), by the cut that fills the capacity on average", rows)


def _counts(comparison: Comparison, winner: Result, limit: Limit, action: int, live: bool) -> dict[str, float]:
    """Where the test rows are a small random part of each day, the validation rows show its count better."""
    data = comparison.data
    if not (per := limit.per or (data.roles.day and "day")):
        return {}
    is_part = queue_numbers(data, "test", per)[1].mean() < _MOSTLY_WHOLE
    split = "val" if is_part and not winner.beaten and not data.roles.time else "test"
    (queues, portions), rows = (
        queue_numbers(data, split, per),
        priced_rows(data, split, replace(comparison.costs, live=live)),
    )
    taken = winner.rule.decide(rows, winner.scores[split]).part(action)
    counts = np.bincount(queues, taken if rows.places is None else taken * rows.places) / portions
    low, high = np.quantile(counts, [0.05, 0.95]).tolist()
    return {f"mean per {per}": float(counts.mean()), "from (5%)": low, "to (95%)": high, "most": float(counts.max())}
