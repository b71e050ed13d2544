"""The objective gap against n: is it 1/n for FSAUC, and 1/sqrt(n) for PDSG?

The training rows stand for the population. Streams are drawn from them with replacement, so the
pairwise square loss and its minimiser are known exactly.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from wauc.comparison.comparison import Comparison, under_first_costs
from wauc.online import FSAUC, OPAUC, PDSG
from wauc.online.learners import OnePassLearner
from wauc.report.plots.style import line_styles, new_figure, plain_log
from wauc.report.tables.grids import Grid
from wauc.report.words.labels import method_label

from .finding import Finding

_METHODS = ("pdsg", "pdsg-l1", "fsauc", "opauc")
# The streams' lengths, n.
_SIZES = 2 ** np.arange(10, 19, 2)
# For each n, a method is tuned on so many streams, and measured on so many others.
_TUNING_STREAMS = 3
_MEASURING_STREAMS = 10
# The grid that is tuned over. The radii are multiples of the optimum's own norm, so that it is always within reach.
_RATES = 2.0 ** np.arange(-8, 9)
_RADIUS_MULTIPLES = (1.5, 4, 16)
# Wider rows are projected onto half this many features, as OPAUC's time grows with their square.
_MOST_FEATURES = 64
# A larger table is thinned to this many rows.
_MOST_ROWS = 200_000


class SquareLoss:
    """The mean of (1 - w.(positive - negative))^2 over all pairs of some rows. It is a quadratic in the weights w.

    Attributes:
        optimum: The weights that minimise it.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray) -> None:
        positives = rows[labels == 1].astype(np.float64)
        negatives = rows[labels == 0].astype(np.float64)
        mean_difference = positives.mean(axis=0) - negatives.mean(axis=0)
        self._curvature = _covariance(positives) + _covariance(negatives) + np.outer(mean_difference, mean_difference)
        self.optimum, *_ = np.linalg.lstsq(self._curvature, mean_difference, rcond=1e-10)

    def gap(self, weights: np.ndarray) -> float:
        """How far the loss at these weights lies above its minimum. It is infinite for weights that have diverged."""
        with np.errstate(all="ignore"):
            error = weights - self.optimum
            return float(np.nan_to_num(error @ self._curvature @ error, nan=np.inf))


def _covariance(rows: np.ndarray) -> np.ndarray:
    return np.atleast_2d(np.cov(rows.T, bias=True))


class _Stream(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray


class _GridPoint(NamedTuple):
    rate: float
    radius_multiple: float


class _Population:
    """The rows that streams are drawn from, with their loss."""

    def __init__(self, rows: np.ndarray, labels: np.ndarray) -> None:
        self._rows = rows
        self._labels = labels
        self._loss = SquareLoss(rows, labels)
        self._optimum_l2 = float(np.linalg.norm(self._loss.optimum))
        self._optimum_l1 = float(np.abs(self._loss.optimum).sum())
        self._largest_entry = float(np.abs(rows).max())

    def stream(self, size: int, number: int) -> _Stream:
        indices = np.random.default_rng([size, number]).integers(len(self._rows), size=size)
        return _Stream(self._rows[indices], self._labels[indices])

    def tuned_gap(self, method: str, streams: Sequence[_Stream]) -> float:
        """A method's mean gap on the later streams, at the grid point whose worst gap on the first ones is least."""
        tuning_streams = streams[:_TUNING_STREAMS]
        measuring_streams = streams[_TUNING_STREAMS:]
        # OPAUC has no radius, so one value will do.
        radius_multiples = _RADIUS_MULTIPLES[:1] if method == "opauc" else _RADIUS_MULTIPLES
        grid = [_GridPoint(rate, multiple) for rate, multiple in product(_RATES, radius_multiples)]
        best = min(grid, key=lambda point: max(self._gap(method, point, stream) for stream in tuning_streams))
        return float(np.mean([self._gap(method, best, stream) for stream in measuring_streams]))

    def _gap(self, method: str, point: _GridPoint, stream: _Stream) -> float:
        learner = self._new_learner(method, point, len(stream.labels))
        learner.partial_fit(stream.rows, stream.labels)
        return self._loss.gap(learner.coef_)

    def _new_learner(self, method: str, point: _GridPoint, size: int) -> OnePassLearner:
        """A learner at a grid point. The factors on the rate bring each method's usual rates onto the one grid."""
        if method == "pdsg":
            return PDSG(8 * point.rate, point.radius_multiple * self._optimum_l2)
        if method == "pdsg-l1":
            radius = point.radius_multiple * self._optimum_l1 * self._largest_entry
            return PDSG(8 * point.rate, radius, l1=True, data_bound=self._largest_entry)
        if method == "fsauc":
            return FSAUC(size, point.rate, point.radius_multiple * self._optimum_l1)
        return OPAUC(point.rate / 16, decay=0.0)


def rates(comparisons: list[Comparison]) -> Finding:
    """Each one-pass method's gap against n, with the slope of that on log scales, and a panel for each dataset."""
    comparisons = under_first_costs(comparisons)
    figure = new_figure(0.6 + 3.8 * len(comparisons), 3.8)
    (panels,) = figure.subplots(1, len(comparisons), sharey=True, squeeze=False)
    finding = Finding(plots={"objective-gap": figure})
    table_rows = []
    for comparison, axes in zip(comparisons, panels, strict=True):
        gaps = _gaps(comparison)
        slopes = {method: _log_log_slope(gaps[method]) for method in _METHODS}
        _plot(axes, comparison.label, gaps, slopes)
        table_rows.append([comparison.label, *(f"{slope:.2f}" for slope in slopes.values())])
        for method, slope in slopes.items():
            for size, gap in zip(_SIZES.tolist(), gaps[method], strict=True):
                row = {"dataset": comparison.label, "method": method, "n": size, "gap": gap, "slope": slope}
                finding.rows.append(row)
    panels[0].set_ylabel("square loss above its minimum")
    header = ["dataset", *map(method_label, _METHODS)]
    finding.tables.append(Grid.of_text("The slope of the log gap against log n", header, table_rows))
    return finding


def _gaps(comparison: Comparison) -> dict[str, list[float]]:
    """Each method's gap at each of `_SIZES`."""
    population = _population(comparison)
    gaps: dict[str, list[float]] = {method: [] for method in _METHODS}
    for size in _SIZES.tolist():
        streams = [population.stream(size, number) for number in range(_TUNING_STREAMS + _MEASURING_STREAMS)]
        for method in _METHODS:
            gaps[method].append(population.tuned_gap(method, streams))
    return gaps


def _population(comparison: Comparison) -> _Population:
    """The training rows, centred and scaled into the unit ball. Wide rows, such as images, are projected at random."""
    features = comparison.data.training("x")
    labels = comparison.data.training("y")
    if comparison.data.schema and comparison.data.is_typed:
        _, features = comparison.data.schema.fit_encoding("one-hot", features, labels)
    stride = math.ceil(len(labels) / _MOST_ROWS)
    labels = labels[::stride]
    rows = features[::stride].reshape(len(labels), -1).astype(np.float32)
    _, feature_count = rows.shape
    if feature_count > _MOST_FEATURES:
        rows = rows @ np.random.default_rng(0).standard_normal((feature_count, _MOST_FEATURES // 2), np.float32)
    rows -= rows.mean(axis=0)
    return _Population(rows / np.linalg.norm(rows, axis=1).max(), labels)


def _log_log_slope(gaps: list[float]) -> float:
    slope, _ = np.polyfit(np.log(_SIZES), np.log(gaps), 1)
    return float(slope)


def _plot(axes: Axes, title: str, gaps: dict[str, list[float]], slopes: dict[str, float]) -> None:
    for method, style in line_styles(gaps).items():
        style["label"] = f"{method_label(method)}: slope {slopes[method]:.2f}"
        axes.plot(_SIZES, gaps[method], marker="o", markersize=3, **style)
    # The two rates in theory, through FSAUC's first point.
    for power, dashes in ((1, ":"), (0.5, "--")):
        guide = gaps["fsauc"][0] * (_SIZES / _SIZES[0]) ** -power
        axes.plot(_SIZES, guide, dashes, color="grey", lw=0.8, label=f"slope -{power}")
    plain_log(axes, "x")
    plain_log(axes, "y")
    axes.set(title=title, xlabel="rows seen, n")
    axes.legend()
