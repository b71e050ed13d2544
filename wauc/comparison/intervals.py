"""Intervals that count the luck of the test rows, the luck of the seeds and, in time, change between periods."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from .bootstrap import Losses
from .periods import period_ends

# The confidence level of every interval.
LEVEL = 0.95
# A variance below this is only rounding.
_NO_VARIANCE = 1e-30
# An amount too small for this many decimals is shown as zero.
_MOST_DECIMALS = 8


def amount(value: float) -> str:
    """A number as text, in three digits or more, and never with an exponent."""
    if value == 0:
        return "0"
    if not math.isfinite(value):
        return "n/a"
    return f"{value:,.{decimals_for(value, digits=3)}f}"


def decimals_for(value: float, digits: int) -> int:
    """The decimals that show this many digits of a number."""
    if not math.isfinite(value) or value == 0:
        return 0
    magnitude = math.floor(math.log10(abs(value)))
    return min(max(digits - 1 - magnitude, 0), _MOST_DECIMALS)


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% confidence interval.

    Attributes:
        value: The figure as it was measured, or NaN if it is not known.
        low: The interval's lower end. It is -inf if the rows are too few to bound it.
        high: The interval's upper end.
    """

    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Interval":
        """The interval of the figure times a number.

        Args:
            factor: Such as 1000, for a figure per 1,000 rows. If it is negative the ends swap, so `low` stays lower.

        Returns:
            The scaled figure and its interval.
        """
        if factor >= 0:
            return Interval(self.value * factor, self.low * factor, self.high * factor)
        return Interval(self.value * factor, self.high * factor, self.low * factor)

    def minus(self, other: "Interval") -> "Interval":
        """The interval of the difference between two independent figures.

        The margins that face each other add up as variances do (Newcombe 1998).

        Args:
            other: The figure to subtract, which was measured on other rows.

        Returns:
            The difference and its interval.
        """
        value = self.value - other.value
        down = math.hypot(self.value - self.low, other.high - other.value)
        up = math.hypot(self.high - self.value, other.value - other.low)
        return Interval(value, value - down, value + up)

    def per_thousand(self) -> str:
        """A figure of money per row, in words: "12.3 per 1,000 rows (95% interval 10.1 to 14.5)"."""
        scaled = self.scaled(1000)
        ends = f"{amount(scaled.low)} to {amount(scaled.high)}"
        return f"{amount(scaled.value)} per 1,000 rows ({LEVEL:.0%} interval {ends})"


UNKNOWN = Interval(math.nan, math.nan, math.nan)


class _Variance(NamedTuple):
    """An estimated variance, with the degrees of freedom of that estimate."""

    value: float
    degrees: float


def interval(losses: Losses, baseline: Losses | None = None, factor: float = 1.0, on_average: bool = False) -> Interval:
    """The interval of the mean loss, less `factor` times the baseline's if there is one.

    For rows in time the interval is that of the next period, or `on_average` that of the long run.
    """
    value = losses.mean
    if baseline is not None:
        value -= factor * baseline.mean
    if losses.blocks < 2:
        return Interval(value, -math.inf, math.inf)

    of_rows = _variance_of_rows(losses, baseline, factor)
    variance = _combined(of_rows, _variances_of_seeds(losses, baseline, factor))
    critical_t = float(stdtrit(variance.degrees, (1 + LEVEL) / 2))
    unseen_below, unseen_above = _unseen_tails(losses, baseline, factor)
    ends = [
        value - _margin(critical_t, variance.value + unseen_below),
        value + _margin(critical_t, variance.value + unseen_above),
    ]
    if losses.by_period and (baseline is None or baseline.by_period):
        # Time may go on as in the test rows, or change as it did between the periods. The interval holds both.
        baseline_by_period = baseline.by_period if baseline else None
        ends += period_ends(losses.by_period, baseline_by_period, factor, LEVEL, on_average)
    return Interval(value, min(ends), max(ends))


def share_saved(losses: Losses, baseline: Losses) -> Interval:
    """The interval of 1 - loss / baseline's loss, by Fieller's method. It holds 0 just when the difference's does."""
    if baseline.mean <= 0:
        return UNKNOWN
    ratio = losses.mean / baseline.mean

    # A ratio is plausible if the interval of `loss - ratio * baseline` holds 0. The search meets some ratios again.
    @cache
    def difference(factor: float) -> Interval:
        return interval(losses, baseline, factor)

    highest_ratio = _root(lambda factor: difference(factor).high, ratio, furthest=100 * (ratio + 1), otherwise=math.inf)
    lowest_ratio = _root(lambda factor: difference(factor).low, ratio, furthest=0.0, otherwise=0.0)
    return Interval(1 - ratio, 1 - highest_ratio, 1 - lowest_ratio)


def _root(function: Callable[[float], float], start: float, furthest: float, otherwise: float) -> float:
    """Where a function is 0 between `start` and `furthest`, or `otherwise` if it keeps its sign."""
    from scipy.optimize import brentq

    at_start = function(start)
    if abs(at_start) < 1e-15:
        return start
    if at_start * function(furthest) < 0:
        return brentq(function, start, furthest, xtol=1e-7)
    return otherwise


def _variance_of_rows(losses: Losses, baseline: Losses | None, factor: float) -> _Variance:
    resampled = losses.resampled
    if baseline is not None:
        resampled = resampled - factor * baseline.resampled
    degrees = losses.blocks - 1
    return _Variance(float(resampled.var()) * losses.blocks / degrees, degrees)


def _variances_of_seeds(losses: Losses, baseline: Losses | None, factor: float) -> list[_Variance]:
    """The variance of each mean over seeds: one if the seeds pair up, two if not, and none for a single seed."""
    by_seed = np.array(list(losses.by_seed.values()))
    samples = [by_seed]
    if baseline is not None:
        baseline_by_seed = factor * np.array(list(baseline.by_seed.values()))
        # A seed fixes the first weights and the batches for every method, so seeds pair up as rows do.
        are_paired = losses.by_seed.keys() == baseline.by_seed.keys()
        samples = [by_seed - baseline_by_seed] if are_paired else [by_seed, baseline_by_seed]
    return [_Variance(float(seeds.var(ddof=1)) / len(seeds), len(seeds) - 1) for seeds in samples if len(seeds) > 1]


def _combined(of_rows: _Variance, of_seeds: list[_Variance]) -> _Variance:
    """The sum of the variances, with Welch and Satterthwaite's degrees: three seeds say little about their spread."""
    parts = [of_rows, *of_seeds]
    total = sum(part.value for part in parts)
    if total > _NO_VARIANCE:
        return _Variance(total, 1 / sum((part.value / total) ** 2 / part.degrees for part in parts))
    return _Variance(total, of_rows.degrees)


def _margin(critical_t: float, variance: float) -> float:
    return critical_t * math.sqrt(variance) if variance > _NO_VARIANCE else 0.0


def _unseen_tails(losses: Losses, baseline: Losses | None, factor: float) -> tuple[float, float]:
    """The variance below and above the mean that similar rows show, beyond that of the measured rows.

    Test rows that lack the rare large amounts give a mean that is off and a variance that is too small, both at once.
    """
    if losses.deviations is None:
        return 0.0, 0.0
    measured, similar = losses.deviations
    if baseline is not None:
        if baseline.deviations is None:
            return 0.0, 0.0
        measured = measured - factor * baseline.deviations.measured
        similar = similar - factor * baseline.deviations.similar
    below = float(_variance_above(-similar) - _variance_above(-measured))
    above = float(_variance_above(similar) - _variance_above(measured))
    return max(below, 0.0), max(above, 0.0)


def _variance_above(deviations: np.ndarray) -> float:
    """The part of a variance that comes from the positive deviations."""
    return np.square(np.maximum(deviations, 0)).sum()
