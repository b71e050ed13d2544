"""Upgrades a stored model of format 4 or earlier.

Such a model kept flags and cost tables in different forms, and knew less of the rows that it had learnt from.
"""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...data.columns import Clock
from ...data.history.delay import Delay
from ...data.learnt import LearntRows
from ...data.schema import Schema
from ...decisions.actions import FLAG, PASS
from ...decisions.cost_table import CostTable
from ...decisions.naming import actions_of
from ...decisions.rule import DecisionRule, odds
from ..model import Model
from ..promise import Promise

# Those models added this share to each price.
_PRICE_MARGIN = 1e-9


def upgraded_promise(stored: dict[str, Any]) -> Promise:
    """The promise of an entry of model.json, in which flags had `flags_all` in place of a constant action."""
    fields = {name: value for name, value in stored.items() if name != "flags_all"}
    if fields.get("constant") is None:
        fields["constant"] = FLAG if stored["flags_all"] else PASS
    return Promise.from_json(fields)


def upgraded_decisions(model: Model, prices: list[float] | None) -> Model:
    """The model with today's form of its rule and cost table.

    `prices` are those of its stored rule: a table's price for each action, or at most one cut for flags.
    """
    if model.table is None and prices is not None:
        prices = _prices_of_flags(model.rule, prices)
    model = replace(model, rule=replace(model.rule, action_prices=prices))
    if model.table and model.table.is_binary:
        return _as_flags(model, model.table)
    return model


def upgraded_rows(model: Model, row_hashes: np.ndarray | None) -> Model:
    """The model with today's record of its training rows. Format 4 had only a hash of each distinct row."""
    learnt = None
    if row_hashes is not None:
        repeats = max(round(model.profile.rows) - len(row_hashes), 0) if model.profile else 0
        learnt = LearntRows([row_hashes], repeats)
    roles = replace(model.roles, sampled_by="user" if model.roles.weight else "")
    delay = _label_delay(model.schema) if model.schema else None
    if delay is not None:
        roles = replace(roles, delay=asdict(delay))
    return replace(model, learnt=learnt, roles=roles)


def _label_delay(schema: Schema) -> Delay | None:
    """The label delay, which was kept only as part of a history. Any other model with a clock gets a delay of 0."""
    if schema.history:
        return Delay(schema.history.clock, schema.history.delay or 0)
    for column in schema.columns:
        if isinstance(column, Clock):
            return Delay(column, 0)
    return None


def _prices_of_flags(rule: DecisionRule, cuts: list[float]) -> list[float]:
    """The prices of passing and of flagging. A cut was on the score or, under per-row costs, on the money saved."""
    if not cuts:
        return [0.0, 0.0]
    cut = max(cuts)
    return [0.0, cut if rule.by_row else float(odds(np.array(cut)))]


def _as_flags(model: Model, table: CostTable) -> Model:
    """The model of a table of two labels and two actions, which now counts as flag-or-pass."""
    model = _with_flag_last(model, table)
    if model.promise and model.promise.constant == FLAG:
        model = _with_other_rows_flagged(model, model.promise)
    rule = model.rule
    if rule.costs and rule.action_prices and any(rule.action_prices):
        return replace(model, rule=replace(rule, action_prices=_prices_as_odds(rule, *rule.action_prices)))
    return model


def _with_flag_last(model: Model, as_written: CostTable) -> Model:
    """The model with the action for a positive second. Its actions were in the order in which they were written."""
    table = as_written.with_flag_last(model.typical_amount)
    if table is as_written:
        return model
    rule = model.rule
    if rule.costs:
        rule = replace(rule, costs=[row[::-1] for row in rule.costs])
    if rule.action_prices:
        rule = replace(rule, action_prices=rule.action_prices[::-1])
    promise = model.promise
    if promise:
        promise = replace(promise, constant=1 - promise.constant)
    capacity = model.capacity
    limits = actions_of(as_written).limits(capacity)
    if limits and "=" not in str(capacity):
        # A bare capacity limits the second action, which is now the other one.
        capacity = f"{limits[0].action}={capacity}"
    return replace(model, table=table, rule=rule, promise=promise, capacity=capacity)


def _with_other_rows_flagged(model: Model, promise: Promise) -> Model:
    """The model with each share flagged turned round: the rows that escaped the constant action counted as flagged."""
    usual = model.usual_scores
    if usual:
        *edge_lows, flagged_low = usual.lows
        *edge_highs, flagged_high = usual.highs
        usual = replace(usual, lows=[*edge_lows, 1 - flagged_high], highs=[*edge_highs, 1 - flagged_low])
    return replace(model, promise=replace(promise, flagged=1 - promise.flagged), usual_scores=usual)


def _prices_as_odds(rule: DecisionRule, passing: float, flagging: float) -> list[float]:
    """Prices in money, as the odds of the score at which they make both actions cost the same."""
    (tn, fp), (fn, tp) = np.array(rule.costs) + np.array([passing, flagging]) * (1 + _PRICE_MARGIN)
    cost = np.clip((fn - tp) / (fn - tp + fp - tn), 0, 1)
    odds_at_cut = odds(rule.thresholds(np.array([cost])).clip(0, 1)).item()
    return [0.0, odds_at_cut] if flagging else [1 / odds_at_cut, 0.0]
