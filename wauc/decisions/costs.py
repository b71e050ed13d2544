"""The costs of one comparison: constant, distributed or each row's own, with any capacity."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from ..common.files import digest
from ..errors import InputError
from .actions import FLAG, PASS
from .capacity import Limit
from .cost_matrix import CostMatrix
from .cost_sets import CostSet, as_matrix, cost_set, from_amounts, quantile_levels
from .cost_table import CostTable
from .naming import Actions, actions_of

FROM_DATA = "from-data"


@dataclass(frozen=True, eq=False)
class Costs:
    """One entry of `study.costs`, made concrete for one dataset."""

    spec: str
    cost_set: CostSet
    per_row: CostMatrix | CostTable | None = None
    # The capacity. No part of the key: it changes what is decided, and not what is trained or chosen.
    limits: tuple[Limit, ...] = ()
    # Set where the user named the actions. Its labels are in the order of the outcomes.
    table: CostTable | None = None
    # With more than two classes: each one's cost set against the rest, as (classes, costs).
    by_class: np.ndarray | None = None
    # Whether rows are decided one at a time, so that a capacity holds only on average.
    live: bool = False
    # Set where the key is not that of `cost_set` and `per_row`.
    fixed_key: str = ""
    # Whether the study selects by profit. The costs then shape training and the metrics, and returns decide the trades.
    for_profit: bool = False

    @property
    def actions(self) -> Actions:
        return actions_of(self.table)

    @property
    def is_binary(self) -> bool:
        return self.actions.is_binary

    @property
    def matrix(self) -> np.ndarray:
        """The mean costs as (outcomes, actions), unless each row has its own."""
        return (self.table or self.cost_set).matrix

    @property
    def limited(self) -> list[int]:
        """The actions that have a limit."""
        return list(map(self.actions.limited_by, self.limits))

    @property
    def has_thresholds(self) -> bool:
        """Whether each cost of the set has one threshold for all rows, if the cost is known when deciding."""
        return self.is_binary and self.per_row is None

    @property
    def values(self) -> np.ndarray:
        return self.cost_set.values

    @property
    def in_money(self) -> bool:
        return not self.table.built_in if self.table else self.has_amounts

    @property
    def has_amounts(self) -> bool:
        """Whether losses are on a scale of their own, and not on that of c."""
        return self.per_row is not None or self.cost_set.stakes is not None

    @property
    def known_by_row(self) -> bool:
        """Whether each row's own amounts are there when it is decided."""
        return self.per_row is not None and self.per_row.known

    @property
    def key(self) -> str:
        """A digest that is equal for costs that mean the same, however they were written."""
        if self.fixed_key:
            return self.fixed_key
        stakes = () if self.cost_set.stakes is None else self.cost_set.stakes
        correct = self.cost_set.correct if any(self.cost_set.correct) else ()
        numbers = [f"{number:.10g}" for number in (*self.values, *stakes, *correct)]
        return digest(numbers, self.per_row.key if self.per_row else "None")

    def describe(self) -> str:
        sentences, values = [self.cost_set.description], self.values
        if self.is_binary:
            spread = "" if values.min() == values.max() else f", from {values.min():.3g} to {values.max():.3g}"
            sentences.append(f"So c = miss / (miss + false alarm) averages {values.mean():.3g}{spread}")
        return ". ".join([*sentences, *map(self.actions.at_most, self.limits)]) + "."


def table_key(table: CostTable, break_evens: np.ndarray) -> str:
    """The key of a table as it was written, with the costs at which its best action changes."""
    return digest([f"{number:.10g}" for number in break_evens], table.key)


def costs_name(spec: str) -> str:
    """What reports and folders call a specification. A table that is written out in it is too long for that."""
    return f"table-{digest(spec)[:4]}" if spec.lstrip().startswith("{") else spec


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


def row_cost_set(matrix: CostMatrix, row_costs: np.ndarray, size: int, weights: np.ndarray | None = None) -> CostSet:
    """The spread of c over the rows, for the methods and metrics that need a cost set."""
    miss = np.maximum(row_costs[:, 1, PASS] - row_costs[:, 1, FLAG], 0)
    alarm = np.maximum(row_costs[:, 0, FLAG] - row_costs[:, 0, PASS], 0)
    staked = (miss + alarm > 0) & (weights is None or weights > 0)
    if not staked.any():
        raise InputError("a miss and a false alarm both cost 0 in every row")
    timing = "known when deciding" if matrix.known else "known only afterwards"
    ratios, levels = miss[staked] / (miss + alarm)[staked], quantile_levels(size)
    if weights is None:
        values = np.quantile(ratios, levels)
    else:
        values = np.quantile(ratios, levels, weights=weights[staked], method="inverted_cdf")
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
