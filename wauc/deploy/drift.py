"""Tells when the columns of new rows are unlike those of the training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from ..comparison.bootstrap import effective_rows
from ..data.precision import rounding_span
from ..data.schema import Schema
from ..data.typed import split_columns

# A larger batch is sampled, as more rows would hardly change the shares.
_MOST_ROWS = 20_000
# Few enough to stay in the CPU's cache while they are counted.
_VALUES_AT_A_TIME = 1 << 15
# The chance of a false warning, over all columns.
_FALSE_WARNINGS = 0.01
# The least rise in a bin's share that is worth a warning.
_LEAST_CHANGE = 0.1


@dataclass(frozen=True, eq=False)
class Counts:
    """How many of some rows lie in each bin. The counts of several batches add up."""

    in_bins: np.ndarray | float = 0.0
    rows: float = 0.0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.in_bins + other.in_bins, self.rows + other.rows)

    def shares(self) -> np.ndarray:
        """The share of the rows in each bin."""
        return np.clip(self.in_bins / self.rows, 0, 1)


class _Bins(NamedTuple):
    """A profile's bins as arrays, with infinity for an open bound.

    A number that differs from a bound only by the rounding of float32 counts as that bound.
    """

    columns: np.ndarray
    # A bin holds the values from its low to its high, both included.
    lows: np.ndarray
    highs: np.ndarray
    is_for_one_value: np.ndarray
    is_for_blanks: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Profile:
    """The training rows, as the share that lies in each of their columns' bins."""

    # How many rows of equal weight the training rows are worth.
    rows: float
    # Each column's typical value.
    typical: list[Any]
    # For each bin: the number of its column, its bounds and its share.
    columns: list[int]
    lows: list[float | None]
    highs: list[float | None]
    shares: list[float]

    @classmethod
    def fit(cls, schema: Schema, rows: np.ndarray, weights: np.ndarray | None) -> "Profile":
        """The profile of typed rows."""
        if weights is None:
            weights = np.ones(len(rows))
        typical, columns, lows, highs, shares = [], [], [], [], []
        for number, (column, values) in enumerate(zip(schema.columns, split_columns(rows), strict=True)):
            values = np.ascontiguousarray(values)
            typical.append(column.typical(values, weights))
            for low, high, share in column.bins(values, weights):
                columns.append(number)
                lows.append(low)
                highs.append(high)
                shares.append(share)
        return cls(effective_rows(weights), typical, columns, lows, highs, shares)

    def had_blanks(self, schema: Schema) -> set[int]:
        """The numbers of the ordered columns that had blanks in training. Among categories, a blank is one of them."""
        bins = self._bins
        with_blanks = bins.columns[bins.is_for_blanks & (bins.shares > 0)]
        return {number for number in with_blanks.tolist() if schema.columns[number].is_ordered}

    def count(self, schema: Schema, rows: np.ndarray, weights: np.ndarray | None = None) -> Counts:
        """How many of these typed rows lie in each bin. A large batch is sampled."""
        bins = self._bins
        step = len(rows) // _MOST_ROWS + 1
        # As (columns, rows), so that each bin's values lie together.
        sample = np.ascontiguousarray(schema.measure(rows[::step]).T)
        _, row_count = sample.shape
        worth = np.ones(row_count) if weights is None else as_effective_rows(weights[::step])
        in_bins = np.zeros(len(bins.columns))
        bins_at_a_time = _VALUES_AT_A_TIME // max(row_count, 1) + 1
        for start in range(0, len(bins.columns), bins_at_a_time):
            chunk = slice(start, start + bins_at_a_time)
            values = sample[bins.columns[chunk]]
            is_inside = (values >= bins.lows[chunk, None]) & (values <= bins.highs[chunk, None])
            is_for_blanks = bins.is_for_blanks[chunk]
            is_inside[is_for_blanks] = np.isnan(values[is_for_blanks])
            in_bins[chunk] = is_inside @ worth
        return Counts(in_bins, worth.sum())

    def changes(self, schema: Schema, counts: Counts) -> dict[str, str]:
        """How each drifted column has changed, in words, by its header.

        A column that has gone constant counts however common its value was.
        """
        bins = self._bins
        now = counts.shares()
        before = bins.shares
        is_constant = bins.is_for_one_value & (now > 1 - 1e-12)
        evidence = evidence_of_change(now, counts.rows, before, self.rows)
        is_significant = evidence > np.log(len(now) / _FALSE_WARNINGS)
        is_large = (now - before >= _LEAST_CHANGE) | is_constant

        # One bin speaks for its column: that of the blanks or of a constant, or else the one with most evidence.
        speaks_first = bins.is_for_blanks | is_constant
        drifted = np.flatnonzero(is_significant & is_large).tolist()
        drifted.sort(key=lambda index: (not speaks_first[index], -evidence[index]))
        changes: dict[str, str] = {}
        for index in drifted:
            column = schema.columns[self.columns[index]]
            where = column.describe_bin(self.lows[index], self.highs[index])
            change = f"{now[index]:.0%} of the rows {where}, against {before[index]:.0%} in training"
            if is_constant[index]:
                change = f"it has gone constant, as {change}"
            changes.setdefault(schema.headers.get(column.name, column.name), change)
        return changes

    @cached_property
    def _bins(self) -> _Bins:
        lows = np.array(self.lows, float)
        highs = np.array(self.highs, float)
        is_for_one_value = lows == highs
        least_at_low, most_at_low = rounding_span(lows)
        least_at_high, most_at_high = rounding_span(highs)
        least_inside = np.where(is_for_one_value, least_at_low, np.nextafter(most_at_low, np.inf))
        most_inside = np.where(is_for_one_value, most_at_high, np.nextafter(least_at_high, -np.inf))
        return _Bins(
            columns=np.array(self.columns),
            lows=np.where(np.isnan(lows), -np.inf, least_inside),
            highs=np.where(np.isnan(highs), np.inf, most_inside),
            is_for_one_value=is_for_one_value,
            is_for_blanks=np.isnan(lows) & np.isnan(highs),
            shares=np.clip(self.shares, 0, 1),
        )


def as_effective_rows(weights: np.ndarray) -> np.ndarray:
    """The weights, scaled to sum to as many rows of equal weight as they are worth. If all are 0, each becomes 1."""
    if not weights.any():
        return np.ones(len(weights))
    return weights * effective_rows(weights) / weights.sum()


def evidence_of_change(now: np.ndarray, rows_now: float, before: np.ndarray, rows_before: float) -> np.ndarray:
    """The log-likelihood ratio that each share has changed. At any size, its p-value is below about exp(-evidence)."""
    all_rows = rows_now + rows_before
    pooled = (rows_now * now + rows_before * before) / all_rows
    return all_rows * _entropy(pooled) - rows_now * _entropy(now) - rows_before * _entropy(before)


def _entropy(shares: np.ndarray) -> np.ndarray:
    return -xlogy(shares, shares) - xlogy(1 - shares, np.maximum(1 - shares, 0))
