"""Costs as users give them: a distribution, amounts, a file of samples, columns, or the data's own."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..capacity import Capacity
from ..common.files import digest
from ..common.messages import counted
from ..cost_matrix import Columns, CostMatrix
from ..costs import CostSet, as_matrix, cost_set, from_amounts, quantile_levels
from ..errors import InputError
from ..settings.schema import StudySection
from .dataset import SPLITS, Dataset
from .table.cost_file import read_cost_file

FROM_DATA = "from-data"
# What a taken trade earns, in Jane Street data: weight times response.
RETURN = "trade return"


@dataclass(frozen=True, eq=False)
class Costs:
    """One entry of `study.costs`, made concrete for one dataset."""

    spec: str
    cost_set: CostSet
    per_row: CostMatrix | None = None
    # No part of the key: it changes what is flagged, and not what is trained or chosen.
    capacity: Capacity | None = None

    @property
    def values(self) -> np.ndarray:
        return self.cost_set.values

    @property
    def stakes(self) -> np.ndarray | None:
        return self.cost_set.stakes

    @property
    def mean(self) -> float:
        return self.cost_set.mean

    @property
    def in_money(self) -> bool:
        return self.per_row is not None or self.stakes is not None

    @property
    def key(self) -> str:
        """Equal for costs that mean the same, however they were written."""
        stakes = () if self.stakes is None else self.stakes
        values = (*self.values, *stakes, *self.cost_set.correct * any(self.cost_set.correct))
        return digest([f"{value:.10g}" for value in values], self.per_row.key if self.per_row else "None")

    def describe(self) -> str:
        values = self.values
        spread = "" if values.min() == values.max() else f", from {values.min():.3g} to {values.max():.3g}"
        limited = f" At most {self.capacity} are flagged." if self.capacity else ""
        mean = f"So c = miss / (miss + false alarm) averages {values.mean():.3g}{spread}."
        return f"{self.cost_set.description}. {mean}{limited}"


def per_row_costs(spec: str, headers: Collection[str] | None = None) -> CostMatrix | None:
    """None unless the costs name a column."""
    matrix = CostMatrix.parse(as_matrix(spec), headers)
    return matrix if matrix and matrix.columns else None


def row_cost_set(matrix: CostMatrix, columns: Columns, rows: int, size: int) -> CostSet:
    """The spread of c over the rows, for the methods and metrics that need a cost set."""
    fn, fp, tp, tn = matrix.of(columns, rows)
    miss, alarm = np.maximum(fn - tp, 0), np.maximum(fp - tn, 0)
    if not (staked := miss + alarm > 0).any():
        raise InputError("a miss and a false alarm both cost 0 in every row")
    timing = "known when deciding" if matrix.known else "known only afterwards"
    values = np.quantile(miss[staked] / (miss + alarm)[staked], quantile_levels(size))
    return CostSet(values, f"{matrix} (each row's own, {timing})")


def odd_amounts(values: np.ndarray, median: float) -> Mapping[str, np.ndarray]:
    """The rows whose amount is not used as it stands, by what becomes of it."""
    return {
        f"with a blank amount, which costs as the median, {median:g}": np.isnan(values),
        "with a negative amount, which costs as 0 outside abs()": values < 0,
    }


def amount_columns(specs: Iterable[str], headers: Collection[str] | None = None) -> dict[str, bool]:
    """The columns that the costs name, and whether each is known when deciding."""
    known: dict[str, bool] = {}
    for costs in filter(None, (per_row_costs(spec, headers) for spec in specs)):
        known |= {column: costs.known and known.get(column, True) for column in costs.columns}
    return dict(sorted(known.items()))


def read_cost_set(spec: str, path: Path, size: int = 50, seed: int | None = None) -> CostSet:
    """`path` is where `spec` points, should it be a file's name."""
    if is_file(path):
        return read_cost_file(path)
    if re.search(r"/|\.(csv|tsv|txt|parquet|gz)$", spec, re.IGNORECASE) and not re.search(r"[(=]", spec):
        raise InputError(f"the file of costs {path} does not exist")
    return cost_set(spec, size, seed)


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False


def study_costs(section: StudySection, data: Dataset, locate: Callable[[str], Path]) -> list[Costs]:
    resolved = [resolve_costs(it, locate(it), data, section.cost_set_size, section.cost_seed) for it in section.costs]
    return [with_capacity(costs, section.capacity, data) for costs in resolved]


def with_capacity(costs: Costs, spec: str | None, data: Dataset) -> Costs:
    if (capacity := Capacity.parse(spec)) and capacity.per:
        data.queues("test", capacity.per)
    return replace(costs, capacity=capacity)


def resolve_costs(spec: str, path: Path, data: Dataset, size: int, seed: int | None) -> Costs:
    if spec == FROM_DATA:
        return Costs(spec, _daily_costs(data, size))
    if per_row := per_row_costs(spec, data.headers if per_row_costs(spec) else None):
        splits = ("train", "val") if data.folds > 1 else ("train",)
        rows = sum(data.counts[split]["rows"] for split in splits)
        columns = {name: np.concatenate([data.amount(split, name) for split in splits]) for name in per_row.columns}
        spread, told = row_cost_set(per_row, columns.__getitem__, rows, size), []
        for name in per_row.columns:
            odd = odd_amounts(np.concatenate([data.column(it, name) for it in SPLITS]), data.median(name))
            told += [f"{name}: {counted(int(it.sum()), 'row')} {what}" for what, it in odd.items() if it.any()]
        return Costs(spec, replace(spread, description="; ".join([spread.description, *told])), per_row)
    return Costs(spec, read_cost_set(spec, path, size, seed))


def _daily_costs(data: Dataset, size: int) -> CostSet:
    """A wrong action loses the trade's stake, so a day's mean stakes are its costs of a miss and a false alarm."""
    if RETURN not in data.amounts:
        raise InputError(f"the costs {FROM_DATA!r} exist only for Jane Street data")
    days, labels, stakes = data.array("train", "groups"), data.array("train", "y"), np.abs(data.amount("train", RETURN))
    cells, length = 2 * days + labels, 2 * (int(days.max()) + 1)
    with np.errstate(invalid="ignore"):
        alarm, miss = (np.bincount(cells, stakes, length) / np.bincount(cells, minlength=length)).reshape(-1, 2).T
    usable = np.isfinite(miss + alarm)
    if not usable.any():
        raise InputError("no training day has both a winning and a losing trade, so the data implies no costs")
    values = np.quantile(from_amounts(miss[usable], alarm[usable], FROM_DATA).values, quantile_levels(size))
    return CostSet(values, f"{size} quantiles of the daily stakes' ratio, over {usable.sum()} training days")
