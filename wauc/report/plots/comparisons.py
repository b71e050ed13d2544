"""The plots of one table. A few methods are picked out in colour, and the rest stay grey."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval
from ...comparison.result import Result
from ...decisions.ranking import constant_losses
from ..purpose import Purpose, judged_by, saving
from ..tables.frames import Details
from ..tables.ranks import is_no_worse_than_winner
from ..words.labels import short_label
from .searches import search_figures
from .style import COLOURS, GREY, new_figure
from .winner import detail_figures

_PICKED = 4
_COSTS = np.linspace(0, 1, 101)
_ROC_POINTS = 300


def figures(comparison: Comparison, details: Details, purpose: Purpose) -> Iterator[tuple[str, str, Figure]]:
    """The plots, each with a name for its file and a description."""
    if not comparison.measured:
        return
    yield from detail_figures(comparison, details)
    if judged_by(comparison) == "profit":
        yield "profit", "Profit of each method, with 95% intervals", _profits(comparison)
    else:
        yield "savings", "Savings of each method, with 95% intervals", _savings(comparison, purpose)
    styles = _styles(comparison)
    if comparison.costs.is_binary:
        yield from _thresholds(comparison, styles)
    yield "learning", "The validation criterion after each epoch", _learning(comparison, styles)
    yield from search_figures(comparison)


def _thresholds(comparison: Comparison, styles: dict[str, dict[str, Any]]) -> Iterator[tuple[str, str, Figure]]:
    cost_figure, roc_figure = new_figure(), new_figure()
    curves, density = cost_figure.subplots(2, sharex=True, height_ratios=[4, 1])
    roc = roc_figure.subplots()
    for result in sorted(comparison.measured, key=lambda result: -styles[result.name]["zorder"]):
        _draw_decisions(comparison, result, curves, roc, styles[result.name])
    share = comparison.test.mean(comparison.test.labels)
    curves.plot(_COSTS, constant_losses(_COSTS, share), ":", color="black", label="best constant decision")
    curves.set(title="Test loss at each cost (first seed)", ylabel="loss", ylim=(0, None))
    curves.legend()
    density.hist(comparison.costs.values, np.linspace(0, 1, 21), color="#5b6570")
    density.set(xlabel="c = miss / (miss + false alarm)", ylabel="your costs", yticks=[])
    yield "costs", "Test loss against the cost, above the cost distribution", cost_figure
    roc.plot([0, 1], [0, 1], ":", color="black")
    roc.set_title("Test ROC curves; dots are the thresholds in use")
    roc.set(xlabel="false positive rate", ylabel="true positive rate")
    roc.legend(loc="lower right")
    yield "roc", "ROC curves with their operating points", roc_figure


def _styles(comparison: Comparison) -> dict[str, dict[str, Any]]:
    on_validation = sorted(comparison.measured, key=lambda result: (result.beaten, result.validation or 0))
    ranked = [comparison.winner, comparison.reference, *on_validation]
    picked = list(dict.fromkeys(filter(None, ranked)))[:_PICKED]
    styles = {result.name: {"color": GREY, "linewidth": 0.8, "zorder": 1} for result in comparison.measured}
    for at, result in enumerate(picked):
        label = short_label(comparison, result)
        styles[result.name] = {"color": COLOURS[at], "linewidth": 1.3 if at else 2, "zorder": 9 - at, "label": label}
    return styles


def _savings(comparison: Comparison, purpose: Purpose) -> Figure:
    shares = {result: saving(result, purpose).scaled(100) for result in comparison.measured}
    # A share of almost nothing can have an interval without end.
    shown = {result: replace(share, low=max(share.low, share.value - 100)) for result, share in shares.items()}
    return _intervals(comparison, shown, "% saved over the best constant decision")


def _profits(comparison: Comparison) -> Figure:
    profits = {result: result.intervals["profit"] for result in comparison.measured}
    figure = _intervals(comparison, profits, "test profit")
    every = comparison.constant_trades["take every trade"]["profit"]
    if np.isfinite(every):
        figure.axes[0].axvline(every, linestyle=":", color="black", label="take every trade")
        figure.legend(loc="outside lower right")
    return figure


def _intervals(comparison: Comparison, intervals: dict[Result, Interval], unit: str) -> Figure:
    """A line for each result, with the highest figure on top."""
    results = sorted(intervals, key=lambda result: intervals[result].value)
    figure = new_figure(height=max(3.9, 1 + 0.18 * len(results)))
    axes = figure.subplots()
    for at, result in enumerate(results):
        span = intervals[result]
        colour = COLOURS[0] if result.winner else "#5b6570" if is_no_worse_than_winner(result) else GREY
        axes.plot([span.low, span.high], [at, at], span.value, at, "o", color=colour, markersize=4.5)
    axes.set_yticks(range(len(results)), [short_label(comparison, result)[:32] for result in results])
    axes.set(title="Winner in blue; dark if no worse", xlabel=unit)
    axes.grid(axis="x", color="#eef0f2")
    return figure


def _draw_decisions(comparison: Comparison, result: Result, curves: Any, roc: Any, style: dict[str, Any]) -> None:
    test = comparison.test.ranking(result.scores["test"])
    curves.plot(_COSTS, test.losses(_COSTS, result.rule.thresholds(_COSTS)), **style)
    levels = np.linspace(0, 1, _ROC_POINTS)
    cuts = np.union1d(np.quantile(test.positives, levels), np.quantile(test.negatives, levels))
    roc.plot(*test.rates(np.append(-np.inf, cuts))[::-1], **style)
    if "label" in style:
        used = result.rule.thresholds(comparison.costs.values)
        roc.plot(*test.rates(used)[::-1], "o", color=style["color"], markersize=3, zorder=style["zorder"])


def _learning(comparison: Comparison, styles: dict[str, dict[str, Any]]) -> Figure:
    figure = new_figure()
    axes, metric = figure.subplots(), comparison.params.study.select_by
    for result in sorted(comparison.measured, key=lambda result: -styles[result.name]["zorder"]):
        if result.searched:
            record, style = comparison.records[result.finals[0][0]], styles[result.name]
            axes.plot(range(1, len(record.history) + 1), [epoch[metric] for epoch in record.history], **style)
            kept = record.best_epoch, record.best[metric]
            axes.plot(*kept, "o", color=style["color"], markersize=3.5, zorder=style["zorder"])
    axes.set(title="Learning curves; dots are the epochs kept", xlabel="epoch", ylabel=f"validation {metric}")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    if axes.get_legend_handles_labels()[0]:
        axes.legend()
    return figure
