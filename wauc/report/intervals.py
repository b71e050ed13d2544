"""Intervals that count both the luck of the test rows and the luck of the seeds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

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
    # Where amounts may be heavy-tailed: what each block adds to the mean's error, of the test and the validation rows.
    deviations: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.by_seed.values())))


class Bootstrap:
    """Every method meets the same resamples, so differences are paired."""

    def __init__(
        self,
        rows: int,
        groups: np.ndarray | None = None,
        resamples: int = _RESAMPLES,
        weights: np.ndarray | None = None,
    ) -> None:
        random = np.random.default_rng(0)
        units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.rows, self.units = rows, int(units.max()) + 1
        self._blocks = (random.permutation(self.units) % _MOST_BLOCKS)[units]
        self._weights = np.ones(rows) if weights is None else weights / weights.mean()
        sizes = self._sizes = np.bincount(self._blocks, self._weights)
        drawn = random.integers(len(sizes), size=(resamples, len(sizes)))
        counts = np.array([np.bincount(blocks, minlength=len(sizes)) for blocks in drawn]).reshape(-1, len(sizes))
        self._draws = counts / np.maximum(counts @ sizes, 1e-12)[:, None]

    def resample(self, row_losses: Iterable[tuple[int, np.ndarray]]) -> Losses:
        """From each seed, with its loss on every row."""
        pooled = {seed: np.bincount(self._blocks, self._weights * losses) for seed, losses in row_losses}
        means = {seed: float(blocks.sum() / self.rows) for seed, blocks in pooled.items()}
        return Losses(means, self._draws @ np.mean(list(pooled.values()), axis=0), self._draws.shape[1])

    def deviations(self, row_losses: np.ndarray, test_rows: int) -> np.ndarray:
        """One for each block. Their squares sum to the variance of a mean over `test_rows` rows like these."""
        pooled = np.bincount(self._blocks, self._weights * row_losses)
        return (pooled - self._sizes * pooled.sum() / self.rows) / math.sqrt(self.rows * test_rows)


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
    # Welch and Satterthwaite: three seeds say little about their own spread.
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts) if variance > 1e-30 else parts[0][1]
    down, up = (
        float(stdtrit(freedom, (1 + LEVEL) / 2)) * math.sqrt(total) if (total := variance + unseen) > 1e-30 else 0.0
        for unseen in _unseen_tails(losses, baseline, factor)
    )
    return Interval(value, value - down, value + up)


def _unseen_tails(losses: Losses, baseline: Losses | None, factor: float) -> list[float]:
    """The variance below and above the mean that the validation rows show, beyond that of the test rows.

    Test rows that lack the rare large amounts give a mean that is off and a variance that is too small, both at once.
    """
    if losses.deviations is None:
        return [0.0, 0.0]
    others: Any = baseline.deviations if baseline and baseline.deviations else (0.0, 0.0)
    test, validation = (own - factor * other for own, other in zip(losses.deviations, others, strict=True))
    spreads = [[np.square(np.maximum(side * it, 0)).sum() for it in (validation, test)] for side in (-1, 1)]
    return [max(float(there - here), 0.0) for there, here in spreads]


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
