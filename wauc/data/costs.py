"""Costs as users give them: a distribution, amounts, a file of samples, columns, or the data's own."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..common.files import digest
from ..costs import CostSet, cost_set, from_amounts, quantile_levels
from ..errors import InputError
from ..settings.schema import StudySection
from .dataset import Dataset
from .table.cost_file import read_cost_file
from .table.sheet import normal_name

FROM_DATA = "from-data"
# What a taken trade earns, in Jane Street data: weight times response.
RETURN = "trade return"
_PER_ROW = re.compile(
    r"(?i)\s*miss\s*=(.+?),\s*(?:false[ _-])?alarm\s*=(.+?)(?:,\s*known\s*=\s*(yes|no|true|false))?\s*"
)
_FACTOR = re.compile(r"(?i)\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*(?:\*(.+))?")
_RANGE = re.compile(r"\s*[-+\d.e]+\s*(?:\.\.|to|-)\s*[-+\d.e]+\s*|\s*-[\d.]+\s*")
# Gives a column's values by its name.
Columns = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class Amount:
    factor: float
    column: str | None

    def of(self, columns: Columns, rows: int) -> np.ndarray:
        return self.factor * (columns(self.column) if self.column else np.ones(rows))

    def __str__(self) -> str:
        if self.column is None:
            return f"{self.factor:g}"
        return f"the row's {self.column!r}" if self.factor == 1 else f"{self.factor:g} times the row's {self.column!r}"


@dataclass(frozen=True)
class RowCosts:
    """`known` means that the amounts are there when the decision is made."""

    miss: Amount
    alarm: Amount
    known: bool

    @classmethod
    def parse(cls, spec: str) -> "RowCosts | None":
        """None unless the costs name a column."""
        if not (match := _PER_ROW.fullmatch(spec)):
            return None
        amounts = []
        for text in match[1], match[2]:
            if number := _FACTOR.fullmatch(text):
                amounts.append(Amount(float(number[1]), number[2] and normal_name(number[2])))
            elif not _RANGE.fullmatch(text):
                amounts.append(Amount(1.0, normal_name(text)))
        if not any(amount.column for amount in amounts):
            return None
        if len(amounts) < 2:
            raise InputError(f"{spec!r}: beside a column, the other cost must be a column or one number, not negative")
        return cls(amounts[0], amounts[1], (match[3] or "yes").lower() in ("yes", "true"))

    @property
    def columns(self) -> list[str]:
        return [amount.column for amount in (self.miss, self.alarm) if amount.column]

    def amounts(self, columns: Columns, rows: int) -> tuple[np.ndarray, np.ndarray]:
        return self.miss.of(columns, rows), self.alarm.of(columns, rows)

    def as_cost_set(self, columns: Columns, rows: int, size: int) -> CostSet:
        """The spread of c over the rows, for the methods and metrics that need a cost set."""
        miss, alarm = self.amounts(columns, rows)
        staked = miss + alarm > 0
        if not staked.any():
            raise InputError("a miss and a false alarm both cost 0 in every row")
        timing = "known when deciding" if self.known else "known only afterwards"
        values = np.quantile(miss[staked] / (miss + alarm)[staked], quantile_levels(size))
        return CostSet(values, f"a miss costs {self.miss}, a false alarm {self.alarm} ({timing})")


@dataclass(frozen=True, eq=False)
class Costs:
    """One entry of `study.costs`, made concrete for one dataset."""

    spec: str
    cost_set: CostSet
    per_row: RowCosts | None = None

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
        return digest([f"{value:.10g}" for value in (*self.values, *stakes)], repr(self.per_row))

    def describe(self) -> str:
        values = self.values
        spread = "" if values.min() == values.max() else f", from {values.min():.3g} to {values.max():.3g}"
        return f"{self.cost_set.description}. So c = miss / (miss + false alarm) averages {values.mean():.3g}{spread}."


def amount_columns(specs: Iterable[str]) -> dict[str, bool]:
    """The columns that the costs name, and whether each is known when deciding."""
    known: dict[str, bool] = {}
    for costs in filter(None, map(RowCosts.parse, specs)):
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
    return [resolve_costs(spec, locate(spec), data, section.cost_set_size, section.cost_seed) for spec in section.costs]


def resolve_costs(spec: str, path: Path, data: Dataset, size: int, seed: int | None) -> Costs:
    if spec == FROM_DATA:
        return Costs(spec, _daily_costs(data, size))
    if per_row := RowCosts.parse(spec):
        splits = ("train", "val") if data.folds > 1 else ("train",)
        rows = sum(data.counts[split]["rows"] for split in splits)
        columns = {name: np.concatenate([data.amount(split, name) for split in splits]) for name in per_row.columns}
        return Costs(spec, per_row.as_cost_set(columns.__getitem__, rows, size), per_row)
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
