"""A winner's decisions under a cost table: the outcomes by action, and what more room for a limited one would save."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..comparison.comparison import Comparison
from ..comparison.result import Result
from ..data.costs import priced_rows
from ..decisions.capacity import Capacity
from .frames import titled, worth

_MULTIPLES = (0.25, 0.5, 1, 1.5, 2, 4)
_CLASSES_SHOWN = 12


def outcomes_by_action(comparison: Comparison, winner: Result) -> pd.DataFrame:
    test, table = comparison.test, comparison.costs.table
    assert table is not None
    actions = winner.rule.decide(test, winner.scores["test"])
    counts = np.zeros((len(table.actions), len(table.labels)))
    np.add.at(counts, (actions, test.labels), 1 if test.weights is None else test.weights)
    lost, rows = np.bincount(actions, test.shares() * test.losses(actions), len(counts)), []
    shown = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_CLASSES_SHOWN])
    for action, own, loss in zip(table.actions, counts, lost.tolist(), strict=True):
        row: dict[str, Any] = {"action": action, "rows": round(own.sum()), "share": float(own.sum() / counts.sum())}
        row |= {f"were {table.labels[label]}": round(own[label]) for label in shown}
        rows.append(row | worth(comparison, loss, lost.sum(), "lost"))
    return titled("The test rows' outcomes, by action", rows)


def by_room(comparison: Comparison, winner: Result, limit: Capacity) -> pd.DataFrame:
    """The saving as one limit changes and the others stay, and what a further row's room would then save."""
    costs, constant = comparison.costs, comparison.test.constant_losses()
    action = costs.limited[costs.limits.index(limit)]
    sizes = sorted({min(it * limit.size, 1) if limit.is_share else max(round(it * limit.size), 1) for it in _MULTIPLES})
    steps = []
    # The last step is not shown. It says what would follow the largest capacity.
    for size in (*sizes, 2 * sizes[-1]):
        limits = tuple(replace(it, size=size) if it == limit else it for it in costs.limits)
        test = priced_rows(comparison.data, "test", replace(costs, limits=limits, live=False))
        actions = winner.rule.decide(test, winner.scores["test"])
        steps.append((size, test.mean(constant - test.losses(actions)), test.mean(actions == action)))
    rows = []
    for size, saved, share in steps[:-1]:
        name = (f"{100 * size:g}%" if limit.is_share else f"{size:,.0f}") + " (yours)" * (size == limit.size)
        further = next(((more - saved) / (larger - share) for _, more, larger in steps if larger > share), 0.0)
        row = {"capacity": name, "share": share} | worth(comparison, saved, comparison.constant_loss)
        rows.append(row | {f"each further {limit.action} saves": further})
    return titled(f"Saving by the room for {limit.action}{f' per {limit.per}' if limit.per else ''}", rows)
