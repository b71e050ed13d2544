"""Fits the steps that make features of a column of numbers."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from ..encoding import Bands, Curves, Filled, SpecialCodes, Standard, Step, Style
from ..precision import as_float32, as_written
from ..weights import capped, relative_weights
from .base import median_or_zero, without_blanks
from .special_values import FEW_VALUES, find_spikes

# The pieces of a column's spline, and the most that all of a table's columns have together.
_PIECES = 8
_MOST_PIECES_IN_A_TABLE = 2000
# A spline has a knot at each percentile.
_KNOT_LEVELS = np.linspace(0, 1, 101)
# The normal quantile is cut off this far from 0 and 1, where it would be infinite.
_LOWEST_LEVEL = 0.002
_HIGHEST_LEVEL = 0.998
# The bands of a scorecard.
_BANDS = 8
# The usual range of a column is told from about this many values.
_OUTLIER_SAMPLE = 10_000
# An outlier lies this many times the usual range beyond that range.
_OUTLIER_DISTANCE = 1000


def number_steps(
    at: int,
    values: np.ndarray,
    labels: np.ndarray,
    style: Style,
    columns: int,
    weights: np.ndarray | None,
    codes: Sequence[float] = (),
) -> list[Step]:
    """The steps of a column of floats that has these special `codes`. The other arguments are `Column.steps`'."""
    # Trees can split a code off by themselves.
    if codes and style in ("one-hot", "bands", "splines"):
        is_amount = ~np.isin(values, codes)
        if is_amount.any():
            values = values[is_amount]
            labels = labels[is_amount]
            weights = None if weights is None else weights[is_amount]
        return [*number_steps(at, values, labels, style, columns, weights), SpecialCodes(at, list(codes))]
    if style == "one-hot":
        return [_standard(at, values)]
    if style == "bands":
        weights = relative_weights(weights, labels)
        if weights is not None:
            # An outsize row would draw every edge to itself.
            weights = capped(weights, labels)
        return [_bands(at, values, labels, weights)]
    if style == "splines":
        pieces = min(_PIECES, _MOST_PIECES_IN_A_TABLE // columns)
        return [_splines(at, values, pieces)]
    # Trees take a number as it is, and learn what a blank means if they see one.
    if np.isnan(values).any():
        return [Step(at)]
    return [Filled(at, median_or_zero(values))]


def outliers(values: np.ndarray) -> np.ndarray:
    """A mask of the values that lie a thousand times further out than most distinct values lie apart."""
    step = len(values) // _OUTLIER_SAMPLE + 1
    distinct = np.unique(without_blanks(values[::step]))
    if len(distinct) < 4:
        return np.zeros(len(values), bool)
    # The usual range leaves out a twentieth of the distinct values at each end.
    trimmed = max(len(distinct) // 20, 1)
    low = distinct[trimmed]
    high = distinct[-1 - trimmed]
    margin = _OUTLIER_DISTANCE * (high - low)
    return (values < low - margin) | (values > high + margin)


def _standard(at: int, values: np.ndarray) -> Standard:
    present = without_blanks(values)
    has_blanks = len(present) < len(values)
    if len(present) == 0:
        return Standard(at, centre=0.0, scale=1.0, flags_missing=has_blanks)
    # Outliers would flatten all other values into one.
    usual = present[~outliers(present)]
    centre = float(usual.mean())
    deviation = float(usual.std())
    varies = deviation > 1e-12 * abs(centre)
    return Standard(at, centre, scale=deviation if varies else 1.0, flags_missing=has_blanks)


def _bands(at: int, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> Bands:
    """Bands that are cut at round numbers near the quantiles, and around each spike; or after each of a few values."""
    spikes = find_spikes(values, labels, weights)
    if weights is not None:
        has_weight = weights > 0
        values = values[has_weight]
        weights = weights[has_weight][~np.isnan(values)]
    present = without_blanks(values)
    has_blanks = len(present) < len(values)
    if len(present) == 0:
        return Bands(at, edges=[], typical=0.0, flags_missing=has_blanks)

    distinct = np.unique(present)
    edges = distinct
    if len(distinct) > FEW_VALUES:
        quantiles = _quantiles(present, np.arange(1, _BANDS) / _BANDS, weights)
        spread = np.ptp(quantiles) or np.ptp(distinct)
        # A little finer than a tenth of the spread.
        decimals = 1 - int(np.floor(np.log10(spread) - 0.5))
        below_spikes = distinct[(np.searchsorted(distinct, spikes) - 1).clip(0)]
        edges = np.concatenate([quantiles.round(decimals), below_spikes, spikes])
    # An edge must have values on both its sides. Adding 0 turns -0 into 0.
    edges = np.unique(edges[(edges >= distinct[0]) & (edges < distinct[-1])] + 0.0)
    # Float32 cannot tell all values apart, such as 20250103 from 20250104.
    near_edges = distinct[np.isin(as_float32(distinct), as_float32(edges))]
    allows_rounding = len(np.unique(as_float32(near_edges))) == len(near_edges)
    if allows_rounding:
        edges = np.unique(as_written(edges))
    return Bands(at, edges.tolist(), _median(present, weights), has_blanks, allows_rounding)


def _median(values: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None:
        return float(np.median(values))
    return float(_quantiles(values, np.array(0.5), weights))


def _quantiles(values: np.ndarray, levels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return np.quantile(values, levels, method="lower")
    return np.quantile(values, levels, method="inverted_cdf", weights=weights)


def _splines(at: int, values: np.ndarray, pieces: int) -> Step:
    """The number's normal quantile, and linear splines of that. A blank takes the median, with a flag."""
    present = np.sort(without_blanks(values))
    if len(present) == 0 or present[0] == present[-1]:
        return _standard(at, values)
    knots = np.unique(np.quantile(present, _KNOT_LEVELS, method="lower"))
    normal_at_knots = _normal_quantiles(knots, present)
    normal_of_rows = np.interp(present, knots, normal_at_knots)

    # Each curve is given by its height at each knot, and has a mean of 0 over the rows.
    curves = [(normal_at_knots - normal_of_rows.mean()) / normal_of_rows.std()]
    if len(knots) > 1.5 * pieces:
        joints = np.unique(np.quantile(normal_of_rows, np.linspace(0, 1, pieces + 1), method="lower"))
    else:
        joints = np.unique(normal_at_knots)
    # A single piece would only repeat the first curve.
    if len(joints) > 2:
        for low, high in pairwise(joints):
            mean = _ramp(normal_of_rows, low, high).mean()
            curves.append(_ramp(normal_at_knots, low, high) - mean)

    # After its heights at the knots, a curve has its height for a blank.
    median = np.median(present)
    heights = [[*curve.tolist(), float(np.interp(median, knots, curve))] for curve in curves]
    if len(present) < len(values):
        flag_of_a_blank = [0.0] * len(knots) + [1.0]
        heights.append(flag_of_a_blank)
    return Curves(at, knots.tolist(), heights)


def _normal_quantiles(knots: np.ndarray, sorted_values: np.ndarray) -> np.ndarray:
    """The normal quantile of each knot's rank among the values. Tied values share their middle rank."""
    below = np.searchsorted(sorted_values, knots, "left")
    up_to = np.searchsorted(sorted_values, knots, "right")
    levels = (below + up_to) / 2 / len(sorted_values)
    return ndtri(levels.clip(_LOWEST_LEVEL, _HIGHEST_LEVEL))


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, 1 from `high`, and a straight line between."""
    return ((values - low) / (high - low)).clip(0, 1)
