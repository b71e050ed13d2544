"""Intervals that count both the luck of the test rows and the luck of the seeds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

LEVEL = 0.95
_RESAMPLES = 2000
# More rows or groups than this are pooled at random, which leaves the variance as it was.
_MOST_BLOCKS = 2000


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Interval":
        return Interval(self.value * factor, self.low * factor, self.high * factor)


@dataclass(frozen=True)
class Losses:
    """The mean loss per row: of each seed on the test rows, and of all seeds in each resample."""

    by_seed: dict[int, float]
    resampled: np.ndarray
    blocks: int

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.by_seed.values())))


class Bootstrap:
    """Every method meets the same resamples, so differences are paired."""

    def __init__(self, rows: int, groups: np.ndarray | None = None, resamples: int = _RESAMPLES) -> None:
        random = np.random.default_rng(0)
        units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.rows, self.units = rows, int(units.max()) + 1
        self._blocks = (random.permutation(self.units) % _MOST_BLOCKS)[units]
        sizes = np.bincount(self._blocks)
        drawn = random.integers(len(sizes), size=(resamples, len(sizes)))
        counts = np.array([np.bincount(blocks, minlength=len(sizes)) for blocks in drawn])
        self._weights = counts / (counts @ sizes)[:, None]

    def resample(self, row_losses: Iterable[tuple[int, np.ndarray]]) -> Losses:
        """From each seed, with its loss on every row."""
        pooled = {seed: np.bincount(self._blocks, losses) for seed, losses in row_losses}
        means = {seed: float(blocks.sum() / self.rows) for seed, blocks in pooled.items()}
        return Losses(means, self._weights @ np.mean(list(pooled.values()), axis=0), self._weights.shape[1])


def interval(losses: Losses, baseline: Losses | None = None, factor: float = 1.0) -> Interval:
    """For the mean loss, less `factor` times the baseline's if there is one."""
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
    parts += [(float(it.var(ddof=1)) / len(it), len(it) - 1) for it in totals if len(it) > 1]
    variance = sum(part for part, _ in parts)
    if variance < 1e-30:
        return Interval(value, value, value)
    # Welch and Satterthwaite: three seeds say little about their own spread.
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts)
    reach = float(stdtrit(freedom, (1 + LEVEL) / 2)) * math.sqrt(variance)
    return Interval(value, value - reach, value + reach)


def share_saved(losses: Losses, baseline: Losses) -> Interval:
    """For 1 - loss / baseline's loss, by Fieller's method: it holds 0 just when the difference's interval does."""
    if baseline.mean <= 0:
        return Interval(math.nan, math.nan, math.nan)
    ratio = losses.mean / baseline.mean

    def edge(side: str, furthest: float, unbounded: float) -> float:
        def reach(factor: float) -> float:
            return getattr(interval(losses, baseline, factor), side)

        if abs(reach(ratio)) < 1e-15:
            return ratio
        return brentq(reach, ratio, furthest, xtol=1e-7) if reach(ratio) * reach(furthest) < 0 else unbounded

    return Interval(1 - ratio, 1 - edge("high", 100 * (ratio + 1), math.inf), 1 - edge("low", 0.0, 0.0))
