"""How losses change between periods of time, and so what they may be in the next."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

# A period's days, or rows, are pooled into at most this many blocks.
_MOST_BLOCKS = 2000


@dataclass(frozen=True)
class PeriodLosses:
    """The losses of rows in time."""

    means: np.ndarray
    # For each block of rows: its period, and what it adds to the error of that period's mean.
    periods: np.ndarray
    deviations: np.ndarray


class Periods:
    """The validation rows and then the test rows, by period. A block is a period's part of one day, or of one row."""

    def __init__(self, periods: np.ndarray, units: np.ndarray, weights: np.ndarray) -> None:
        blocks, self._blocks = np.unique(periods.astype(int) * _MOST_BLOCKS + units % _MOST_BLOCKS, return_inverse=True)
        self._periods, self._weights = blocks // _MOST_BLOCKS, weights
        self._sizes = np.bincount(self._blocks, weights)

    def __call__(self, row_losses: np.ndarray) -> PeriodLosses:
        sums = np.bincount(self._blocks, self._weights * row_losses)
        sizes = np.maximum(np.bincount(self._periods, self._sizes), 1e-12)
        means = np.bincount(self._periods, sums) / sizes
        return PeriodLosses(means, self._periods, (sums - self._sizes * means[self._periods]) / sizes[self._periods])


def period_ends(
    own: PeriodLosses, other: PeriodLosses | None, factor: float, level: float, on_average: bool
) -> list[float]:
    """The ends of an interval for the mean loss, less `factor` times the other's: in a period to come, or on average.

    A difference is taken as a share of what is at stake, as a quiet period does not bring it nearer to a loss.
    """

    def ends(means: np.ndarray, deviations: np.ndarray) -> list[float]:
        means = means[~np.isnan(means)]
        if len(means) < 3:
            return []
        spread, count = float(means.var(ddof=1)), len(means)
        # A period to come has a shift of its own. That is what the periods' spread shows beyond the luck of their rows.
        shift = 0.0 if on_average else max(spread - float(np.nansum(np.square(deviations))) / count, 0.0)
        margin = float(stdtrit(count - 1, (1 + level) / 2)) * math.sqrt(shift + spread / count)
        return [float(means.mean()) - margin, float(means.mean()) + margin]

    if other is None:
        return ends(own.means, own.deviations)
    stakes, stake_deviations = own.means + other.means, own.deviations + other.deviations
    stakes = np.where(stakes > 0, stakes, np.nan)
    shares = (own.means - factor * other.means) / stakes
    deviations = (own.deviations - factor * other.deviations - shares[own.periods] * stake_deviations) / stakes[
        own.periods
    ]
    least_stake = np.nanmin(stakes, initial=np.inf) / 2
    stake_ends = [max(stake, least_stake) for stake in ends(stakes, stake_deviations)]
    return [share * stake for share in ends(shares, deviations) for stake in stake_ends]
