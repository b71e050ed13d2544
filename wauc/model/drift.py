"""Tells when new rows are unlike the training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from ..data.schema import Column

_LEVELS = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
_COMMON = 10
_MOST_ROWS = 20_000
# The chance of a false warning, over all columns. And the least change in a share that is worth one.
_FALSE_WARNINGS, _LEAST_CHANGE = 0.01, 0.1


@dataclass(frozen=True)
class Profile:
    """The training rows, as the share that lies in each of some cells: from `lows` to `highs`, or blank."""

    rows: float
    # Each column's median, or its commonest category.
    typical: list[float]
    columns: list[int]
    lows: list[float | None]
    highs: list[float | None]
    shares: list[float]

    @classmethod
    def fit(cls, columns: list[Column], rows: np.ndarray, weights: np.ndarray | None) -> "Profile":
        weights = np.ones(len(rows)) if weights is None else weights
        typical, cells = [], list[tuple[int, Any, Any, float]]()
        for at, column in enumerate(columns):
            values = np.ascontiguousarray(rows[:, at])
            if column.kind == "category":
                counts, sizes = (np.bincount(values.astype(int), it) for it in (None, weights / weights.sum()))
                common = np.argsort(-sizes, kind="stable")[:_COMMON].tolist()
                # Good and Turing: new categories come as often as those seen once did.
                cells.append((at, None, None, float(sizes[counts == 1].sum())))
                blank = [0] * (column.categories[0] == "")
                cells += [
                    (at, code, code, float(sizes[code])) for code in dict.fromkeys(blank + common) if code < len(sizes)
                ]
                typical.append(float(common[0]))
                continue
            present = values[~np.isnan(values)]
            typical.append(float(np.median(present)))
            cells.append((at, None, None, float(np.average(np.isnan(values), weights=weights))))
            # New rows always have later dates.
            for edge in np.unique(np.quantile(present, _LEVELS, method="lower")) if column.kind == "number" else ():
                cells.append(
                    (at, float(np.nextafter(edge, np.inf)), None, float(np.average(values > edge, weights=weights)))
                )
                cells.append(
                    (at, None, float(np.nextafter(edge, -np.inf)), float(np.average(values < edge, weights=weights)))
                )
        return cls(float(weights.sum() ** 2 / (weights @ weights)), typical, *map(list, zip(*cells, strict=True)))

    def count(self, rows: np.ndarray) -> np.ndarray:
        """For each cell. Of many rows, an even spread stands for all."""
        columns, lows, highs, blank, _ = self._arrays
        some = rows[:: len(rows) // _MOST_ROWS + 1]
        counts = np.zeros(len(columns))
        for start in range(0, len(some), size := (1 << 20) // len(columns) + 1):
            values = some[start : start + size, columns]
            counts += np.where(blank, np.isnan(values), (values >= lows) & (values <= highs)).sum(axis=0)
        return np.append(counts, len(some))

    def changes(self, counted: np.ndarray, columns: list[Column]) -> dict[str, str]:
        """By name, the columns that have drifted, from sums of `count`.

        Each cell gets a likelihood-ratio test of two shares, whose p-value is below about exp(-evidence) at any size.
        """
        blank, before = self._arrays[3:]
        now, size = counted[:-1] / counted[-1], counted[-1]
        pooled = (size * now + self.rows * before) / (size + self.rows)
        evidence = (size + self.rows) * _entropy(pooled) - size * _entropy(now) - self.rows * _entropy(before)
        found = (evidence > np.log(len(now) / _FALSE_WARNINGS)) & (now - before >= _LEAST_CHANGE)
        changes: dict[str, str] = {}
        for cell in sorted(np.flatnonzero(found).tolist(), key=lambda it: (not blank[it], -evidence[it])):
            column = columns[self.columns[cell]]
            told = f"{now[cell]:.0%} of the rows {self._spoken(cell, column)}, against {before[cell]:.0%} in training"
            changes.setdefault(column.name, told)
        return changes

    def _spoken(self, cell: int, column: Column) -> str:
        low, high = self.lows[cell], self.highs[cell]
        if column.kind == "category":
            name = None if low is None else column.categories[int(low)]
            return "have a new category" if name is None else f"are {name!r}" if name else "are blank"
        if low is None and high is None:
            return "are blank"
        return f"are below {round(high, 12):g}" if high is not None else f"are above {round(low or 0, 12):g}"

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        lows, highs = np.array(self.lows, float), np.array(self.highs, float)
        bounds = np.where(np.isnan(lows), -np.inf, lows), np.where(np.isnan(highs), np.inf, highs)
        return np.array(self.columns), *bounds, np.isnan(lows) & np.isnan(highs), np.clip(self.shares, 0, 1)


def _entropy(shares: np.ndarray) -> np.ndarray:
    return -xlogy(shares, shares) - xlogy(1 - shares, np.maximum(1 - shares, 0))
