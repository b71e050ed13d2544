"""The plots of a table's winner."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .details import Detail
from .plotting import COLOURS, new_figure
from .results import Result, ScoredTable

_BARS, _BINS = 15, 10


def detail_figures(table: ScoredTable, details: list[Detail]) -> Iterator[tuple[str, str, Figure]]:
    draw = {"capacity": _capacity, "periods": _periods, "columns": _columns}
    yield from ((it.name, it.title, draw[it.name](it)) for it in details if it.name in draw)
    if table.winner:
        yield "calibration", "Predicted chances against the share of positives", _calibration(table, table.winner)


def _capacity(detail: Detail) -> Figure:
    figure, frame = new_figure(), detail.frame
    saved, quality = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    saved.plot([0, *frame.flagged], [0, *frame.iloc[:, 1]], "o-", color=COLOURS[0], markersize=4)
    for _, row in frame[frame.capacity.str.endswith("(yours)")].iterrows():
        saved.axvline(row.flagged, linestyle=":", color="black", label="your capacity")
        saved.legend(loc="lower right")
    saved.set(title=detail.title, ylabel=frame.columns[1])
    for name, colour in (("precision", COLOURS[1]), ("recall", COLOURS[2])):
        quality.plot(frame.flagged, frame[name], "o-", color=colour, markersize=3, label=name)
    quality.set(xlabel="rows flagged", ylim=(0, 1.05))
    for axis in (quality.xaxis, quality.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    quality.legend(ncols=2)
    return figure


def _periods(detail: Detail) -> Figure:
    axes, frame = (figure := new_figure()).subplots(), detail.frame
    axes.bar(range(len(frame)), frame.iloc[:, 2], color=COLOURS[0])
    axes.set_xticks(range(len(frame)), frame["from"], rotation=90)
    axes.set(title=detail.title, ylabel=frame.columns[2])
    return figure


def _columns(detail: Detail) -> Figure:
    axes, frame = (figure := new_figure()).subplots(), detail.frame[:_BARS][::-1]
    axes.barh(range(len(frame)), frame.iloc[:, 1], color=COLOURS[0])
    axes.set_yticks(range(len(frame)), frame.column.str[:28])
    axes.set(title="The columns that matter most", xlabel=f"{frame.columns[1]} without it")
    return figure


def _calibration(table: ScoredTable, winner: Result) -> Figure:
    assert winner.rule is not None
    assert winner.scores is not None
    test, chances = table.test, winner.rule.calibration.chances(winner.scores.test)
    weights = np.ones(len(chances)) if test.weights is None else test.weights
    # Bins by the expected positives as well as the rows, or rare positives would all fall into the last.
    order = np.argsort(chances, kind="stable")
    progress = np.cumsum((weights / weights.sum() + weights * chances / (weights @ chances))[order]) / 2
    bins = [
        own
        for at in range(_BINS)
        if weights[own := order[np.minimum(progress * _BINS, _BINS - 1).astype(int) == at]].any()
    ]
    predicted, seen = (
        np.array([np.average(it[own], weights=weights[own]) for own in bins]) for it in (chances, test.labels)
    )
    sizes = np.array([weights[own].sum() ** 2 / np.square(weights[own]).sum() for own in bins])
    axes, top = (figure := new_figure()).subplots(), 1.1 * max(predicted.max(), seen.max())
    axes.plot([0, top], [0, top], ":", color="black")
    axes.errorbar(
        predicted, seen, 1.96 * np.sqrt(predicted * (1 - predicted) / sizes), fmt="o", color=COLOURS[0], markersize=4
    )
    axes.set(
        title="Calibration on the test rows; bars are what chance allows",
        xlabel="predicted chance",
        ylabel="share of positives",
    )
    return figure
