"""The plots of a table's winner."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...comparison.comparison import Comparison
from ...comparison.intervals import effective_rows
from ...comparison.result import Result
from ..tables.frames import Details
from .style import COLOURS, new_figure

_BARS, _BINS = 15, 10


def detail_figures(comparison: Comparison, details: Details) -> Iterator[tuple[str, str, Figure]]:
    draw = {"periods": _periods, "columns": _columns} | ({"capacity": _capacity} if comparison.costs.is_binary else {})
    yield from ((name, frame.attrs["title"], draw[name](frame)) for name, frame in details.items() if name in draw)
    if comparison.winner:
        figure = _calibration(comparison, comparison.winner)
        yield "calibration", "Predicted chances against the share of positives", figure


def _capacity(frame: pd.DataFrame) -> Figure:
    figure = new_figure()
    saved, quality = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    saved.plot([0, *frame.flagged], [0, *frame.iloc[:, 1]], "o-", color=COLOURS[0], markersize=4)
    for _, row in frame[frame.capacity.str.endswith("(yours)")].iterrows():
        saved.axvline(row.flagged, linestyle=":", color="black", label="your capacity")
        saved.legend(loc="lower right")
    saved.set(title=frame.attrs["title"], ylabel=frame.columns[1])
    for name, colour in (("precision", COLOURS[1]), ("recall", COLOURS[2])):
        quality.plot(frame.flagged, frame[name], "o-", color=colour, markersize=3, label=name)
    quality.set(xlabel="rows flagged", ylim=(0, 1.05))
    for axis in (quality.xaxis, quality.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    quality.legend(ncols=2)
    return figure


def _periods(frame: pd.DataFrame) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    axes.bar(range(len(frame)), frame.iloc[:, 2], color=COLOURS[0])
    axes.set_xticks(range(len(frame)), frame["from"], rotation=90)
    axes.set(title=frame.attrs["title"], ylabel=frame.columns[2])
    return figure


def _columns(frame: pd.DataFrame) -> Figure:
    figure = new_figure()
    axes, frame = figure.subplots(), frame[:_BARS][::-1]
    axes.barh(range(len(frame)), frame.iloc[:, 1], color=COLOURS[0])
    axes.set_yticks(range(len(frame)), frame.column.str[:28])
    axes.set(title="The columns that matter most", xlabel=f"{frame.columns[1]} without it")
    return figure


def _calibration(comparison: Comparison, winner: Result) -> Figure:
    test, chances = comparison.test, winner.rule.chances(winner.scores["test"])
    weights = np.ones(len(chances)) if test.weights is None else test.weights
    labels = test.labels
    if chances.ndim == 2:
        # Each row counts once for every class.
        labels = (labels[:, None] == np.arange(test.classes)).ravel()
        chances, weights = chances.ravel(), weights.repeat(test.classes)
    # Bins by the expected positives as well as the rows, or rare positives would all fall into the last.
    order = np.argsort(chances, kind="stable")
    progress = np.cumsum((weights / weights.sum() + weights * chances / (weights @ chances))[order]) / 2
    places = np.minimum(progress * _BINS, _BINS - 1).astype(int)
    bins = [rows for rows in (order[places == at] for at in range(_BINS)) if weights[rows].any()]
    predicted = np.array([np.average(chances[own], weights=weights[own]) for own in bins])
    seen = np.array([np.average(labels[own], weights=weights[own]) for own in bins])
    sizes = np.array([effective_rows(weights[own]) for own in bins])
    figure = new_figure()
    axes, top = figure.subplots(), 1.1 * max(predicted.max(), seen.max())
    axes.plot([0, top], [0, top], ":", color="black")
    allowed = 1.96 * np.sqrt(predicted * (1 - predicted) / sizes)
    axes.errorbar(predicted, seen, allowed, fmt="o", color=COLOURS[0], markersize=4)
    axes.set_title("Calibration on the test rows; bars are what chance allows")
    axes.set(
        xlabel="predicted chance", ylabel="share of positives" if test.classes == 2 else "share that were of the class"
    )
    return figure
