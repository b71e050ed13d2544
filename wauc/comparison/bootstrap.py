"""Resamples of rows, which show how much of a mean loss is the luck of those rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .periods import PeriodLosses

RESAMPLES = 2000
# More rows or groups than this are pooled at random, which leaves the variance as it was.
_MOST_BLOCKS = 2000


def effective_rows(weights: np.ndarray) -> float:
    """How many rows of equal weight the rows with these weights are worth."""
    return float(weights.sum() ** 2 / (weights @ weights))


class Deviations(NamedTuple):
    """What each block of rows adds to the error of a mean. Their squares sum to that mean's variance."""

    # In the rows that the mean is of.
    measured: np.ndarray
    # In other rows like them, such as the validation rows, which may hold large amounts that the measured rows lack.
    similar: np.ndarray


@dataclass(frozen=True)
class Losses:
    """The mean loss per row: of each seed on the test rows, and of all seeds in each resample."""

    by_seed: dict[int, float]
    resampled: np.ndarray
    # How many independent blocks of rows the variance rests on.
    blocks: int
    # Set where amounts may be heavy-tailed.
    deviations: Deviations | None = None
    # Set for rows in time.
    by_period: PeriodLosses | None = None

    @cached_property
    def mean(self) -> float:
        """The mean over the seeds."""
        return float(np.mean(list(self.by_seed.values())))


class Bootstrap:
    """Resamples of some rows. Every method meets the same resamples, so differences are paired.

    What is drawn is a block: a row, a whole group of rows, or a random pool of either if there are many.

    Args:
        rows: How many rows there are.
        groups: Each row's group, if groups are to be drawn whole.
        resamples: How many resamples to draw.
        weights: Each row's weight.
        effective_size: How many rows the variance rests on, if a few explored rows carry it.
    """

    def __init__(
        self,
        rows: int,
        groups: np.ndarray | None = None,
        resamples: int = RESAMPLES,
        weights: np.ndarray | None = None,
        effective_size: float = math.inf,
    ) -> None:
        random = np.random.default_rng(0)
        self._rows = rows
        self._effective_size = effective_size
        self._weights = np.ones(rows) if weights is None else weights / weights.mean()
        self._block_of_row = _random_blocks(rows, groups, random)
        self._block_sizes = np.bincount(self._block_of_row, self._weights)
        # As (resamples, blocks). Times the blocks' total losses, this gives each resample's mean loss.
        self._draws = _draw_blocks(self._block_sizes, resamples, random)

    def resample(self, row_losses: Iterable[tuple[int, np.ndarray]]) -> Losses:
        """The resampled losses, from pairs of a seed and its loss on every row."""
        block_totals = {seed: self._block_totals(losses) for seed, losses in row_losses}
        by_seed = {seed: float(totals.sum() / self._rows) for seed, totals in block_totals.items()}
        resampled = self._draws @ np.mean(list(block_totals.values()), axis=0)
        blocks = round(min(len(self._block_sizes), max(self._effective_size, 2)))
        return Losses(by_seed, resampled, blocks)

    def deviations(self, row_losses: np.ndarray, test_rows: int) -> np.ndarray:
        """Each block's deviation. Their squares sum to the variance of a mean over `test_rows` rows like these."""
        totals = self._block_totals(row_losses)
        expected = self._block_sizes * totals.sum() / self._rows
        return (totals - expected) / math.sqrt(self._rows * test_rows)

    def _block_totals(self, row_losses: np.ndarray) -> np.ndarray:
        return np.bincount(self._block_of_row, self._weights * row_losses)


class CountsBootstrap(Bootstrap):
    """Resamples of the real rows behind a table of counts, by the normal approximation of their multinomial counts."""

    def __init__(self, counts: np.ndarray, resamples: int = RESAMPLES) -> None:
        super().__init__(len(counts), resamples=0, weights=counts)
        random = np.random.default_rng(0)
        self._noise = random.standard_normal((resamples, len(self._block_sizes)))
        # Rows of one block get random signs, so that their variances add up.
        signs = random.choice([-1, 1], len(counts))
        self._scales = signs * np.sqrt(counts) / counts.sum()

    def resample(self, row_losses: Iterable[tuple[int, np.ndarray]]) -> Losses:
        losses_by_seed = dict(row_losses)
        means = {seed: float(np.average(losses, weights=self._weights)) for seed, losses in losses_by_seed.items()}
        mean = np.mean(list(means.values()))
        centred = np.mean(list(losses_by_seed.values()), axis=0) - mean
        deviations = np.bincount(self._block_of_row, self._scales * centred)
        return Losses(means, mean + self._noise @ deviations, blocks=len(deviations))


def independent_rows(rows: int, weights: np.ndarray | None, are_counts: bool, resamples: int = RESAMPLES) -> Bootstrap:
    """The bootstrap of rows that belong to no groups."""
    if are_counts and weights is not None:
        return CountsBootstrap(weights, resamples)
    return Bootstrap(rows, resamples=resamples, weights=weights)


def _random_blocks(rows: int, groups: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """Each row's block. The rows of a group share one."""
    if groups is None:
        unit_of_row = np.arange(rows)
    else:
        _, unit_of_row = np.unique(groups, return_inverse=True)
    units = int(unit_of_row.max()) + 1
    block_of_unit = random.permutation(units) % _MOST_BLOCKS
    return block_of_unit[unit_of_row]


def _draw_blocks(block_sizes: np.ndarray, resamples: int, random: np.random.Generator) -> np.ndarray:
    """How often each resample draws each block, divided by the size of that resample."""
    blocks = len(block_sizes)
    drawn = random.integers(blocks, size=(resamples, blocks))
    # The shape is given, as there may be no resamples.
    counts = np.array([np.bincount(resample, minlength=blocks) for resample in drawn]).reshape(-1, blocks)
    resample_sizes = np.maximum(counts @ block_sizes, 1e-12)
    return counts / resample_sizes[:, None]
