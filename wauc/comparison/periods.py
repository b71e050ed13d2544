"""How losses change between periods of time, and so what they may be in the next."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

# A period's days, or rows, are pooled into at most this many blocks.
_MOST_BLOCKS = 2000
# Fewer periods than this say too little about how periods differ.
_LEAST_PERIODS = 3


@dataclass(frozen=True)
class PeriodLosses:
    """The losses of rows in time."""

    # The mean loss per row in each period.
    means: np.ndarray
    # For each block of rows: its period.
    periods: np.ndarray
    # For each block of rows: what it adds to the error of its period's mean.
    deviations: np.ndarray


class Periods:
    """The validation rows and then the test rows, by period. A block is a period's part of one day, or of one row.

    Args:
        periods: Each row's period, numbered in order.
        units: Each row's day, or its own number where rows are independent.
        weights: Each row's weight.
    """

    def __init__(self, periods: np.ndarray, units: np.ndarray, weights: np.ndarray) -> None:
        keys = periods.astype(int) * _MOST_BLOCKS + units % _MOST_BLOCKS
        block_keys, self._block_of_row = np.unique(keys, return_inverse=True)
        self._period_of_block = block_keys // _MOST_BLOCKS
        self._weights = weights
        self._block_sizes = np.bincount(self._block_of_row, weights)

    def __call__(self, row_losses: np.ndarray) -> PeriodLosses:
        """The losses by period, from each row's loss."""
        periods = self._period_of_block
        block_totals = np.bincount(self._block_of_row, self._weights * row_losses)
        period_sizes = np.maximum(np.bincount(periods, self._block_sizes), 1e-12)
        means = np.bincount(periods, block_totals) / period_sizes
        deviations = (block_totals - self._block_sizes * means[periods]) / period_sizes[periods]
        return PeriodLosses(means, periods, deviations)


def period_ends(
    losses: PeriodLosses, baseline: PeriodLosses | None, factor: float, level: float, on_average: bool
) -> list[float]:
    """Values that an interval must hold, for the mean loss less `factor` times the baseline's.

    They are for a period to come, or `on_average` for the long run. With too few periods there are none.
    A difference is taken as a share of what is at stake, as a quiet period does not bring it nearer to a loss.
    """
    if baseline is None:
        return _ends(losses.means, losses.deviations, level, on_average)

    stakes = losses.means + baseline.means
    stakes = np.where(stakes > 0, stakes, np.nan)
    stake_deviations = losses.deviations + baseline.deviations
    least_stake = np.nanmin(stakes, initial=np.inf) / 2
    stake_ends = [max(stake, least_stake) for stake in _ends(stakes, stake_deviations, level, on_average)]

    periods = losses.periods
    shares = (losses.means - factor * baseline.means) / stakes
    difference_deviations = losses.deviations - factor * baseline.deviations
    share_deviations = (difference_deviations - shares[periods] * stake_deviations) / stakes[periods]
    share_ends = _ends(shares, share_deviations, level, on_average)
    return [share * stake for share in share_ends for stake in stake_ends]


def _ends(means: np.ndarray, deviations: np.ndarray, level: float, on_average: bool) -> list[float]:
    """The two ends of the interval for a figure that each period has, or none if too few periods have it."""
    means = means[~np.isnan(means)]
    count = len(means)
    if count < _LEAST_PERIODS:
        return []
    spread = float(means.var(ddof=1))
    # A period to come has a shift of its own. That is what the periods' spread shows beyond the luck of their rows.
    luck_of_rows = float(np.nansum(np.square(deviations))) / count
    shift = 0.0 if on_average else max(spread - luck_of_rows, 0.0)
    margin = float(stdtrit(count - 1, (1 + level) / 2)) * math.sqrt(shift + spread / count)
    centre = float(means.mean())
    return [centre - margin, centre + margin]
