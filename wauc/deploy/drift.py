"""Tells when new rows are unlike the training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from ..comparison.intervals import effective_rows
from ..data.schema import Schema
from ..data.typed import split_columns

_MOST_ROWS = 20_000
_VALUES_AT_A_TIME = 1 << 20
# The chance of a false warning, over all columns. And the least change in a share that is worth one.
_FALSE_WARNINGS, _LEAST_CHANGE = 0.01, 0.1


@dataclass(frozen=True)
class Profile:
    """The training rows, as the share that lies in each of their columns' bins."""

    # How many rows of equal weight they are worth.
    rows: float
    # Each column's typical value.
    typical: list[Any]
    # For each bin: its column, its bounds and its share.
    columns: list[int]
    lows: list[float | None]
    highs: list[float | None]
    shares: list[float]

    @classmethod
    def fit(cls, schema: Schema, rows: np.ndarray, weights: np.ndarray | None) -> "Profile":
        weights = np.ones(len(rows)) if weights is None else weights
        typical, bins = [], list[tuple[Any, ...]]()
        for at, (column, values) in enumerate(zip(schema.columns, split_columns(rows), strict=True)):
            values = np.ascontiguousarray(values)
            typical.append(column.typical(values, weights))
            bins += [(at, *own) for own in column.bins(values, weights)]
        return cls(effective_rows(weights), typical, *map(list, zip(*bins, strict=True)))

    def had_blanks(self, schema: Schema) -> set[int]:
        """The columns in which the model has learnt what a blank means. A blank among categories is one of them."""
        columns, _, _, blank, shares = self._arrays
        return {at for at in columns[blank & (shares > 0)].tolist() if schema.columns[at].is_ordered}

    def count(self, schema: Schema, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Count the rows in each bin, and last in all, sampling a large batch."""
        columns, lows, highs, blank, _ = self._arrays
        some = slice(None, None, len(rows) // _MOST_ROWS + 1)
        sample = schema.measure(rows[some])
        worth = np.ones(len(sample)) if weights is None else as_effective_rows(weights[some])
        counts, size = np.zeros(len(columns)), _VALUES_AT_A_TIME // len(columns) + 1
        for start in range(0, len(sample), size):
            values = sample[start : start + size, columns]
            inside = np.where(lows == highs, values == lows, (values > lows) & (values < highs))
            counts += worth[start : start + size] @ np.where(blank, np.isnan(values), inside)
        return np.append(counts, worth.sum())

    def changes(self, schema: Schema, counts: np.ndarray) -> dict[str, str]:
        """By name, how each drifted column has changed, from sums of `count`.

        A column that has gone constant counts however common its value was.
        """
        _, lows, highs, blank, before = self._arrays
        now = (counts[:-1] / counts[-1]).clip(0, 1)
        constant = (lows == highs) & (now > 1 - 1e-12)
        evidence = evidence_of_change(now, counts[-1], before, self.rows)
        found = (evidence > np.log(len(now) / _FALSE_WARNINGS)) & ((now - before >= _LEAST_CHANGE) | constant)
        changes: dict[str, str] = {}
        for at in sorted(
            np.flatnonzero(found).tolist(), key=lambda at: (not (blank[at] or constant[at]), -evidence[at])
        ):
            column = schema.columns[self.columns[at]]
            what = column.describe_bin(self.lows[at], self.highs[at])
            change = f"{now[at]:.0%} of the rows {what}, against {before[at]:.0%} in training"
            changes.setdefault(column.name, f"it has gone constant, as {change}" if constant[at] else change)
        return changes

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        lows, highs = np.array(self.lows, float), np.array(self.highs, float)
        bounds = np.where(np.isnan(lows), -np.inf, lows), np.where(np.isnan(highs), np.inf, highs)
        return np.array(self.columns), *bounds, np.isnan(lows) & np.isnan(highs), np.clip(self.shares, 0, 1)


def as_effective_rows(weights: np.ndarray) -> np.ndarray:
    """The weights, scaled to sum to as many rows of equal weight as they are worth. All zeros count alike."""
    return weights * effective_rows(weights) / weights.sum() if weights.any() else np.ones(len(weights))


def evidence_of_change(now: np.ndarray, size: float, before: np.ndarray, rows: float) -> np.ndarray:
    """A likelihood-ratio test of each two shares, whose p-value is below about exp(-evidence) at any size."""
    pooled = (size * now + rows * before) / (size + rows)
    return (size + rows) * _entropy(pooled) - size * _entropy(now) - rows * _entropy(before)


def _entropy(shares: np.ndarray) -> np.ndarray:
    return -xlogy(shares, shares) - xlogy(1 - shares, np.maximum(1 - shares, 0))
