"""Intervals that count the luck of the test rows, the luck of the seeds and, in time, change between periods."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

from ..data.dataset import Dataset
from ..data.explored import telling_rows
from .periods import PeriodLosses, Periods, period_ends

if TYPE_CHECKING:
    from .comparison import Comparison

LEVEL = 0.95
_RESAMPLES = 2000
# More rows or groups than this are pooled at random, which leaves the variance as it was.
_MOST_BLOCKS = 2000
# Fewer days or months than this cannot show how those differ. That is then left to the periods.
_LEAST_TIMES = 4


def amount(value: float) -> str:
    """A number in three digits or more, and never with an exponent."""
    if not math.isfinite(value) or value == 0:
        return "0" if value == 0 else "n/a"
    decimals = min(max(2 - math.floor(math.log10(abs(value))), 0), 8)
    return f"{value:,.{decimals}f}"


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Interval":
        low, high = (self.low, self.high) if factor >= 0 else (self.high, self.low)
        return Interval(self.value * factor, low * factor, high * factor)

    def minus(self, other: "Interval") -> "Interval":
        """Of two independent figures: the margins that face each other add up as variances do (Newcombe 1998)."""
        value = self.value - other.value
        down = math.hypot(self.value - self.low, other.high - other.value)
        up = math.hypot(self.high - self.value, other.value - other.low)
        return Interval(value, value - down, value + up)

    def per_thousand(self) -> str:
        """Money per row, in words."""
        value, low, high = (amount(1000 * number) for number in (self.value, self.low, self.high))
        return f"{value} per 1,000 rows ({LEVEL:.0%} interval {low} to {high})"


UNKNOWN = Interval(math.nan, math.nan, math.nan)


def effective_rows(weights: np.ndarray) -> float:
    """How many rows of equal weight these are worth."""
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True)
class Losses:
    """The mean loss per row: of each seed on the test rows, and of all seeds in each resample."""

    by_seed: dict[int, float]
    resampled: np.ndarray
    blocks: int
    # Where amounts may be heavy-tailed: what each block adds to the mean's error, of the test and the validation rows.
    deviations: tuple[np.ndarray, np.ndarray] | None = None
    by_period: PeriodLosses | None = None

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.by_seed.values())))


class Bootstrap:
    """Resamples of some rows. Every method meets the same ones, so differences are paired."""

    def __init__(
        self,
        rows: int,
        groups: np.ndarray | None = None,
        resamples: int = _RESAMPLES,
        weights: np.ndarray | None = None,
        telling: float = math.inf,
    ) -> None:
        """`telling` is how many rows the variance rests on, if a few explored rows carry it."""
        random, self._telling = np.random.default_rng(0), telling
        units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.rows, self.units = rows, int(units.max()) + 1
        self._blocks = (random.permutation(self.units) % _MOST_BLOCKS)[units]
        self._weights = np.ones(rows) if weights is None else weights / weights.mean()
        sizes = self._sizes = np.bincount(self._blocks, self._weights)
        drawn = random.integers(len(sizes), size=(resamples, len(sizes)))
        counts = np.array([np.bincount(blocks, minlength=len(sizes)) for blocks in drawn]).reshape(-1, len(sizes))
        self._draws = counts / np.maximum(counts @ sizes, 1e-12)[:, None]

    def resample(self, row_losses: Iterable[tuple[int, np.ndarray]]) -> Losses:
        """The resampled losses of each seed, given with its loss on every row."""
        pooled = {seed: np.bincount(self._blocks, self._weights * losses) for seed, losses in row_losses}
        means = {seed: float(blocks.sum() / self.rows) for seed, blocks in pooled.items()}
        blocks = round(min(self._draws.shape[1], max(self._telling, 2)))
        return Losses(means, self._draws @ np.mean(list(pooled.values()), axis=0), blocks)

    def deviations(self, row_losses: np.ndarray, test_rows: int) -> np.ndarray:
        """One for each block. Their squares sum to the variance of a mean over `test_rows` rows like these."""
        pooled = np.bincount(self._blocks, self._weights * row_losses)
        return (pooled - self._sizes * pooled.sum() / self.rows) / math.sqrt(self.rows * test_rows)


class CountsBootstrap(Bootstrap):
    """Resamples of the real rows behind a table of counts, by the normal approximation of their multinomial counts."""

    def __init__(self, counts: np.ndarray, resamples: int = _RESAMPLES) -> None:
        super().__init__(len(counts), resamples=0, weights=counts)
        random = np.random.default_rng(0)
        self._noise = random.standard_normal((resamples, len(self._sizes)))
        # Rows of one block get random signs, so that their variances add up.
        self._scales = random.choice([-1, 1], len(counts)) * np.sqrt(counts) / counts.sum()

    def resample(self, row_losses: Iterable[tuple[int, np.ndarray]]) -> Losses:
        by_seed = dict(row_losses)
        means = {seed: float(np.average(losses, weights=self._weights)) for seed, losses in by_seed.items()}
        mean = np.mean(list(means.values()))
        deviations = np.bincount(self._blocks, self._scales * (np.mean(list(by_seed.values()), axis=0) - mean))
        return Losses(means, mean + self._noise @ deviations, len(deviations))


def independent_rows(rows: int, weights: np.ndarray | None, are_counts: bool, resamples: int = _RESAMPLES) -> Bootstrap:
    """The bootstrap of rows that belong to no groups."""
    if are_counts and weights is not None:
        return CountsBootstrap(weights, resamples)
    return Bootstrap(rows, resamples=resamples, weights=weights)


def resampled_groups(data: Dataset, split: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
    """The groups of rows that are resampled whole: the user's or, in time, the days. None if each row is its own."""
    if "groups" not in data.arrays:
        return None
    groups = data.array(split, "groups")[rows]
    return None if "periods" in data.arrays and len(np.unique(groups)) < _LEAST_TIMES else groups


@dataclass(frozen=True)
class Resampler:
    """Resamples a comparison's losses.

    Under per-row amounts or label weights, the validation rows also show how heavy the tails are.
    """

    test: Bootstrap
    validation: Bootstrap | None
    periods: Periods | None = None
    validation_rows: int = 0

    @classmethod
    def of(cls, comparison: "Comparison") -> "Resampler":
        data, periods = comparison.data, None

        def bootstrap(split: str, resamples: int) -> Bootstrap:
            groups = resampled_groups(data, split)
            telling = telling_rows(data, ("val", "test"))
            return Bootstrap(data.counts[split]["rows"], groups, resamples, data.weights(split), telling)

        def later(name: str) -> np.ndarray:
            return np.concatenate([data.array(split, name) for split in ("val", "test")])

        if "periods" in data.arrays:
            weights = later("weights") if "weights" in data.arrays else np.ones(len(later("y")))
            periods = Periods(later("periods"), later("groups"), weights)
        if comparison.test.are_counts:
            return cls(CountsBootstrap(data.array("test", "weights")), None)
        validation = bootstrap("val", 0) if comparison.costs.per_row or data.roles.has_label_weights else None
        return cls(bootstrap("test", _RESAMPLES), validation, periods, data.counts["val"]["rows"])

    def __call__(self, by_seed: Mapping[int, Sequence[np.ndarray]]) -> Losses:
        """From each seed's losses on the validation rows and on the test rows."""
        losses = self.test.resample((seed, test) for seed, (_, test) in by_seed.items())
        held, test = (np.mean(split, axis=0) for split in zip(*by_seed.values(), strict=True))
        if len(held) < self.validation_rows:
            # It was beaten on its first folds, so its intervals rest on the test rows alone.
            return losses
        if self.periods:
            losses = replace(losses, by_period=self.periods(np.concatenate([held, test])))
        if self.validation is None:
            return losses
        deviations = self.test.deviations(test, len(test)), self.validation.deviations(held, len(test))
        return replace(losses, deviations=deviations)


def interval(losses: Losses, baseline: Losses | None = None, factor: float = 1.0, on_average: bool = False) -> Interval:
    """The interval of the mean loss, less `factor` times the baseline's if there is one.

    For rows in time it is that of the next period, or `on_average` that of the long run.
    """
    value, resampled, totals = losses.mean, losses.resampled, [np.array(list(losses.by_seed.values()))]
    if baseline is not None:
        value, resampled = value - factor * baseline.mean, resampled - factor * baseline.resampled
        totals.append(factor * np.array(list(baseline.by_seed.values())))
        if losses.by_seed.keys() == baseline.by_seed.keys():
            # A seed fixes the first weights and the batches for every method, so seeds pair up too.
            totals = [totals[0] - totals[1]]
    if losses.blocks < 2:
        return Interval(value, -math.inf, math.inf)
    parts = [(float(resampled.var()) * losses.blocks / (losses.blocks - 1), losses.blocks - 1)]
    parts += [(float(seeds.var(ddof=1)) / len(seeds), len(seeds) - 1) for seeds in totals if len(seeds) > 1]
    variance = sum(part for part, _ in parts)
    # Welch and Satterthwaite: three seeds say little about their own spread.
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts) if variance > 1e-30 else parts[0][1]
    critical_t = float(stdtrit(freedom, (1 + LEVEL) / 2))
    variances = [variance + unseen for unseen in _unseen_tails(losses, baseline, factor)]
    down, up = (critical_t * math.sqrt(total) if total > 1e-30 else 0.0 for total in variances)
    ends = [value - down, value + up]
    if losses.by_period and (baseline is None or baseline.by_period):
        # Time may go on as in the test rows, or change as it did between the periods. The interval holds both.
        ends += period_ends(losses.by_period, baseline.by_period if baseline else None, factor, LEVEL, on_average)
    return Interval(value, min(ends), max(ends))


def _unseen_tails(losses: Losses, baseline: Losses | None, factor: float) -> list[float]:
    """The variance below and above the mean that the validation rows show, beyond that of the test rows.

    Test rows that lack the rare large amounts give a mean that is off and a variance that is too small, both at once.
    """
    if losses.deviations is None or (baseline and baseline.deviations is None):
        return [0.0, 0.0]
    others: Any = baseline.deviations if baseline and baseline.deviations else (0.0, 0.0)
    test, validation = (own - factor * other for own, other in zip(losses.deviations, others, strict=True))
    spreads = [[np.square(np.maximum(side * rows, 0)).sum() for rows in (validation, test)] for side in (-1, 1)]
    return [max(float(there - here), 0.0) for there, here in spreads]


def share_saved(losses: Losses, baseline: Losses) -> Interval:
    """The interval of 1 - loss / baseline's loss, by Fieller's method. It holds 0 just when the difference's does."""
    if baseline.mean <= 0:
        return UNKNOWN
    ratio = losses.mean / baseline.mean

    def edge(side: str, furthest: float, unbounded: float) -> float:
        def reach(factor: float) -> float:
            return getattr(interval(losses, baseline, factor), side)

        if abs(reach(ratio)) < 1e-15:
            return ratio
        return brentq(reach, ratio, furthest, xtol=1e-7) if reach(ratio) * reach(furthest) < 0 else unbounded

    return Interval(1 - ratio, 1 - edge("high", 100 * (ratio + 1), math.inf), 1 - edge("low", 0.0, 0.0))
