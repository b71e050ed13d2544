"""A winner's decisions: the outcomes by action, and what more room for a limited one would save."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...data.costs import priced_rows
from ...decisions.actions import FLAG
from ...decisions.capacity import Limit
from ...decisions.cost_table import CostTable
from .frames import Details, titled, worth

_SHARES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_MULTIPLES = (0.25, 0.5, 1, 1.5, 2, 4)
_CLASSES_SHOWN = 12


def decision_details(comparison: Comparison, winner: Result) -> Details:
    """What the decisions come to, and what another capacity would."""
    costs, found = comparison.costs, {}
    if costs.table:
        found["actions"] = _outcomes_by_action(comparison, winner, costs.table)
    # With no capacity, the table of flags shows what one would cost.
    limits = costs.limits or costs.actions.limits("100%" if costs.is_binary else None)
    for number, limit in enumerate(limits, 1):
        found["capacity" if number == 1 else f"capacity_{number}"] = _by_room(comparison, winner, limits, limit)
    return found


def _outcomes_by_action(comparison: Comparison, winner: Result, table: CostTable) -> pd.DataFrame:
    test, actions = comparison.test, range(len(table.actions))
    decisions, weights = winner.rule.decide(test, winner.scores["test"]), 1 if test.weights is None else test.weights
    counts = np.array([np.bincount(test.labels, weights * decisions.part(action), test.classes) for action in actions])
    lost, rows = np.array([test.mean(decisions.part(action) * test.losses_always(action)) for action in actions]), []
    shown = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_CLASSES_SHOWN])
    for action, by_label, loss in zip(table.actions, counts, lost.tolist(), strict=True):
        row: dict[str, Any] = {
            "action": action,
            "rows": round(by_label.sum()),
            "share": float(by_label.sum() / counts.sum()),
        }
        row |= {f"were {table.labels[label]}": round(by_label[label]) for label in shown}
        rows.append(row | worth(comparison, loss, lost.sum(), "lost"))
    return titled("The test rows' outcomes, by action", rows)


def _by_room(comparison: Comparison, winner: Result, limits: tuple[Limit, ...], limit: Limit) -> pd.DataFrame:
    """The saving as one of the limits changes and the others stay, and what a further row's room would then save."""
    costs, sizes = replace(comparison.costs, limits=limits, live=False), _sizes(limit, comparison.costs.is_binary)
    action, constant = costs.actions.limited_by(limit), replace(comparison.test, costs=costs).best_constant()
    without, steps = comparison.test.losses_always(constant), []
    # The last step is not shown. It says what would follow the largest capacity.
    for size in (*sizes, 2 * sizes[-1]):
        resized = tuple(replace(other, size=size) if other == limit else other for other in limits)
        test = priced_rows(comparison.data, "test", replace(costs, limits=resized))
        decisions = winner.rule.decide(test, winner.scores["test"])
        share = test.share_of_rows(decisions.part(action))
        load = test.workload(decisions) if costs.is_binary else {"share": share}
        steps.append((size, test.mean(without - test.losses(decisions)), share, load))
    rows: list[dict[str, Any]] = []
    further_one, shown_share = "review" if costs.is_binary and action == FLAG else limit.action, -1.0
    for size, saved, share, load in steps[:-1]:
        is_yours = bool(comparison.costs.limits) and size == limit.size
        if share <= shown_share and not is_yours:
            continue
        name, shown_share = f"{100 * size:g}%" if limit.is_share else f"{size:,.0f}", share
        row = {"capacity": f"{name} (yours)" if is_yours else name}
        rows.append(row | worth(comparison, saved, comparison.test.mean(without)) | load)
        if costs.in_money:
            further = ((more - saved) / (larger - share) for _, more, larger, _ in steps if larger > share + 1e-9)
            rows[-1][f"each further {further_one} saves"] = next(further, 0.0)
    per = f" per {limit.per}" if limit.per else ""
    return titled(f"Saving over {costs.actions.giving_all(constant)}, by the capacity to {limit.action}{per}", rows)


def _sizes(limit: Limit, is_binary: bool) -> list[float]:
    """The sizes at which a limit is tried. A share of flags is tried all the way, as that draws a curve."""
    if not limit.is_share:
        return sorted({max(round(multiple * limit.size), 1) for multiple in _MULTIPLES})
    return sorted({*_SHARES, limit.size} if is_binary else {min(multiple * limit.size, 1) for multiple in _MULTIPLES})
