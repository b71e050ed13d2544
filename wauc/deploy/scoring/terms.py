"""The costs and the capacity that one request is decided under."""

from functools import cached_property
from pathlib import Path
from typing import Any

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
from ...decisions.naming import actions_of
from ...errors import InputError
from ..parts import ModelParts


class Terms:
    def __init__(self, model: ModelParts, costs: Any = None, capacity: Any = None, live: bool | None = None) -> None:
        """None keeps the model's own costs, capacity and way of filling it."""
        self.model, self.rule = model, model.rule
        costs, capacity = as_spec(costs), model.capacity if capacity is None else capacity
        self.spec = self.described = model.costs if costs is None else str(costs)
        self.table = None if np.ndim(costs) else self._table(is_given=costs is not None)
        if self.table:
            self.rule, self.described = self.rule.under(None if self.table.columns else self.table), str(self.table)
        elif model.classes > 2:
            raise InputError(f"the model has {model.classes} classes, so give a cost table, `errors` or `balanced`")
        elif np.ndim(costs):
            given = as_cost_set(costs)
            self.rule, self.spec, self.described = self.rule.under(given), "", given.description
        elif self.rule.by_row or not same_costs(self.spec, model.costs):
            self._take_costs()
        self.actions = actions_of(self.table)
        self.limits = self.actions.limits(capacity)
        self.has_own_costs = costs is None or (same_costs(self.spec, model.costs) and not is_file(Path(self.spec)))
        # The capacity that is kept to only on average, if rows are decided one at a time.
        self.on_average: tuple[Limit, ...] = ()
        if self.limits and (model.live if live is None else live):
            if problem := self.why_not_live():
                raise InputError(problem)
            self.rule, self.on_average, self.limits = model.rule, self.limits, ()

    @cached_property
    def passing(self) -> int:
        """The action that lets a row through."""
        return self.model.passing_under(self.table)

    def why_not_live(self) -> str | None:
        """Why rows cannot be decided one at a time under these terms, if that is so."""
        model = self.model
        if not self.has_own_costs or self.limits != model.actions.limits(model.capacity):
            fix = "Set them in the study, where a capacity trains nothing; or give --no-live"
            return f"the cut for live decisions holds only for the model's own costs and capacity. {fix}"
        if not all(limit.is_rate for limit in self.limits):
            return "a number of rows in all cannot be filled one at a time. Give a share, or a number per day"
        if model.rule.action_prices is None:
            return "this model is of an earlier release, and has no cut for live decisions. Run `dvc repro -f`"
        return None

    def per_row(self, sheet: Sheet) -> CostMatrix | CostTable | None:
        """The costs as they read beside this sheet's headers, if they name a column."""
        if self.table:
            return self.table.with_headers(sheet.headers) if self.table.columns else None
        return per_row_costs(self.spec) and per_row_costs(self.spec, sheet.headers)

    def expected_costs(self, scores: np.ndarray, row_costs: np.ndarray | None) -> np.ndarray:
        """What each action is expected to cost, as (rows, actions). NaN where amounts are known only afterwards."""
        if self.rule.threshold is None:
            return self.rule.expected_costs(scores, row_costs)
        if self.model.promise is None or per_row_costs(self.spec):
            return np.full((len(scores), 2), np.nan)
        return self.rule.under(self.model.promise.cost_set).expected_costs(scores)

    def describe(self, on_average: tuple[Limit, ...]) -> str:
        """How rows are decided, if these of the limits are kept to only on average."""
        strict = [self.actions.at_most(limit) for limit in self.limits if limit not in on_average]
        if on_average:
            room = " and ".join(f"{limit} for {limit.action}" for limit in on_average)
            return ". ".join([f"Deciding each row alone, to fill {room} on average: {self.described}", *strict])
        how = "Deciding row by row" if self.rule.by_row else "Choosing the cheapest action"
        if self.rule.has_cut:
            how = f"Flagging scores above {self.rule.cut:.6g}, for the costs"
        return ". ".join([f"{how}: {self.described}", *strict])

    def _table(self, is_given: bool) -> CostTable | None:
        """A file that is named again is read again, as it may have been edited."""
        model, path = self.model, Path(self.spec)
        if not is_given or (same_costs(self.spec, model.costs) and not is_file(path)):
            return model.table

        def shares() -> np.ndarray:
            if model.class_shares is None:
                raise InputError("this model did not keep the shares of its classes. Export it again: `dvc repro -f`")
            return np.array(model.class_shares)

        table = table_for(self.spec, path, model.roles, shares)
        return table and table.with_flag_last(lambda name: model.medians.get(name, 1.0))

    def _take_costs(self) -> None:
        matrix = per_row_costs(self.spec)
        if matrix and not matrix.known:
            raise InputError("amounts that are known only afterwards cannot decide a row; add those costs to the study")
        if matrix:
            self.rule, self.described = self.rule.under(None), str(matrix)
        else:
            other = read_cost_set(self.spec, Path(self.spec))
            self.rule, self.described = self.rule.under(other), other.description
