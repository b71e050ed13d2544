"""The costs and the capacity that one request is decided under."""

from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...common.files import is_file
from ...data.cost_tables import as_spec, table_for
from ...data.costs import read_cost_set
from ...data.table.sheet import Sheet
from ...decisions.capacity import Limit
from ...decisions.cost_matrix import CostMatrix
from ...decisions.cost_sets import as_cost_set
from ...decisions.cost_table import CostTable
from ...decisions.costs import per_row_costs, same_costs
from ...decisions.rule import DecisionRule
from ...errors import InputError
from ..arguments import CapacityLike, CostsLike
from ..parts import ModelParts


class _RequestCosts(NamedTuple):
    """The costs of one request, with the model's rule under them."""

    # Empty for costs that were given as numbers.
    spec: str
    # The costs in words.
    description: str
    rule: DecisionRule
    table: CostTable | None = None
    # Whether these are the costs that the model was trained under.
    are_trained: bool = False


class Terms:
    """The costs and the capacity of one request. None keeps the model's own costs, capacity and way of filling it."""

    def __init__(
        self,
        model: ModelParts,
        costs: CostsLike | None = None,
        capacity: CapacityLike | None = None,
        live: bool | None = None,
    ) -> None:
        self.model = model
        self._costs = _read_costs(model, costs)
        self.table = self._costs.table
        self.has_trained_costs = self._costs.are_trained
        self.rule = self._costs.rule
        self.actions = model.actions_under(self.table)
        # The limits that the request's rows share.
        self.limits = self.actions.limits(model.capacity if capacity is None else capacity)
        # The limits that are kept to only on average, because rows are decided one at a time.
        self.live_limits: tuple[Limit, ...] = ()
        is_live = model.live if live is None else live
        if is_live and self.limits:
            self._go_live()

    def _go_live(self) -> None:
        """Has each row decided alone, at the prices that fill the limits on average."""
        problem = self.why_not_live()
        if problem:
            raise InputError(problem)
        # Only the model's own rule still has those prices.
        self.rule = self.model.rule
        self.live_limits = self.limits
        self.limits = ()

    @cached_property
    def passing(self) -> int:
        """The action that lets a row through."""
        return self.model.passing_under(self.table)

    def why_not_live(self) -> str | None:
        """Why rows cannot be decided one at a time under these terms, or None if they can."""
        model = self.model
        if not self.has_trained_costs or self.limits != model.actions.limits(model.capacity):
            fix = "Set them in the study, where a capacity trains nothing; or give --no-live"
            return f"the cut for live decisions holds only for the model's own costs and capacity. {fix}"
        if not all(limit.is_rate for limit in self.limits):
            return "a number of rows in all cannot be filled one at a time. Give a share, or a number per day"
        if model.rule.action_prices is None:
            return "this model is of an earlier release, and has no cut for live decisions. Run `dvc repro -f`"
        return None

    def per_row(self, sheet: Sheet) -> CostMatrix | CostTable | None:
        """The costs as they read beside this sheet's headers, or None if they name no column."""
        if self.table:
            return self.table.with_headers(sheet.headers) if self.table.columns else None
        if not per_row_costs(self._costs.spec):
            return None
        return per_row_costs(self._costs.spec, sheet.headers)

    def expected_costs(self, scores: np.ndarray, row_costs: np.ndarray | None) -> np.ndarray:
        """What each action is expected to cost, as (rows, actions). NaN where amounts are known only afterwards."""
        if self.rule.threshold is None:
            return self.rule.expected_costs(scores, row_costs)
        # A rule with a threshold holds no costs, but the promise has the mean prices.
        if self.model.promise is None or per_row_costs(self._costs.spec):
            return np.full((len(scores), 2), np.nan)
        return self.rule.under(self.model.promise.cost_set).expected_costs(scores)

    def describe(self, live_limits: tuple[Limit, ...]) -> str:
        """How rows are decided, in words, if `live_limits` are kept to only on average."""
        if live_limits:
            capacity = " and ".join(f"{limit} for {limit.action}" for limit in live_limits)
            how = f"Deciding each row alone, to fill {capacity} on average"
        elif self.rule.has_cut:
            how = f"Flagging scores above {self.rule.cut:.6g}, for the costs"
        elif self.rule.by_row:
            how = "Deciding row by row"
        else:
            how = "Choosing the cheapest action"
        enforced = [self.actions.at_most(limit) for limit in self.limits if limit not in live_limits]
        return ". ".join([f"{how}: {self._costs.description}", *enforced])


def _read_costs(model: ModelParts, costs: CostsLike | None) -> _RequestCosts:
    """The costs that a request gives, in any form; or the model's own, given None."""
    given = as_spec(costs)
    if np.ndim(given):
        _require_two_classes(model)
        cost_set = as_cost_set(given)
        return _RequestCosts("", cost_set.description, model.rule.under(cost_set))

    spec = model.costs if given is None else str(given)
    is_same_spec = same_costs(spec, model.costs)
    # A file of a table that is named again is read again, as it may have been edited.
    are_trained = given is None or (is_same_spec and not is_file(Path(spec)))
    table = model.table if are_trained else _read_table(model, spec)
    if table:
        rule = model.rule.under(None if table.columns else table)
        return _RequestCosts(spec, str(table), rule, table, are_trained)

    _require_two_classes(model)
    if is_same_spec and not model.rule.by_row:
        return _RequestCosts(spec, spec, model.rule, are_trained=are_trained)
    matrix = per_row_costs(spec)
    if not matrix:
        cost_set = read_cost_set(spec, Path(spec))
        return _RequestCosts(spec, cost_set.description, model.rule.under(cost_set), are_trained=are_trained)
    if not matrix.known:
        raise InputError("amounts that are known only afterwards cannot decide a row; add those costs to the study")
    return _RequestCosts(spec, str(matrix), model.rule.under(None), are_trained=are_trained)


def _require_two_classes(model: ModelParts) -> None:
    if model.classes > 2:
        raise InputError(f"the model has {model.classes} classes, so give a cost table, `errors` or `balanced`")


def _read_table(model: ModelParts, spec: str) -> CostTable | None:
    """The cost table that a specification spells out or names, or None for any other costs."""
    table = table_for(spec, Path(spec), model.roles, partial(_class_shares, model))
    return table.with_flag_last(model.typical_amount) if table else None


def _class_shares(model: ModelParts) -> np.ndarray:
    if model.class_shares is None:
        raise InputError("this model did not keep the shares of its classes. Export it again: `dvc repro -f`")
    return np.array(model.class_shares)
