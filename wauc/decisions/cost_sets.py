"""Cost sets. A miss costs c and a false alarm 1 - c."""

import re
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, suggest
from .cost_matrix import ENTRIES, CostMatrix

DEFAULT_SIZE = 50
# Training takes time for each cost, so a larger sample is pooled into this many.
_MOST = 200
_LAWS = {"normal": "mean, sd", "uniform": "low, high", "beta": "a, b"}
_CALL = re.compile(r"(\w+)\s*\((.*)\)")
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_AMOUNT = rf"({_NUMBER}(?:\s*(?:\.\.|to|-)\s*{_NUMBER})?)"
_PRICED = r"\s*(?:=|costs?)?\s*"
_MONEY = re.compile(
    rf"(?:a\s+)?miss{_PRICED}{_AMOUNT}\s*(?:,|;|,?\s*and)\s*(?:a\s+)?(?:false[ _-])?alarm{_PRICED}{_AMOUNT}\.?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class CostSet:
    """Equally likely costs. `stakes` is miss plus false alarm in money, where that is known."""

    values: np.ndarray
    description: str
    stakes: np.ndarray | None = None
    # The mean costs of a catch and of a rightly passed row. An error's amount is what it costs beyond these.
    correct: tuple[float, float] = (0.0, 0.0)
    # The specification that gives just this set, if there is one.
    spec: str = ""

    @property
    def name(self) -> str:
        return self.spec or self.description or f"{len(self):,} costs of mean {self.mean:.4g}"

    @property
    def mean(self) -> float:
        """The mean of c. Losses are linear in c, so one who does not yet know it does best to decide at this."""
        return float(np.average(self.values, weights=self.stakes))

    @property
    def stakes_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.stakes is None else self.stakes

    @property
    def matrix(self) -> np.ndarray:
        """The mean costs, as (outcomes, actions)."""
        miss, alarm = self.stakes_or_ones.mean() * np.array([self.mean, 1 - self.mean])
        tp, tn = self.correct
        return np.array([[tn, tn + alarm], [tp + miss, tp]])

    def __array__(self, dtype: None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype)

    def __len__(self) -> int:
        return len(self.values)


def as_costs(costs: "ArrayLike | CostSet") -> np.ndarray:
    """A checked vector of costs, from numbers, a `CostSet` or a specification."""
    if isinstance(costs, str):
        return cost_set(costs).values
    try:
        values = np.atleast_1d(np.asarray(costs, dtype=np.float64))
    except (TypeError, ValueError):
        raise InputError(f"costs must be numbers or one specification, such as 'beta(2,4)'; got {costs!r}") from None
    if values.ndim != 1 or values.size == 0:
        raise InputError(f"costs must be a non-empty list of numbers, got shape {values.shape}")
    outside = values[~((values >= 0) & (values <= 1))]
    if outside.size:
        raise InputError(f"a cost is miss / (miss + false alarm), so it lies in [0, 1]; got {outside[0]:g}")
    return values


def as_cost_set(costs: "ArrayLike | CostSet") -> CostSet:
    """A `CostSet` as it is, or numbers as a sample of equally likely costs."""
    if isinstance(costs, CostSet):
        return costs
    sample = CostSet(np.sort(as_costs(costs)), "")
    return pooled(replace(sample, description=sample.name))


def cost_set(spec: str | float, size: int = DEFAULT_SIZE, seed: int | None = None) -> CostSet:
    """Read `normal(0.5,1)`, `uniform(0.5,1)`, `beta(2,4)`, `0.9` or `fn=200..500,fp=10,tp=10`.

    A distribution gives its `size` mid-quantiles, or random draws when `seed` is given.
    """
    if size < 1:
        raise InputError(f"a cost set needs at least one value, got size {size}")
    text = str(spec).strip()
    return replace(_parsed(text, size, seed), spec=text if (size, seed) == (DEFAULT_SIZE, None) else "")


def _parsed(text: str, size: int, seed: int | None) -> CostSet:
    levels = _levels(size, seed)
    if call := _CALL.fullmatch(text):
        values = _quantiles(call[1].lower(), call[2], levels)
        taken = "quantiles" if seed is None else f"draws (seed {seed})"
        clipped = ", clipped to [0, 1]" if call[1].lower() == "normal" else ""
        return CostSet(values, f"{size} {taken} of {text}{clipped}")
    if matrix := CostMatrix.parse(as_matrix(text)):
        return matrix_cost_set(matrix, size, seed)
    try:
        value = float(text)
    except ValueError:
        raise InputError(
            f"cannot read the costs {text!r}. Write normal(0.5,1), uniform(0.5,1), beta(2,4), "
            "one number, or amounts such as miss=200..500,alarm=10"
        ) from None
    return CostSet(as_costs(value), f"a miss costs {value:g} and a false alarm {1 - value:g}")


def as_matrix(spec: str) -> str:
    """The specification, with amounts that are given in a sentence written as fn and fp."""
    money = _MONEY.fullmatch(spec.strip())
    return f"fn={money[1]},fp={money[2]}" if money else spec


def quantile_levels(size: int) -> np.ndarray:
    return (np.arange(size) + 0.5) / size


def from_amounts(miss: np.ndarray, alarm: np.ndarray, description: str) -> CostSet:
    """The cost set of paired amounts of money."""
    stakes = miss + alarm
    if (miss < 0).any() or (alarm < 0).any() or not (np.isfinite(stakes) & (stakes > 0)).all():
        raise InputError(f"{description}: amounts must be finite, not negative, and not both zero")
    order = np.argsort(miss / stakes, kind="stable")
    return CostSet((miss / stakes)[order], description, stakes[order])


def pooled(costs: CostSet) -> CostSet:
    """A large sorted sample as the means of equal shares of it, which keep the mean cost of each kind of error."""
    if len(costs) <= _MOST:
        return costs

    def means(values: np.ndarray) -> np.ndarray:
        totals = np.interp(np.linspace(0, len(values), _MOST + 1), np.arange(len(values) + 1), np.cumsum([0, *values]))
        return np.maximum(np.diff(totals) * _MOST / len(values), 0)

    misses, alarms = (means(costs.stakes_or_ones * share) for share in (costs.values, 1 - costs.values))
    fewer = from_amounts(misses, alarms, f"{costs.description}, pooled into {_MOST}")
    return replace(fewer, stakes=None) if costs.stakes is None else fewer


def _quantiles(law: str, arguments: str, levels: np.ndarray) -> np.ndarray:
    if law not in _LAWS:
        raise InputError(f"unknown cost distribution {law!r}. {suggest(law, _LAWS)}")
    try:
        first, second = (float(part) for part in arguments.split(","))
    except ValueError:
        raise InputError(f"{law}({arguments}) needs two numbers: {law}({_LAWS[law]})") from None
    if not np.isfinite([first, second]).all():
        raise InputError(f"{law}({arguments}) needs finite numbers")
    if law == "normal":
        if second <= 0:
            raise InputError(f"normal({arguments}): the standard deviation must be above 0")
        return np.clip([NormalDist(first, second).inv_cdf(level) for level in levels], 0, 1)
    if law == "uniform":
        if not 0 <= first <= second <= 1:
            raise InputError(f"uniform({arguments}) needs 0 <= low <= high <= 1")
        return first + (second - first) * levels
    if min(first, second) <= 0:
        raise InputError(f"beta({arguments}): both shapes must be above 0")
    from scipy.special import betaincinv

    return betaincinv(first, second, levels)


def _levels(size: int, seed: int | None) -> np.ndarray:
    return quantile_levels(size) if seed is None else np.sort(np.random.default_rng(seed).random(size))


def matrix_cost_set(matrix: CostMatrix, size: int, seed: int | None) -> CostSet:
    """The cost set of a matrix of numbers and ranges."""
    levels = _levels(size, seed)
    if matrix.columns:
        raise InputError(f"these costs name the column {matrix.columns[0]!r}, and there is no table here to hold it")
    if not any(amount.half_width for amount in matrix.entries.values()):
        levels = levels[:1]
    # A golden-ratio shuffle pairs two ranges as independent ones would be, without luck.
    shuffled = levels[np.argsort(np.argsort(np.arange(len(levels)) * 0.6180339887498949 % 1))]
    # The two entries of flagging share their fee, so their ranges move together.
    pairing = {"fn": levels, "fp": shuffled, "tp": shuffled, "tn": levels}
    amounts = {key: amount.at(pairing[key]) for key, amount in matrix.entries.items()}
    fn, fp, tp, tn = (amounts.get(key, np.zeros(len(levels))) for key in ENTRIES)
    if (fn < tp).any() or (fp < tn).any():
        raise InputError(f"{matrix}: a right decision must not cost more than the wrong one")
    return replace(from_amounts(fn - tp, fp - tn, str(matrix)), correct=(float(tp.mean()), float(tn.mean())))
