"""A winner's decisions: the outcomes by action, and what more capacity for a limited action would save."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...data.costs import priced_rows
from ...decisions.actions import FLAG
from ...decisions.capacity import Limit
from ...decisions.cost_table import CostTable
from ...decisions.costs import Costs
from .frames import Details, titled, worth

# A capacity that is a share of flags is tried at all these shares, as that draws a curve.
_SHARES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
# Any other capacity is tried at these multiples of its size.
_MULTIPLES = (0.25, 0.5, 1, 1.5, 2, 4)
# Of more classes, only the commonest get a column.
_MOST_CLASSES = 12


@dataclass(frozen=True)
class _Step:
    """What the winner does on the test rows with one size of a capacity."""

    size: float
    # Per row, over the best constant decision.
    saved: float
    # The share of the rows that gets the limited action.
    share: float
    # The table's columns on the work that this makes.
    workload: dict[str, float]


def decision_details(comparison: Comparison, winner: Result) -> Details:
    """The tables of what the decisions come to, and of what they would with other capacities."""
    costs = comparison.costs
    tables: Details = {}
    if costs.table:
        tables["actions"] = _outcomes_by_action(comparison, winner, costs.table)
    limits = costs.limits
    if not limits and costs.is_binary:
        # With no capacity, the table of flags shows what one would cost.
        limits = costs.actions.limits("100%")
    limited_costs = replace(costs, limits=limits, live=False)
    for number, limit in enumerate(limits, 1):
        name = "capacity" if number == 1 else f"capacity_{number}"
        tables[name] = _saving_by_capacity(comparison, winner, limited_costs, limit)
    return tables


def _outcomes_by_action(comparison: Comparison, winner: Result, table: CostTable) -> pd.DataFrame:
    """For each action: how many test rows get it, what they turned out to be, and what is lost on them."""
    test = comparison.test
    weights = 1 if test.weights is None else test.weights
    decisions = winner.rule.decide(test, winner.scores["test"])
    parts = [decisions.part(action) for action in range(len(table.actions))]
    # As (actions, labels).
    counts = np.array([np.bincount(test.labels, weights * part, test.classes) for part in parts])
    losses = np.array([test.mean(part * test.losses_always(action)) for action, part in enumerate(parts)])
    commonest_first = np.argsort(-counts.sum(axis=0), kind="stable")
    shown_labels = np.sort(commonest_first[:_MOST_CLASSES])

    rows = []
    for action, by_label, loss in zip(table.actions, counts, losses.tolist(), strict=True):
        size = by_label.sum()
        row: dict[str, Any] = {"action": action, "rows": round(size), "share": float(size / counts.sum())}
        row |= {f"were {table.labels[label]}": round(by_label[label]) for label in shown_labels}
        row |= worth(comparison, loss, losses.sum(), "lost")
        rows.append(row)
    return titled("The test rows' outcomes, by action", rows)


def _saving_by_capacity(comparison: Comparison, winner: Result, costs: Costs, limit: Limit) -> pd.DataFrame:
    """The saving as one limit of the `costs` changes and the others stay, and what one more row would then save."""
    constant = replace(comparison.test, costs=costs).best_constant()
    constant_losses = comparison.test.losses_always(constant)
    constant_loss = comparison.test.mean(constant_losses)
    sizes = _sizes_to_try(limit, comparison.costs.is_binary)
    shown = [_try_size(comparison, winner, costs, limit, size, constant_losses) for size in sizes]
    # This step is not shown. It says what would follow the largest capacity.
    beyond = _try_size(comparison, winner, costs, limit, 2 * sizes[-1], constant_losses)
    is_flag = costs.is_binary and costs.actions.limited_by(limit) == FLAG
    action_name = "review" if is_flag else limit.action

    rows = []
    share_before = -1.0
    for step in shown:
        is_yours = bool(comparison.costs.limits) and step.size == limit.size
        if step.share <= share_before and not is_yours:
            # The further capacity goes unused.
            continue
        share_before = step.share
        name = f"{100 * step.size:g}%" if limit.is_share else f"{step.size:,.0f}"
        row: dict[str, Any] = {"capacity": f"{name} (yours)" if is_yours else name}
        row |= worth(comparison, step.saved, constant_loss)
        row |= step.workload
        if costs.in_money:
            row[f"each further {action_name} saves"] = _marginal_saving(step, [*shown, beyond])
        rows.append(row)
    per = f" per {limit.per}" if limit.per else ""
    return titled(f"Saving over {costs.actions.giving_all(constant)}, by the capacity to {limit.action}{per}", rows)


def _sizes_to_try(limit: Limit, is_binary: bool) -> list[float]:
    """The sizes at which a limit is tried, smallest first."""
    if not limit.is_share:
        return sorted({max(round(multiple * limit.size), 1) for multiple in _MULTIPLES})
    if is_binary:
        return sorted({*_SHARES, limit.size})
    return sorted({min(multiple * limit.size, 1) for multiple in _MULTIPLES})


def _try_size(
    comparison: Comparison, winner: Result, costs: Costs, limit: Limit, size: float, constant_losses: np.ndarray
) -> _Step:
    limits = tuple(replace(other, size=size) if other == limit else other for other in costs.limits)
    test = priced_rows(comparison.data, "test", replace(costs, limits=limits))
    decisions = winner.rule.decide(test, winner.scores["test"])
    saved = test.mean(constant_losses - test.losses(decisions))
    share = test.share_of_rows(decisions.part(costs.actions.limited_by(limit)))
    workload = test.workload(decisions) if costs.is_binary else {"share": share}
    return _Step(size, saved, share, workload)


def _marginal_saving(step: _Step, steps: list[_Step]) -> float:
    """What each further row saves, up to the next step that gives more rows the action. 0 if no step does."""
    for larger in steps:
        if larger.share > step.share + 1e-9:
            return (larger.saved - step.saved) / (larger.share - step.share)
    return 0.0
