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

# The specification of the costs that the returns of trades imply.
FROM_DATA = "from-data"


@dataclass(frozen=True, eq=False)
class Costs:
    """What each action costs under each outcome, and any capacity: one entry of `study.costs`, for one dataset."""

    # The entry as the user wrote it, or its short name.
    spec: str
    # The costs c that training and the metrics go by. For per-row costs and tables, their spread.
    cost_set: CostSet
    # Set where the costs name a column, so that each row has its own.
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
        """The actions that a row can get."""
        return actions_of(self.table)

    @property
    def is_binary(self) -> bool:
        """Whether there are two labels and two actions."""
        return self.actions.is_binary

    @property
    def matrix(self) -> np.ndarray:
        """The mean costs as (outcomes, actions), for costs that are not per row."""
        return self.table.matrix if self.table else self.cost_set.matrix

    @property
    def limited(self) -> list[int]:
        """The action that each limit is on."""
        return [self.actions.limited_by(limit) for limit in self.limits]

    @property
    def has_thresholds(self) -> bool:
        """Whether each cost of the set has one threshold for all rows, if the cost is known when deciding."""
        return self.is_binary and self.per_row is None

    @property
    def values(self) -> np.ndarray:
        """The costs c of the cost set."""
        return self.cost_set.values

    @property
    def in_money(self) -> bool:
        """Whether losses are amounts that the user gave. A built-in table only counts errors."""
        if self.table:
            return not self.table.built_in
        return self.has_amounts

    @property
    def has_amounts(self) -> bool:
        """Whether losses are on a scale of their own, and not on that of c."""
        return self.per_row is not None or self.cost_set.stakes is not None

    @property
    def known_by_row(self) -> bool:
        """Whether each row has its own amounts, and they are there when the row is decided."""
        return self.per_row is not None and self.per_row.known

    @property
    def key(self) -> str:
        """A digest that is equal for costs that mean the same. Trial ids are made from it, so it must not change."""
        if self.fixed_key:
            return self.fixed_key
        numbers = list(self.values)
        if self.cost_set.stakes is not None:
            numbers.extend(self.cost_set.stakes)
        if any(self.cost_set.correct):
            numbers.extend(self.cost_set.correct)
        return digest(_as_key_texts(numbers), self.per_row.key if self.per_row else "None")

    def describe(self) -> str:
        """The costs and the capacity, in sentences."""
        sentences = [self.cost_set.description]
        if self.is_binary:
            lowest = self.values.min()
            highest = self.values.max()
            spread = "" if lowest == highest else f", from {lowest:.3g} to {highest:.3g}"
            sentences.append(f"So c = miss / (miss + false alarm) averages {self.values.mean():.3g}{spread}")
        sentences += [self.actions.at_most(limit) for limit in self.limits]
        return ". ".join(sentences) + "."


def table_key(table: CostTable, break_evens: np.ndarray) -> str:
    """The key of a table as it was written, with the costs at which its best action changes."""
    return digest(_as_key_texts(break_evens), table.key)


def _as_key_texts(numbers: Iterable[float]) -> list[str]:
    """The numbers to ten digits, so that rounding does not change a key."""
    return [f"{number:.10g}" for number in numbers]


def costs_name(spec: str) -> str:
    """What reports and folders call a specification: itself, or a short name if it spells out a table."""
    spells_out_table = spec.lstrip().startswith("{")
    return f"table-{digest(spec)[:4]}" if spells_out_table else spec


def per_row_costs(spec: str, headers: Collection[str] | None = None) -> CostMatrix | None:
    """The cost matrix of a specification that names a column, or None for any other specification."""
    matrix = CostMatrix.parse(as_matrix(spec), headers)
    return matrix if matrix and matrix.columns else None


def same_costs(first: str, second: str) -> bool:
    """Whether two specifications mean the same, however they are spelt."""
    return first == second or _meaning(first) == _meaning(second)


def _meaning(spec: str) -> str:
    try:
        matrix = per_row_costs(spec)
        return matrix.key if matrix else Costs(spec, cost_set(spec)).key
    except InputError:
        # The specification names a file, or the data's own costs.
        return os.path.normpath(costs_name(spec).strip())


def amount_columns(
    specs: Iterable[str], headers: Collection[str] | None = None, tables: Iterable[CostTable] = ()
) -> dict[str, bool]:
    """The columns that the costs name, and whether each is known when deciding."""
    is_known = {}
    for table in tables:
        columns = table.with_headers(headers).columns if headers else table.columns
        for column in columns:
            is_known[column] = True
    for spec in specs:
        matrix = per_row_costs(spec, headers)
        if matrix is None:
            continue
        for column in matrix.columns:
            is_known[column] = matrix.known and is_known.get(column, True)
    return dict(sorted(is_known.items()))


def odd_amounts(values: np.ndarray, median: float) -> dict[str, np.ndarray]:
    """Masks of the rows whose amount is not used as it stands, by the words for what becomes of the amount."""
    return {
        f"with a blank amount, which costs as the median, {median:g}": np.isnan(values),
        "with a negative amount, which costs as 0 outside abs()": values < 0,
    }


def row_cost_set(matrix: CostMatrix, row_costs: np.ndarray, size: int, weights: np.ndarray | None = None) -> CostSet:
    """The spread of c over the rows, for the methods and metrics that need a cost set."""
    if_negative = row_costs[:, 0]
    if_positive = row_costs[:, 1]
    miss = np.maximum(if_positive[:, PASS] - if_positive[:, FLAG], 0)
    alarm = np.maximum(if_negative[:, FLAG] - if_negative[:, PASS], 0)
    stakes = miss + alarm
    has_stake = stakes > 0
    if weights is not None:
        has_stake &= weights > 0
    if not has_stake.any():
        raise InputError("a miss and a false alarm both cost 0 in every row")

    costs = miss[has_stake] / stakes[has_stake]
    if weights is None:
        values = np.quantile(costs, quantile_levels(size))
    else:
        values = np.quantile(costs, quantile_levels(size), weights=weights[has_stake], method="inverted_cdf")
    timing = "known when deciding" if matrix.known else "known only afterwards"
    return CostSet(values, f"{matrix} (each row's own, {timing})")


def daily_cost_set(days: np.ndarray, labels: np.ndarray, returns: np.ndarray, size: int) -> CostSet:
    """The cost set of trades. A wrong action loses the stake, so a day's mean stakes are its costs of the errors."""
    # A cell is the trades of one day and one label.
    cells = 2 * days + labels
    cell_count = 2 * (int(days.max()) + 1)
    with np.errstate(invalid="ignore"):
        mean_stakes = np.bincount(cells, np.abs(returns), cell_count) / np.bincount(cells, minlength=cell_count)
    alarm, miss = mean_stakes.reshape(-1, 2).T
    has_both_labels = np.isfinite(miss + alarm)
    if not has_both_labels.any():
        raise InputError("no training day has both a winning and a losing trade, so the data implies no costs")
    daily_costs = from_amounts(miss[has_both_labels], alarm[has_both_labels], FROM_DATA).values
    values = np.quantile(daily_costs, quantile_levels(size))
    return CostSet(values, f"{size} quantiles of the daily stakes' ratio, over {has_both_labels.sum()} training days")
