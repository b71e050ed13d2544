"""Upgrades a model of format 4 or earlier. It kept flags and cost tables in different forms, and less of its rows."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...data.columns import Clock
from ...data.history.delay import Delay
from ...data.learnt import LearntRows
from ...data.roles import Roles
from ...decisions.actions import FLAG, PASS
from ...decisions.naming import actions_of
from ...decisions.rule import DecisionRule, odds
from ..promise import Promise

# Those models added this share to each price.
_HAIR = 1e-9


def upgraded_promise(stored: dict[str, Any]) -> Promise:
    """Flags had `flags_all` in place of a constant action."""
    fields = {name: value for name, value in stored.items() if name != "flags_all"}
    if fields.get("constant") is None:
        fields["constant"] = FLAG if stored["flags_all"] else PASS
    return Promise(**fields)


def upgraded_decisions(fields: dict[str, Any], prices: list[float] | None) -> dict[str, Any]:
    """A Model's fields. Its rule's `prices` were a table's price for each action, or at most one cut for flags."""
    rule, table = replace(fields["rule"], action_prices=prices), fields.get("table")
    if table is None and prices is not None:
        cut = max(prices, default=0.0)
        rule = replace(rule, action_prices=[0.0, float(odds(np.array(cut))) if prices and not rule.by_row else cut])
    fields = fields | {"rule": rule}
    return _as_flags(fields) if table and table.is_binary else fields


def upgraded_rows(fields: dict[str, Any], seen: np.ndarray | None) -> dict[str, Any]:
    """A Model's fields. It had one hash of each distinct row in `seen`, and a label delay only as part of a history."""
    schema, profile, roles = fields["schema"], fields.get("profile"), fields.get("roles", Roles())
    learnt = None
    if seen is not None:
        learnt = LearntRows([seen], max(round(profile.rows) - len(seen), 0) if profile else 0)
    if history := schema and schema.history:
        roles = replace(roles, delay=asdict(Delay(history.clock, history.delay or 0)))
    elif clock := schema and next((column for column in schema.columns if isinstance(column, Clock)), None):
        roles = replace(roles, delay=asdict(Delay(clock, 0)))
    return fields | {"learnt": learnt, "roles": replace(roles, sampled_by="user" if roles.weight else "")}


def _as_flags(fields: dict[str, Any]) -> dict[str, Any]:
    """A table of two labels and two actions had its actions in the order in which they were written."""
    rule, written, promise, usual = (fields[name] for name in ("rule", "table", "promise", "usual_scores"))
    table = written.with_flag_last(lambda name: fields["medians"].get(name, 1.0))
    capacity = fields["capacity"]
    if table is not written:
        costs = rule.costs and [row[::-1] for row in rule.costs]
        rule = replace(rule, costs=costs, action_prices=rule.action_prices and rule.action_prices[::-1])
        promise = promise and replace(promise, constant=1 - promise.constant)
        if (limits := actions_of(written).limits(capacity)) and "=" not in capacity:
            capacity = f"{limits[0].action}={capacity}"
    if promise and promise.constant == FLAG:
        # The rows that did not get the constant action counted as flagged.
        promise = replace(promise, flagged=1 - promise.flagged)
        if usual:
            lows, highs = [*usual.lows[:-1], 1 - usual.highs[-1]], [*usual.highs[:-1], 1 - usual.lows[-1]]
            usual = replace(usual, lows=lows, highs=highs)
    if rule.costs and rule.action_prices and any(rule.action_prices):
        rule = replace(rule, action_prices=_as_odds(rule, *rule.action_prices))
    return fields | {"rule": rule, "table": table, "promise": promise, "usual_scores": usual, "capacity": capacity}


def _as_odds(rule: DecisionRule, passing: float, flagging: float) -> list[float]:
    """Prices in money, as the odds of the score at which they make both actions cost the same."""
    (tn, fp), (fn, tp) = np.array(rule.costs) + np.array([passing, flagging]) * (1 + _HAIR)
    cost = np.clip((fn - tp) / (fn - tp + fp - tn), 0, 1)
    at_cut = odds(rule.thresholds(np.array([cost])).clip(0, 1)).item()
    return [0.0, at_cut] if flagging else [1 / at_cut, 0.0]
