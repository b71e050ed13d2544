"""Intervals that count both the luck of the test rows and the luck of the seeds."""

import math
from dataclasses import dataclass

import numpy as np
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
    """For each seed, the summed loss in each block of rows."""

    by_seed: dict[int, np.ndarray]

    @property
    def mean(self) -> np.ndarray:
        return np.mean(list(self.by_seed.values()), axis=0)


class Bootstrap:
    """Every method meets the same resamples, so differences are paired."""

    def __init__(self, rows: int, groups: np.ndarray | None = None, resamples: int = _RESAMPLES) -> None:
        random = np.random.default_rng(0)
        units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.rows, self.units = rows, int(units.max()) + 1
        self._blocks = (random.permutation(self.units) % _MOST_BLOCKS)[units]
        sizes = np.bincount(self._blocks)
        counts = random.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), resamples)
        self._weights = counts / (counts @ sizes)[:, None]

    def pool(self, row_losses: np.ndarray) -> np.ndarray:
        return np.bincount(self._blocks, row_losses)

    def interval(self, losses: Losses, baseline: Losses | None = None) -> Interval:
        """For the mean loss per row, less the baseline's if there is one."""
        sides = [losses] if baseline is None else [losses, baseline]
        blocks = losses.mean if baseline is None else losses.mean - baseline.mean
        value, count = float(blocks.sum() / self.rows), len(blocks)
        if count < 2:
            return Interval(value, -math.inf, math.inf)
        parts = [(float(np.var(self._weights @ blocks)) * count / (count - 1), count - 1)]
        totals = [np.array([pooled.sum() / self.rows for pooled in side.by_seed.values()]) for side in sides]
        if baseline is not None and losses.by_seed.keys() == baseline.by_seed.keys():
            # A seed fixes the first weights and the batches for every method, so seeds pair up too.
            totals = [totals[0] - totals[1]]
        parts += [(float(it.var(ddof=1)) / len(it), len(it) - 1) for it in totals if len(it) > 1]
        variance = sum(part for part, _ in parts)
        if variance < 1e-30:
            return Interval(value, value, value)
        # Welch and Satterthwaite: three seeds say little about their own spread.
        freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts)
        reach = float(stdtrit(freedom, (1 + LEVEL) / 2)) * math.sqrt(variance)
        return Interval(value, value - reach, value + reach)
