"""The objective gap against n: is it 1/n for FSAUC, and 1/sqrt(n) for PDSG?

The training rows stand for the population. Streams are drawn from them with replacement, so the
pairwise square loss and its minimiser are known exactly.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from wauc.comparison.comparison import Comparison, under_first_costs
from wauc.online import FSAUC, OPAUC, PDSG
from wauc.online.learners import OnePassLearner
from wauc.report.plots.style import line_styles, new_figure, plain_log
from wauc.report.tables.grids import Grid
from wauc.report.words.labels import method_label

from .finding import Finding

_SIZES = 2 ** np.arange(10, 19, 2)
_TUNING_STREAMS, _MEASURING_STREAMS = range(3), range(3, 13)
_RATES = 2.0 ** np.arange(-8, 9)
# As multiples of the optimum's own norm, so that it is always within reach.
_RADII = (1.5, 4, 16)
_MOST_FEATURES, _MOST_ROWS = 64, 200_000


class SquareLoss:
    """The pair mean of (1 - w.(positive - negative))^2."""

    def __init__(self, rows: np.ndarray, labels: np.ndarray) -> None:
        classes = [rows[labels == label].astype(np.float64) for label in (1, 0)]
        shift = classes[0].mean(axis=0) - classes[1].mean(axis=0)
        self.curvature = sum(np.atleast_2d(np.cov(it.T, bias=True)) for it in classes) + np.outer(shift, shift)
        self.optimum = np.linalg.lstsq(self.curvature, shift, rcond=1e-10)[0]

    def gap(self, weights: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            error = weights - self.optimum
            return float(np.nan_to_num(error @ self.curvature @ error, nan=np.inf))


def rates(comparisons: list[Comparison]) -> Finding:
    finding = Finding()
    comparisons = under_first_costs(comparisons)
    figure = finding.plots["objective-gap"] = new_figure(0.6 + 3.8 * len(comparisons), 3.8)
    slope_rows = []
    for comparison, axes in zip(
        comparisons, figure.subplots(1, len(comparisons), sharey=True, squeeze=False)[0], strict=True
    ):
        gaps, slopes = _gaps(comparison), {}
        for name, style in line_styles(gaps).items():
            slopes[name] = float(np.polyfit(np.log(_SIZES), np.log(gaps[name]), 1)[0])
            style["label"] = f"{method_label(name)}: slope {slopes[name]:.2f}"
            axes.plot(_SIZES, gaps[name], marker="o", markersize=3, **style)
            names = {"dataset": comparison.label, "method": name}
            for size, gap in zip(_SIZES.tolist(), gaps[name], strict=True):
                finding.rows.append(names | {"n": size, "gap": gap, "slope": slopes[name]})
        for power, dashes in ((1, ":"), (0.5, "--")):
            guide = gaps["fsauc"][0] * (_SIZES / _SIZES[0]) ** -power
            axes.plot(_SIZES, guide, dashes, color="grey", lw=0.8, label=f"slope -{power}")
        plain_log(axes, "x")
        plain_log(axes, "y")
        axes.set(title=comparison.label, xlabel="rows seen, n")
        axes.legend()
        slope_rows.append([comparison.label, *(f"{slope:.2f}" for slope in slopes.values())])
    title = "The slope of the log gap against log n"
    finding.tables.append(Grid.of_text(title, ["dataset", *map(method_label, slopes)], slope_rows))
    figure.axes[0].set_ylabel("square loss above its minimum")
    return finding


def _gaps(comparison: Comparison) -> dict[str, list[float]]:
    """Each method is tuned for each n on some streams, and measured on others."""
    rows, labels = _population(comparison)
    loss = SquareLoss(rows, labels)
    l2, l1, largest = np.linalg.norm(loss.optimum), np.abs(loss.optimum).sum(), float(np.abs(rows).max())
    learners: dict[str, Callable[[int, float, float], OnePassLearner]] = {
        "pdsg": lambda size, rate, reach: PDSG(8 * rate, reach * l2),
        "pdsg-l1": lambda size, rate, reach: PDSG(8 * rate, reach * l1 * largest, l1=True, data_bound=largest),
        "fsauc": lambda size, rate, reach: FSAUC(size, rate, reach * l1),
        "opauc": lambda size, rate, reach: OPAUC(rate / 16, 0.0),
    }
    gaps: dict[str, list[float]] = {name: [] for name in learners}
    for size in _SIZES.tolist():
        generators = (np.random.default_rng([size, stream]) for stream in range(_MEASURING_STREAMS.stop))
        drawn = [random.integers(len(rows), size=size) for random in generators]
        streams = [(rows[indices], labels[indices]) for indices in drawn]
        for name, make in learners.items():
            grid = list(product(_RATES, _RADII[:1] if name == "opauc" else _RADII))
            tried = [
                [loss.gap(make(size, *it).partial_fit(*streams[at]).coef_) for at in _TUNING_STREAMS] for it in grid
            ]
            best = grid[int(np.argmin(np.max(tried, axis=1)))]
            measured = [loss.gap(make(size, *best).partial_fit(*streams[at]).coef_) for at in _MEASURING_STREAMS]
            gaps[name].append(float(np.mean(measured)))
    return gaps


def _population(comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
    """Centred, and scaled into the unit ball. Wide rows, such as images, are first projected at random."""
    stored, labels = (comparison.data.training(name) for name in ("x", "y"))
    if comparison.data.schema and comparison.data.is_typed:
        stored = comparison.data.schema.fit_encoding("one-hot", stored, labels)[1]
    step = -(-len(labels) // _MOST_ROWS)
    rows = stored[::step].reshape(len(labels[::step]), -1).astype(np.float32)
    if rows.shape[1] > _MOST_FEATURES:
        rows = rows @ np.random.default_rng(0).standard_normal((rows.shape[1], _MOST_FEATURES // 2), np.float32)
    rows -= rows.mean(axis=0)
    return rows / np.linalg.norm(rows, axis=1).max(), labels[::step]
