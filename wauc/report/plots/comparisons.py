"""The plots of one comparison. A few methods are picked out in colour, and the rest stay grey."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval
from ...comparison.profit import TAKE_EVERY_TRADE
from ...comparison.result import Result
from ...decisions.ranking import Ranking, constant_losses
from ..purpose import Purpose, ranking_metric, saving
from ..tables.ranks import is_no_worse_than_winner
from ..words.labels import short_label
from .searches import search_figures
from .style import BLUE, COLOURS, DARK_GREY, GREY, Plot, Style, new_figure
from .winner import calibration_figure

# How many methods get a colour.
_PICKED = 4
# The costs at which the loss is drawn.
_COSTS = np.linspace(0, 1, 101)
# A ROC curve is drawn at this many quantiles of each class's scores.
_ROC_POINTS = 300


def figures(comparison: Comparison, purpose: Purpose) -> Iterator[Plot]:
    """The plots of a measured comparison, but for those of its further tables, in the page's order."""
    if not comparison.measured:
        return
    if comparison.winner:
        yield calibration_figure(comparison, comparison.winner)
    if ranking_metric(comparison) == "profit":
        yield Plot("profit", "Profit of each method, with 95% intervals", _profits(comparison))
    else:
        yield Plot("savings", "Savings of each method, with 95% intervals", _savings(comparison, purpose))
    styles = _styles(comparison)
    if comparison.costs.is_binary:
        rankings = {result: comparison.test.ranking(result.scores["test"]) for result in styles}
        cost_curves = _cost_curves(comparison, rankings, styles)
        yield Plot("costs", "Test loss against the cost, above the cost distribution", cost_curves)
        yield Plot("roc", "ROC curves with their operating points", _roc_curves(comparison, rankings, styles))
    yield Plot("learning", "The validation criterion after each epoch", _learning_curves(comparison, styles))
    yield from search_figures(comparison)


def _styles(comparison: Comparison) -> dict[Result, Style]:
    """Each measured result's line, in the legend's order. Only the picked ones, which come first, have a label."""
    by_validation = sorted(comparison.measured, key=lambda result: (result.beaten, result.validation or 0))
    foremost = [result for result in (comparison.winner, comparison.reference, *by_validation) if result]
    picked = list(dict.fromkeys(foremost))[:_PICKED]
    styles: dict[Result, Style] = {}
    for place, result in enumerate(picked):
        styles[result] = {
            "color": COLOURS[place],
            "linewidth": 2 if place == 0 else 1.3,
            "zorder": 9 - place,
            "label": short_label(comparison, result),
        }
    for result in comparison.measured:
        styles.setdefault(result, {"color": GREY, "linewidth": 0.8, "zorder": 1})
    return styles


def _savings(comparison: Comparison, purpose: Purpose) -> Figure:
    percentages = {}
    for result in comparison.measured:
        span = saving(result, purpose).scaled(100)
        # A share of almost nothing can have an interval without end.
        percentages[result] = replace(span, low=max(span.low, span.value - 100))
    return _intervals(comparison, percentages, "% saved over the best constant decision")


def _profits(comparison: Comparison) -> Figure:
    profits = {result: result.intervals["profit"] for result in comparison.measured}
    figure = _intervals(comparison, profits, "test profit")
    of_every_trade = comparison.constant_trades[TAKE_EVERY_TRADE]["profit"]
    if np.isfinite(of_every_trade):
        (axes,) = figure.axes
        axes.axvline(of_every_trade, linestyle=":", color="black", label=TAKE_EVERY_TRADE)
        figure.legend(loc="outside lower right")
    return figure


def _intervals(comparison: Comparison, intervals: dict[Result, Interval], unit: str) -> Figure:
    """A line for each result's interval, with a dot for its figure. The highest figure is on top."""
    results = sorted(intervals, key=lambda result: intervals[result].value)
    figure = new_figure(height=max(3.9, 1 + 0.18 * len(results)))
    axes = figure.add_subplot()
    for height, result in enumerate(results):
        span = intervals[result]
        colour = _colour_by_standing(result)
        axes.plot([span.low, span.high], [height, height], color=colour)
        axes.plot(span.value, height, "o", color=colour, markersize=4.5)
    axes.set_yticks(range(len(results)), [short_label(comparison, result)[:32] for result in results])
    axes.set(title="Winner in blue; dark if no worse", xlabel=unit)
    axes.grid(axis="x", color="#eef0f2")
    return figure


def _colour_by_standing(result: Result) -> str:
    if result.winner:
        return BLUE
    return DARK_GREY if is_no_worse_than_winner(result) else GREY


def _cost_curves(comparison: Comparison, rankings: dict[Result, Ranking], styles: dict[Result, Style]) -> Figure:
    figure = new_figure()
    curves, density = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    for result, style in styles.items():
        curves.plot(_COSTS, rankings[result].losses(_COSTS, result.rule.thresholds(_COSTS)), **style)
    positive_share = comparison.test.mean(comparison.test.labels)
    curves.plot(_COSTS, constant_losses(_COSTS, positive_share), ":", color="black", label="best constant decision")
    curves.set(title="Test loss at each cost (first seed)", ylabel="loss", ylim=(0, None))
    curves.legend()
    density.hist(comparison.costs.values, np.linspace(0, 1, 21), color=DARK_GREY)
    density.set(xlabel="c = miss / (miss + false alarm)", ylabel="your costs", yticks=[])
    return figure


def _roc_curves(comparison: Comparison, rankings: dict[Result, Ranking], styles: dict[Result, Style]) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    levels = np.linspace(0, 1, _ROC_POINTS)
    for result, style in styles.items():
        ranking = rankings[result]
        cuts = np.union1d(np.quantile(ranking.positives, levels), np.quantile(ranking.negatives, levels))
        true_positive_rates, false_positive_rates = ranking.rates(np.append(-np.inf, cuts))
        axes.plot(false_positive_rates, true_positive_rates, **style)
        is_picked = "label" in style
        if is_picked:
            true_positive_rates, false_positive_rates = ranking.rates(result.rule.thresholds(comparison.costs.values))
            _draw_dots(axes, false_positive_rates, true_positive_rates, style, size=3)
    axes.plot([0, 1], [0, 1], ":", color="black")
    axes.set_title("Test ROC curves; dots are the thresholds in use")
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")
    return figure


def _learning_curves(comparison: Comparison, styles: dict[Result, Style]) -> Figure:
    metric = comparison.select_by
    figure = new_figure()
    axes = figure.add_subplot()
    for result, style in styles.items():
        if result.searched:
            record = comparison.records[result.best_trial]
            epochs = range(1, len(record.history) + 1)
            axes.plot(epochs, [epoch[metric.name] for epoch in record.history], **style)
            _draw_dots(axes, record.best_epoch, record.best[metric.name], style, size=3.5)
    axes.set(title="Learning curves; dots are the epochs kept", xlabel="epoch")
    axes.set_ylabel(f"validation {metric.heading}")
    axes.locator_params(axis="x", integer=True)
    labelled_lines, _ = axes.get_legend_handles_labels()
    if labelled_lines:
        axes.legend()
    return figure


def _draw_dots(axes: Axes, x: np.ndarray | float, y: np.ndarray | float, style: Style, size: float) -> None:
    """Draws dots on a line of this style."""
    axes.plot(x, y, "o", color=style["color"], markersize=size, zorder=style["zorder"])
