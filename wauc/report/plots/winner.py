"""The plots of a comparison's winner: of its further tables, and of its calibration."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...comparison.bootstrap import effective_rows
from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..tables.frames import Details
from .style import BLUE, GREEN, ORANGE, Plot, new_figure

# The plot of columns has at most this many bars.
_MOST_BARS = 15
# The plot of calibration has at most this many dots.
_BINS = 10


def detail_figures(comparison: Comparison, details: Details) -> Iterator[Plot]:
    """A plot of each further table that has one."""
    drawers: dict[str, Callable[[pd.DataFrame], Figure]] = {"periods": _periods, "columns": _columns}
    if comparison.costs.is_binary:
        drawers["capacity"] = _capacity
    for name, frame in details.items():
        if name in drawers:
            yield Plot(name, frame.attrs["title"], drawers[name](frame))


def calibration_figure(comparison: Comparison, winner: Result) -> Plot:
    """The plot of the winner's calibration."""
    return Plot("calibration", "Predicted chances against the share of positives", _calibration(comparison, winner))


def _heading_with(word: str, frame: pd.DataFrame) -> str:
    """The heading of what is "saved" or "lost", which differs between money and shares."""
    return next(heading for heading in frame.columns if word in heading)


def _capacity(frame: pd.DataFrame) -> Figure:
    """The saving, and under it the precision and recall, against the share of rows that is flagged."""
    figure = new_figure()
    upper, lower = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    saved = _heading_with("saved", frame)
    upper.plot([0, *frame["flagged"]], [0, *frame[saved]], "o-", color=BLUE, markersize=4)
    yours = frame[frame["capacity"].str.endswith("(yours)")]
    if len(yours):
        upper.axvline(yours["flagged"].item(), linestyle=":", color="black", label="your capacity")
        upper.legend(loc="lower right")
    upper.set(title=frame.attrs["title"], ylabel=saved)

    lower.plot(frame["flagged"], frame["precision"], "o-", color=ORANGE, markersize=3, label="precision")
    lower.plot(frame["flagged"], frame["recall"], "o-", color=GREEN, markersize=3, label="recall")
    lower.set(xlabel="rows flagged", ylim=(0, 1.05))
    lower.xaxis.set_major_formatter(PercentFormatter(1))
    lower.yaxis.set_major_formatter(PercentFormatter(1))
    lower.legend(ncols=2)
    return figure


def _periods(frame: pd.DataFrame) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    saved = _heading_with("saved", frame)
    axes.bar(range(len(frame)), frame[saved], color=BLUE)
    axes.set_xticks(range(len(frame)), frame["from"], rotation=90)
    axes.set(title=frame.attrs["title"], ylabel=saved)
    return figure


def _columns(frame: pd.DataFrame) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    lost = _heading_with("lost", frame)
    # Bars are drawn from the bottom up.
    shown = frame[:_MOST_BARS][::-1]
    axes.barh(range(len(shown)), shown[lost], color=BLUE)
    axes.set_yticks(range(len(shown)), shown["column"].str[:28])
    axes.set(title="The columns that matter most", xlabel=f"{lost} without it")
    return figure


def _calibration(comparison: Comparison, winner: Result) -> Figure:
    """The share of positives against the predicted chance, in bins of the test rows."""
    test = comparison.test
    labels = test.labels
    chances = winner.rule.chances(winner.scores["test"])
    weights = np.ones(len(test)) if test.weights is None else test.weights
    if chances.ndim == 2:
        # Each row counts once for every class.
        labels = (labels[:, None] == np.arange(test.classes)).ravel()
        chances = chances.ravel()
        weights = weights.repeat(test.classes)

    bins = _bins(chances, weights)
    predicted = np.array([np.average(chances[rows], weights=weights[rows]) for rows in bins])
    observed = np.array([np.average(labels[rows], weights=weights[rows]) for rows in bins])
    sizes = np.array([effective_rows(weights[rows]) for rows in bins])
    # Were the chances right, 95% of the observed shares would lie within these margins of them.
    margins = 1.96 * np.sqrt(predicted * (1 - predicted) / sizes)

    figure = new_figure()
    axes = figure.add_subplot()
    top = 1.1 * max(predicted.max(), observed.max())
    axes.plot([0, top], [0, top], ":", color="black")
    axes.errorbar(predicted, observed, margins, fmt="o", color=BLUE, markersize=4)
    axes.set_title("Calibration on the test rows; bars are what chance allows")
    axes.set_xlabel("predicted chance")
    axes.set_ylabel("share of positives" if test.classes == 2 else "share that were of the class")
    return figure


def _bins(chances: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The rows of each bin that has any weight, by rising chance.

    Bins go by the expected positives as well as the rows, or rare positives would all fall into the last.
    """
    order = np.argsort(chances, kind="stable")
    share_of_rows = weights / weights.sum()
    share_of_positives = weights * chances / (weights @ chances)
    progress = np.cumsum((share_of_rows + share_of_positives)[order]) / 2
    bin_in_order = np.minimum(progress * _BINS, _BINS - 1).astype(int)
    bins = [order[bin_in_order == number] for number in range(_BINS)]
    return [rows for rows in bins if weights[rows].any()]
