"""A column of numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import ndtri

from ...common.messages import counted
from ..encoding import Bands, Curves, Filled, Standard, Step, Style
from ..table import numbers
from ..table.sheet import Sheet
from ..weights import capped, relative_weights
from .base import DECLARE_IT, ENTITY_NAME, LEAST_ENTITIES, MANY_ENTITIES, UNREADABLE, Bin, Column, Problems

_DRIFT_QUANTILES = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
_PIECES, _MOST_PIECES = 8, 2000
_BANDS, _FEW_VALUES = 8, 12


@dataclass(frozen=True)
class Number(Column):
    kind = "number"
    # None where the training file left it open.
    decimal: str | None = field(default=None, compare=False)
    # 1 if the score may only rise with it, and -1 if it may only fall.
    direction: int = 0

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        if sheet.headers[name] in sheet.declared or not numbers.looks_numeric(sheet, name):
            return False
        if numbers.are_bands(sheet, name) or numbers.are_long_codes(sheet, name):
            return False
        if numbers.has_leading_zeros(sheet, name):
            sheet.notes.append(f"{name}: some values have leading zeros, so they are codes, not numbers.")
            return False
        return True

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        signs = sorted(numbers.currencies(sheet, name))
        if len(signs) > 1:
            warnings.append(f"the column {name!r} mixes {' and '.join(signs)}, which were not converted")
        return cls(name, numbers.decimal_mark(sheet, name)), numbers.read_numbers(sheet, name, DECLARE_IT)

    @classmethod
    def settle(cls, columns: list[Self]) -> list[Self]:
        marks = {column.decimal for column in columns} - {None}
        return [replace(column, decimal=next(iter(marks))) for column in columns] if len(marks) == 1 else columns

    @classmethod
    def as_spelt_in(cls, columns: list[Self], sheet: Sheet, training_delimiter: str) -> list[Self]:
        """The columns with the training file's decimal marks, unless the user or the new rows show another."""
        usual = {column.name: column.decimal for column in columns if column.decimal and not sheet.dialect.decimal}
        shown = {name: mark for name in usual if (mark := numbers.mark_of_column(sheet, name))}
        if shown and all(shown[name] != usual[name] for name in shown):
            usual = {name: "," if mark == "." else "." for name, mark in usual.items()}
        elif not shown and sheet.delimiter == ";" != training_delimiter:
            # Semicolons suggest another country's numbers.
            usual = {name: mark for name, mark in usual.items() if mark == ","}
        return [cls(column.name, shown.get(column.name) or usual.get(column.name)) for column in columns]

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        mark = self.decimal or numbers.decimal_mark(sheet, self.name)
        values, unreadable, _ = numbers.parse_numbers(sheet, self.name, mark)
        return values, {f"{UNREADABLE} number, taken as blank": unreadable}

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        if style == "one-hot":
            return [_standard(at, values)]
        if style == "bands":
            relative = relative_weights(weights, labels)
            # An outsize row would draw every edge to itself.
            return [_bands(at, values, None if relative is None else capped(relative, labels))]
        if style == "splines":
            return [_splines(at, values, min(_PIECES, _MOST_PIECES // columns))]
        return [Step(at) if np.isnan(values).any() else Filled(at, self.typical(values))]

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if not LEAST_ENTITIES <= len(distinct) <= counts.sum() / 2 or (distinct != np.round(distinct)).any():
            return False
        if ENTITY_NAME.search(self.name):
            return True
        # Ids are counted off, or are long.
        if len(distinct) < MANY_ENTITIES or (np.ptp(distinct) > 5 * len(distinct) and distinct[0] < 10_000):
            return False
        # Neighbouring amounts are about as common as each other, and neighbouring ids need not be.
        spread = np.log(counts) - np.log(counts).mean()
        return bool(spread[1:] @ spread[:-1] <= 0.2 * (spread @ spread))

    def without_trend(self) -> None:
        return None

    def warnings(self, values: np.ndarray) -> Iterator[str]:
        far = values[_outliers(values)]
        if len(far):
            which = f"{counted(len(far), 'value')} far beyond all others, such as {far[0]:g}"
            yield f"the column {self.name!r} has {which}. If that is a code, list it under `missing`"

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        bins = super().bins(values, weights)
        for edge in np.unique(np.nanquantile(values, _DRIFT_QUANTILES, method="lower")).tolist():
            bins.append((edge, None, float(np.average(values > edge, weights=weights))))
            bins.append((None, edge, float(np.average(values < edge, weights=weights))))
        # A feed that dies gives 0, or some other default that is often the commonest value too.
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        for value in {0.0, *distinct[counts == counts.max(initial=0)][:1].tolist()}:
            bins.append((value, value, float(np.average(values == value, weights=weights))))
        return bins


def _bands(at: int, values: np.ndarray, weights: np.ndarray | None) -> Bands:
    """Cut at round numbers near the quantiles or, if the values are few, after each."""
    if weights is not None:
        values, weights = values[weights > 0], weights[(weights > 0) & ~np.isnan(values)]
    present = values[~np.isnan(values)]
    edges, typical = np.unique(present), Number("").typical(present)
    if weights is not None and len(present):
        typical = float(_quantiles(present, np.array(0.5), weights))
    if len(edges) > _FEW_VALUES:
        quantiles = _quantiles(present, np.arange(1, _BANDS) / _BANDS, weights)
        decimals = 1 - int(np.floor(np.log10(np.ptp(quantiles) or np.ptp(edges)) - 0.5))
        edges = np.unique(quantiles.round(decimals))
    inside = (edges >= present.min(initial=np.inf)) & (edges < present.max(initial=-np.inf))
    return Bands(at, (edges[inside] + 0.0).tolist(), typical, len(present) < len(values))


def _quantiles(values: np.ndarray, levels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return np.quantile(values, levels, method="lower")
    return np.quantile(values, levels, method="inverted_cdf", weights=weights)


def _outliers(values: np.ndarray) -> np.ndarray:
    """True for the values that lie a thousand times further out than most distinct values lie apart."""
    sample = values[:: len(values) // 10_000 + 1]
    distinct = np.unique(sample[~np.isnan(sample)])
    if len(distinct) < 4:
        return np.zeros(len(values), bool)
    trimmed = max(len(distinct) // 20, 1)
    low, high = distinct[trimmed], distinct[-1 - trimmed]
    return (values < low - 1000 * (high - low)) | (values > high + 1000 * (high - low))


def _standard(at: int, values: np.ndarray) -> Standard:
    present = values[~np.isnan(values)]
    # Outliers would flatten all other values into one.
    usual = present[~_outliers(present)]
    centre, scale = (float(usual.mean()), float(usual.std())) if len(present) else (0.0, 0.0)
    return Standard(at, centre, scale if scale > 1e-12 * abs(centre) else 1.0, len(present) < len(values))


def _splines(at: int, values: np.ndarray, pieces: int) -> Step:
    """The number's normal quantile, and linear splines of that. A blank takes the median, with a flag."""
    present = np.sort(values[~np.isnan(values)])
    if len(present) == 0 or present[0] == present[-1]:
        return _standard(at, values)
    knots = np.unique(np.quantile(present, np.linspace(0, 1, 101), method="lower"))
    levels = (np.searchsorted(present, knots) + np.searchsorted(present, knots, "right")) / 2 / len(present)
    normal = ndtri(levels.clip(0.002, 0.998))
    of_rows = np.interp(present, knots, normal)
    curves = [(normal - of_rows.mean()) / of_rows.std()]
    joints = np.unique(normal)
    if len(knots) > 1.5 * pieces:
        joints = np.unique(np.quantile(of_rows, np.linspace(0, 1, pieces + 1), method="lower"))
    for low, high in pairwise(joints) if len(joints) > 2 else ():
        mean = ((of_rows - low) / (high - low)).clip(0, 1).mean()
        curves.append(((normal - low) / (high - low)).clip(0, 1) - mean)
    heights = [[*curve.tolist(), float(np.interp(np.median(present), knots, curve))] for curve in curves]
    if len(present) < len(values):
        heights.append([0.0] * len(knots) + [1.0])
    return Curves(at, knots.tolist(), heights)
