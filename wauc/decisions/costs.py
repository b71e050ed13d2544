"""The costs of one comparison: constant, distributed or each row's own, with any capacity."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..common.files import digest
from ..common.names import normal_name
from ..errors import InputError
from .actions import FLAG, PASS
from .capacity import Capacity, limits_text, parse_limits
from .cost_matrix import CostMatrix
from .cost_sets import CostSet, as_matrix, cost_set, from_amounts, quantile_levels
from .cost_table import CostTable

FROM_DATA = "from-data"


@dataclass(frozen=True, eq=False)
class Costs:
    """One entry of `study.costs`, made concrete for one dataset."""

    spec: str
    cost_set: CostSet
    per_row: CostMatrix | CostTable | None = None
    # No part of the key: it changes what is flagged, and not what is trained or chosen.
    capacity: Capacity | None = None
    # For any other actions than flag and pass. Its labels are in the order of the outcomes.
    table: CostTable | None = None
    # A table's capacities, in place of `capacity`. Each names its action.
    limits: tuple[Capacity, ...] = ()
    # With more than two classes: each one's cost set against the rest, as (classes, costs).
    by_class: np.ndarray | None = None
    # Whether rows are decided one at a time, so that a capacity holds only on average.
    live: bool = False

    @property
    def matrix(self) -> np.ndarray:
        """The mean costs as (outcomes, actions), unless each row has its own."""
        return self.table.matrix if self.table else self.cost_set.matrix

    @property
    def capacities(self) -> tuple[Capacity, ...]:
        """That of flagging, or those of a table's actions."""
        return (self.capacity,) if self.capacity else self.limits

    @property
    def limited(self) -> list[int]:
        """The actions that have a limit."""
        return [self.table.actions.index(str(limit.action)) for limit in self.limits] if self.table else []

    @property
    def values(self) -> np.ndarray:
        return self.cost_set.values

    @property
    def in_money(self) -> bool:
        if self.table:
            return not self.table.built_in
        return self.per_row is not None or self.cost_set.stakes is not None

    @property
    def known_by_row(self) -> bool:
        """Whether each row's own amounts are there when it is decided."""
        return self.per_row is not None and self.per_row.known

    @property
    def key(self) -> str:
        """A digest that is equal for costs that mean the same, however they were written."""
        if self.table:
            return digest([f"{number:.10g}" for number in self.values], self.table.key)
        stakes = () if self.cost_set.stakes is None else self.cost_set.stakes
        correct = self.cost_set.correct if any(self.cost_set.correct) else ()
        numbers = [f"{number:.10g}" for number in (*self.values, *stakes, *correct)]
        return digest(numbers, self.per_row.key if self.per_row else "None")

    def describe(self) -> str:
        if self.table:
            return " ".join([f"{self.cost_set.description}.", *(f"{spoken_limit(it)}." for it in self.limits)])
        values = self.values
        spread = "" if values.min() == values.max() else f", from {values.min():.3g} to {values.max():.3g}"
        limited = f" At most {self.capacity} are flagged." if self.capacity else ""
        mean = f"So c = miss / (miss + false alarm) averages {values.mean():.3g}{spread}."
        return f"{self.cost_set.description}. {mean}{limited}"


def spoken_limit(limit: Capacity) -> str:
    return f"At most {limit} get {limit.action}"


def costs_name(spec: str) -> str:
    """What reports and folders call a specification. A table that is written out in it is too long for that."""
    return f"table-{digest(spec)[:4]}" if spec.lstrip().startswith("{") else spec


def table_limits(spec: object, table: CostTable) -> tuple[Capacity, ...]:
    """The capacities, with their actions as the table spells them. Of two actions, a bare one limits the second."""
    limits, actions = [], {normal_name(action): action for action in table.actions}
    for limit in parse_limits(spec):
        if limit.action is None and len(actions) > 2:
            raise InputError(f"say which action the capacity limits, as in {table.actions[1]}={limits_text(spec)}")
        if (action := actions.get(normal_name(limit.action or table.actions[1]))) is None:
            fix = f"Its actions are {', '.join(table.actions[:30])}. Give another capacity, or `none`"
            raise InputError(f"the capacity limits {limit.action!r}, which the cost table lacks. {fix}")
        limits.append(replace(limit, action=action))
    if len(limits) == len(actions):
        raise InputError("the capacity limits every action. One must be left for the rows that get no other")
    return tuple(limits)


def per_row_costs(spec: str, headers: Collection[str] | None = None) -> CostMatrix | None:
    """The matrix of costs that name a column, and None for all others."""
    matrix = CostMatrix.parse(as_matrix(spec), headers)
    return matrix if matrix and matrix.columns else None


def same_costs(first: str, second: str) -> bool:
    """Whether two specifications mean the same, however they are spelt."""

    def meaning(spec: str) -> str:
        try:
            matrix = per_row_costs(spec)
            return matrix.key if matrix else Costs(spec, cost_set(spec)).key
        except InputError:
            # It names a file, or the data's own costs.
            return os.path.normpath(costs_name(spec).strip())

    return first == second or meaning(first) == meaning(second)


def amount_columns(
    specs: Iterable[str], headers: Collection[str] | None = None, tables: Iterable[CostTable] = ()
) -> dict[str, bool]:
    """The columns that the costs name, and whether each is known when deciding."""
    known = {name: True for table in tables for name in (table.with_headers(headers) if headers else table).columns}
    for matrix in filter(None, (per_row_costs(spec, headers) for spec in specs)):
        known |= {column: matrix.known and known.get(column, True) for column in matrix.columns}
    return dict(sorted(known.items()))


def odd_amounts(values: np.ndarray, median: float) -> dict[str, np.ndarray]:
    """The rows whose amount is not used as it stands, by what becomes of it."""
    return {
        f"with a blank amount, which costs as the median, {median:g}": np.isnan(values),
        "with a negative amount, which costs as 0 outside abs()": values < 0,
    }


def row_cost_set(matrix: CostMatrix, row_costs: np.ndarray, size: int) -> CostSet:
    """The spread of c over the rows, for the methods and metrics that need a cost set."""
    miss = np.maximum(row_costs[:, 1, PASS] - row_costs[:, 1, FLAG], 0)
    alarm = np.maximum(row_costs[:, 0, FLAG] - row_costs[:, 0, PASS], 0)
    staked = miss + alarm > 0
    if not staked.any():
        raise InputError("a miss and a false alarm both cost 0 in every row")
    timing = "known when deciding" if matrix.known else "known only afterwards"
    values = np.quantile(miss[staked] / (miss + alarm)[staked], quantile_levels(size))
    return CostSet(values, f"{matrix} (each row's own, {timing})")


def daily_cost_set(days: np.ndarray, labels: np.ndarray, returns: np.ndarray, size: int) -> CostSet:
    """The cost set of trades. A wrong action loses the stake, so a day's mean stakes are its costs of the errors."""
    cells, length = 2 * days + labels, 2 * (int(days.max()) + 1)
    with np.errstate(invalid="ignore"):
        mean_stakes = np.bincount(cells, np.abs(returns), length) / np.bincount(cells, minlength=length)
    alarm, miss = mean_stakes.reshape(-1, 2).T
    usable = np.isfinite(miss + alarm)
    if not usable.any():
        raise InputError("no training day has both a winning and a losing trade, so the data implies no costs")
    values = np.quantile(from_amounts(miss[usable], alarm[usable], FROM_DATA).values, quantile_levels(size))
    return CostSet(values, f"{size} quantiles of the daily stakes' ratio, over {usable.sum()} training days")
