"""Cost sets. A miss costs c and a false alarm 1 - c."""

import re
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from .cost_matrix import OUTCOMES, CostMatrix
from .errors import InputError, suggest

__all__ = ["CostSet", "cost_set"]

DEFAULT_SIZE = 50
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

    @property
    def mean(self) -> float:
        """Losses are linear in c, so one who does not yet know the cost does best to decide at its mean."""
        return float(np.average(self.values, weights=self.stakes))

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


def cost_set(spec: str | float, size: int = DEFAULT_SIZE, seed: int | None = None) -> CostSet:
    """Read `normal(0.5,1)`, `uniform(0.5,1)`, `beta(2,4)`, `0.9` or `fn=200..500,fp=10,tp=10`.

    A distribution gives its `size` mid-quantiles, or random draws when `seed` is given.
    """
    if size < 1:
        raise InputError(f"a cost set needs at least one value, got size {size}")
    text = str(spec).strip()
    levels = quantile_levels(size) if seed is None else np.sort(np.random.default_rng(seed).random(size))
    if call := _CALL.fullmatch(text):
        values = _quantiles(call[1].lower(), call[2], levels)
        taken = "quantiles" if seed is None else f"draws (seed {seed})"
        clipped = ", clipped to [0, 1]" if call[1].lower() == "normal" else ""
        return CostSet(values, f"{size} {taken} of {text}{clipped}")
    if matrix := CostMatrix.parse(as_matrix(text)):
        return _priced(matrix, levels)
    try:
        value = float(text)
    except ValueError:
        raise InputError(
            f"cannot read the costs {text!r}. Write normal(0.5,1), uniform(0.5,1), beta(2,4), "
            "one number, or amounts such as miss=200..500,alarm=10"
        ) from None
    return CostSet(as_costs(value), f"a miss costs {value:g} and a false alarm {1 - value:g}")


def as_matrix(spec: str) -> str:
    """Amounts that are given in a sentence, as fn and fp."""
    return f"fn={money[1]},fp={money[2]}" if (money := _MONEY.fullmatch(spec.strip())) else spec


def quantile_levels(size: int) -> np.ndarray:
    return (np.arange(size) + 0.5) / size


def from_amounts(miss: np.ndarray, alarm: np.ndarray, description: str) -> CostSet:
    """The cost set of paired amounts of money."""
    stakes = miss + alarm
    if (miss < 0).any() or (alarm < 0).any() or not (np.isfinite(stakes) & (stakes > 0)).all():
        raise InputError(f"{description}: amounts must be finite, not negative, and not both zero")
    order = np.argsort(miss / stakes, kind="stable")
    return CostSet((miss / stakes)[order], description, stakes[order])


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


def _priced(matrix: CostMatrix, levels: np.ndarray) -> CostSet:
    if matrix.columns:
        raise InputError(f"these costs name the column {matrix.columns[0]!r}, and there is no table here to hold it")
    if not any(amount.half_width for amount in matrix.entries.values()):
        levels = levels[:1]
    # A golden-ratio shuffle pairs two ranges as independent ones would be, without luck.
    shuffled = levels[np.argsort(np.argsort(np.arange(len(levels)) * 0.6180339887498949 % 1))]
    # The two outcomes of flagging share their fee, so their ranges move together.
    fn, fp, tp, tn = (
        matrix.entries[key].at(shuffled if key[1] == "p" else levels) if key in matrix.entries else 0 * levels
        for key in OUTCOMES
    )
    if (fn < tp).any() or (fp < tn).any():
        raise InputError(f"{matrix}: a right decision must not cost more than the wrong one")
    return replace(from_amounts(fn - tp, fp - tn, str(matrix)), correct=(float(tp.mean()), float(tn.mean())))
