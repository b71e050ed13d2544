"""Cost sets: the costs c that are held possible, where a miss costs c and a false alarm 1 - c."""

import re
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, suggest
from .cost_matrix import CostMatrix

# How many costs a distribution gives.
DEFAULT_SIZE = 50
# Training takes time for each cost, so a larger sample is pooled into this many.
_MOST_COSTS = 200
# The distributions, each with its parameters.
_DISTRIBUTIONS = {"normal": "mean, sd", "uniform": "low, high", "beta": "a, b"}
_DISTRIBUTION = re.compile(r"(?P<name>\w+)\s*\((?P<arguments>.*)\)")
# Its multiples, modulo 1, are spread as evenly as can be.
_GOLDEN_RATIO = 0.6180339887498949

_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_NUMBER_OR_RANGE = rf"{_NUMBER}(?:\s*(?:\.\.|to|-)\s*{_NUMBER})?"
_COSTS = r"\s*(?:=|costs?)?\s*"
# Amounts in a sentence, such as "a miss costs 200 to 500 and a false alarm 10".
_SENTENCE = re.compile(
    rf"(?:a\s+)?miss{_COSTS}(?P<miss>{_NUMBER_OR_RANGE})\s*(?:,|;|,?\s*and)\s*"
    rf"(?:a\s+)?(?:false[ _-])?alarm{_COSTS}(?P<alarm>{_NUMBER_OR_RANGE})\.?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class CostSet:
    """Equally likely costs. At the cost c, a miss costs c and a false alarm 1 - c.

    Make one with `cost_set`, and give it wherever costs are asked for. `len` gives the number of costs, and
    `numpy.asarray` their values.

    Args:
        values: The costs, in ascending order. Each is miss / (miss + false alarm), and so lies in [0, 1].
        description: The costs in words, as reports show them.
        stakes: For each cost, a miss plus a false alarm in money. None if the amounts are not known.
        correct: The mean amounts of a catch and of a rightly passed row. An error's amount is what it costs beyond
            these.
        spec: The specification that gives exactly this set, if there is one.

    Example:
        >>> from wauc.costs import cost_set
        >>> costs = cost_set("miss=90,alarm=10")
        >>> costs.values, costs.stakes
        (array([0.9]), array([100.]))
        >>> costs.description
        'a miss costs 90, a false alarm 10'
    """

    values: np.ndarray
    description: str
    stakes: np.ndarray | None = None
    correct: tuple[float, float] = (0.0, 0.0)
    spec: str = ""

    @property
    def name(self) -> str:
        """What reports call the set: its specification, or else its description."""
        return self.spec or self.description or f"{len(self):,} costs of mean {self.mean:.4g}"

    @property
    def mean(self) -> float:
        """The mean cost, weighted by any stakes.

        Losses are linear in the cost, so this is the best cost to decide at while the true one is not known.
        """
        return float(np.average(self.values, weights=self.stakes))

    @property
    def stakes_or_ones(self) -> np.ndarray:
        """Each cost's stake, which is 1 if the amounts are not known."""
        return np.ones(len(self)) if self.stakes is None else self.stakes

    @property
    def matrix(self) -> np.ndarray:
        """The mean amounts as [[tn, fp], [fn, tp]]: a row for each label, and a column for passing and flagging."""
        stake = self.stakes_or_ones.mean()
        miss = stake * self.mean
        alarm = stake * (1 - self.mean)
        tp, tn = self.correct
        return np.array([[tn, tn + alarm], [tp + miss, tp]])

    def __array__(self, dtype: None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype)

    def __len__(self) -> int:
        return len(self.values)


def cost_set(spec: str | float, size: int = DEFAULT_SIZE, seed: int | None = None) -> CostSet:
    """The cost set that a specification describes.

    Args:
        spec: A distribution of the cost: `normal(0.5,1)`, `uniform(0.5,1)` or `beta(2,4)`. Or one cost, such as `0.9`.
            Or amounts of money, each a number or a range: `miss=200..500,alarm=10` or `fn=200,fp=10,tp=10`.
        size: How many costs a distribution or a range gives.
        seed: If given, the costs are random draws with this seed. Otherwise they are evenly spaced quantiles.

    Returns:
        The costs in ascending order, with their stakes if `spec` gives amounts.

    Raises:
        InputError: If `spec` cannot be read or names a column, or `size` is below 1.

    Example:
        >>> from wauc.costs import cost_set
        >>> cost_set("uniform(0.5,1)", size=5).values
        array([0.55, 0.65, 0.75, 0.85, 0.95])
        >>> round(cost_set("miss=200..500,alarm=10").mean, 3)
        0.972
    """
    if size < 1:
        raise InputError(f"a cost set needs at least one value, got size {size}")
    text = str(spec).strip()
    costs = _parse(text, size, seed)
    text_says_all = size == DEFAULT_SIZE and seed is None
    return replace(costs, spec=text) if text_says_all else costs


def as_costs(costs: ArrayLike | CostSet) -> np.ndarray:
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


def as_cost_set(costs: ArrayLike | CostSet) -> CostSet:
    """A `CostSet` as it is, or numbers as a sample of equally likely costs."""
    if isinstance(costs, CostSet):
        return costs
    sample = CostSet(np.sort(as_costs(costs)), description="")
    return pooled(replace(sample, description=sample.name))


def as_matrix(spec: str) -> str:
    """The specification, with amounts that are given in a sentence written as fn and fp."""
    sentence = _SENTENCE.fullmatch(spec.strip())
    return f"fn={sentence['miss']},fp={sentence['alarm']}" if sentence else spec


def quantile_levels(size: int) -> np.ndarray:
    """The middles of so many equal parts of [0, 1]."""
    return (np.arange(size) + 0.5) / size


def from_amounts(miss: np.ndarray, alarm: np.ndarray, description: str) -> CostSet:
    """The cost set of paired amounts of money."""
    stakes = miss + alarm
    are_valid = (miss >= 0) & (alarm >= 0) & np.isfinite(stakes) & (stakes > 0)
    if not are_valid.all():
        raise InputError(f"{description}: amounts must be finite, not negative, and not both zero")
    values = miss / stakes
    order = np.argsort(values, kind="stable")
    return CostSet(values[order], description, stakes[order])


def matrix_cost_set(matrix: CostMatrix, size: int, seed: int | None) -> CostSet:
    """The cost set of a matrix of numbers and ranges."""
    levels = _levels(size, seed)
    if matrix.columns:
        raise InputError(f"these costs name the column {matrix.columns[0]!r}, and there is no table here to hold it")
    has_range = any(amount.half_width for amount in matrix.entries.values())
    if not has_range:
        levels = levels[:1]
    # A golden-ratio shuffle pairs two ranges as independent ones would be, without luck.
    golden_sequence = np.arange(len(levels)) * _GOLDEN_RATIO % 1
    shuffled_levels = levels[np.argsort(np.argsort(golden_sequence))]

    def amounts(entry: str, entry_levels: np.ndarray) -> np.ndarray:
        if entry not in matrix.entries:
            return np.zeros(len(entry_levels))
        return matrix.entries[entry].quantiles(entry_levels)

    fn = amounts("fn", levels)
    tn = amounts("tn", levels)
    # The two entries of flagging share their fee, so their ranges move together.
    fp = amounts("fp", shuffled_levels)
    tp = amounts("tp", shuffled_levels)
    if (fn < tp).any() or (fp < tn).any():
        raise InputError(f"{matrix}: a right decision must not cost more than the wrong one")
    costs = from_amounts(fn - tp, fp - tn, str(matrix))
    return replace(costs, correct=(float(tp.mean()), float(tn.mean())))


def pooled(costs: CostSet) -> CostSet:
    """A large sorted sample as the means of equal shares of it, which keep the mean cost of each kind of error."""
    if len(costs) <= _MOST_COSTS:
        return costs
    misses = _means_of_shares(costs.stakes_or_ones * costs.values)
    alarms = _means_of_shares(costs.stakes_or_ones * (1 - costs.values))
    fewer = from_amounts(misses, alarms, f"{costs.description}, pooled into {_MOST_COSTS}")
    return replace(fewer, stakes=None) if costs.stakes is None else fewer


def _means_of_shares(amounts: np.ndarray) -> np.ndarray:
    """The means of `_MOST_COSTS` equal runs of the amounts. An amount on a boundary counts partly for each side."""
    boundaries = np.linspace(0, len(amounts), _MOST_COSTS + 1)
    running_totals = np.interp(boundaries, np.arange(len(amounts) + 1), np.cumsum([0, *amounts]))
    return np.maximum(np.diff(running_totals) * _MOST_COSTS / len(amounts), 0)


def _parse(text: str, size: int, seed: int | None) -> CostSet:
    levels = _levels(size, seed)
    if distribution := _DISTRIBUTION.fullmatch(text):
        name = distribution["name"].lower()
        values = _quantiles(name, distribution["arguments"], levels)
        taken_as = "quantiles" if seed is None else f"draws (seed {seed})"
        clipping = ", clipped to [0, 1]" if name == "normal" else ""
        return CostSet(values, f"{size} {taken_as} of {text}{clipping}")
    if matrix := CostMatrix.parse(as_matrix(text)):
        return matrix_cost_set(matrix, size, seed)
    try:
        cost = float(text)
    except ValueError:
        raise InputError(
            f"cannot read the costs {text!r}. Write normal(0.5,1), uniform(0.5,1), beta(2,4), "
            "one number, or amounts such as miss=200..500,alarm=10"
        ) from None
    return CostSet(as_costs(cost), f"a miss costs {cost:g} and a false alarm {1 - cost:g}")


def _levels(size: int, seed: int | None) -> np.ndarray:
    """Ascending levels of quantiles: evenly spaced or, given a seed, drawn."""
    if seed is None:
        return quantile_levels(size)
    return np.sort(np.random.default_rng(seed).random(size))


def _quantiles(distribution: str, arguments: str, levels: np.ndarray) -> np.ndarray:
    parameters = _parameters(distribution, arguments)
    if distribution == "normal":
        mean, deviation = parameters
        if deviation <= 0:
            raise InputError(f"normal({arguments}): the standard deviation must be above 0")
        return np.clip([NormalDist(mean, deviation).inv_cdf(level) for level in levels], 0, 1)
    if distribution == "uniform":
        low, high = parameters
        if not 0 <= low <= high <= 1:
            raise InputError(f"uniform({arguments}) needs 0 <= low <= high <= 1")
        return low + (high - low) * levels
    if min(parameters) <= 0:
        raise InputError(f"beta({arguments}): both shapes must be above 0")
    from scipy.special import betaincinv

    return betaincinv(*parameters, levels)


def _parameters(distribution: str, arguments: str) -> tuple[float, float]:
    if distribution not in _DISTRIBUTIONS:
        raise InputError(f"unknown cost distribution {distribution!r}. {suggest(distribution, _DISTRIBUTIONS)}")
    try:
        first, second = (float(part) for part in arguments.split(","))
    except ValueError:
        expected = f"{distribution}({_DISTRIBUTIONS[distribution]})"
        raise InputError(f"{distribution}({arguments}) needs two numbers: {expected}") from None
    if not np.isfinite([first, second]).all():
        raise InputError(f"{distribution}({arguments}) needs finite numbers")
    return first, second
