"""The plots of one table. A few methods are picked out in colour, and the rest stay grey."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..comparison.comparison import Comparison
from ..metrics import constant_losses
from .detail_figures import detail_figures
from .details import Detail
from .diagnostics import importances
from .plotting import COLOURS, GREY, new_figure
from .results import Result, ScoredTable

_PICKED = 4
_COSTS = np.linspace(0, 1, 101)
_ROC_POINTS = 300
_BARS = 14


def figures(comparison: Comparison, table: ScoredTable, details: list[Detail]) -> Iterator[tuple[str, str, Figure]]:
    """Each with a name for its file, and a description."""
    if not table.good:
        return
    yield from detail_figures(table, details)
    yield "savings", "Savings of each method, with 95% intervals", _savings(table)
    styles = _styles(table)
    cost_figure, roc_figure = new_figure(), new_figure()
    curves, density = cost_figure.subplots(2, sharex=True, height_ratios=[4, 1])
    roc = roc_figure.subplots()
    for result in sorted(table.good, key=lambda result: -styles[result.cell.name]["zorder"]):
        _draw_decisions(table, result, curves, roc, styles[result.cell.name])
    share = table.test.mean(table.test.labels)
    curves.plot(_COSTS, constant_losses(_COSTS, share), ":", color="black", label="best constant decision")
    curves.set(title="Test loss at each cost (first seed)", ylabel="loss", ylim=(0, None))
    curves.legend()
    density.hist(table.costs.values, np.linspace(0, 1, 21), color="#5b6570")
    density.set(xlabel="c = miss / (miss + false alarm)", ylabel="your costs", yticks=[])
    yield "costs", "Test loss against the cost, above the cost distribution", cost_figure
    roc.plot([0, 1], [0, 1], ":", color="black")
    roc.set(
        title="Test ROC curves; dots are the thresholds in use",
        xlabel="false positive rate",
        ylabel="true positive rate",
    )
    roc.legend(loc="lower right")
    yield "roc", "ROC curves with their operating points", roc_figure
    yield "learning", "Validation cost after each epoch", _learning(comparison, table, styles)
    if importance := _importance(comparison, table):
        yield "settings", "Which hyperparameters mattered", importance


def _styles(table: ScoredTable) -> dict[str, dict[str, Any]]:
    ranked = [table.winner, table.baseline, *sorted(table.good, key=lambda result: result.cell.validation or 0)]
    picked = list(dict.fromkeys(result.cell.name for result in ranked if result))[:_PICKED]
    styles = {result.cell.name: {"color": GREY, "linewidth": 0.8, "zorder": 1} for result in table.good}
    for at, name in enumerate(picked):
        styles[name] = {"color": COLOURS[at], "linewidth": 1.3 if at else 2, "zorder": 9 - at, "label": name}
    return styles


def _savings(table: ScoredTable) -> Figure:
    results = sorted(table.good, key=lambda result: -result.row["loss"])
    figure = new_figure(height=max(3.9, 1 + 0.18 * len(results)))
    axes = figure.subplots()
    for at, result in enumerate(results):
        saved = result.intervals["share_saved"].scaled(100)
        colour = COLOURS[0] if result.cell.winner else "#5b6570" if result.row["tied_with_winner"] else GREY
        axes.plot(
            [max(saved.low, saved.value - 100), saved.high],
            [at, at],
            saved.value,
            at,
            "o",
            color=colour,
            markersize=4.5,
        )
    axes.set_yticks(range(len(results)), [result.cell.name[:32] for result in results])
    axes.set(title="Winner in blue; dark if it cannot be told apart", xlabel="% saved over the best constant decision")
    axes.grid(axis="x", color="#eef0f2")
    return figure


def _draw_decisions(table: ScoredTable, result: Result, curves: Any, roc: Any, style: dict[str, Any]) -> None:
    assert result.scores is not None
    test = table.test.ranking(result.scores.test)
    assert result.rule is not None
    curves.plot(_COSTS, test.losses(_COSTS, result.rule.thresholds(_COSTS)), **style)
    levels = np.linspace(0, 1, _ROC_POINTS)
    cuts = np.union1d(np.quantile(test.positives, levels), np.quantile(test.negatives, levels))
    roc.plot(*test.rates(np.append(-np.inf, cuts))[::-1], **style)
    if "label" in style:
        used = result.rule.thresholds(table.costs.values)
        roc.plot(*test.rates(used)[::-1], "o", color=style["color"], markersize=3, zorder=style["zorder"])


def _learning(comparison: Comparison, table: ScoredTable, styles: dict[str, dict[str, Any]]) -> Figure:
    figure = new_figure()
    axes, metric = figure.subplots(), comparison.manifest.select_by
    for result in sorted(table.good, key=lambda result: -styles[result.cell.name]["zorder"]):
        if result.cell.searched:
            record, style = comparison.records[result.cell.finals[0][0]], styles[result.cell.name]
            axes.plot(range(1, len(record.history) + 1), [epoch[metric] for epoch in record.history], **style)
            axes.plot(
                record.best_epoch,
                record.best[metric],
                "o",
                color=style["color"],
                markersize=3.5,
                zorder=style["zorder"],
            )
    axes.set(title="Learning curves; dots are the epochs kept", xlabel="epoch", ylabel=f"validation {metric}")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    if axes.get_legend_handles_labels()[0]:
        axes.legend()
    return figure


def _importance(comparison: Comparison, table: ScoredTable) -> Figure | None:
    shares = [
        (share, f"{result.cell.name[:24]}: {name}", result.cell.winner)
        for result in table.good
        for name, share in importances(result.cell, comparison.records).items()
    ]
    if not shares:
        return None
    shown = sorted(shares)[-_BARS:]
    figure = new_figure()
    axes = figure.subplots()
    axes.barh(range(len(shown)), [it[0] for it in shown], color=[COLOURS[0] if it[2] else "#5b6570" for it in shown])
    axes.set_yticks(range(len(shown)), [it[1] for it in shown])
    axes.set(title="The settings that mattered most", xlabel="share of the trials' order explained", xlim=(0, 1))
    return figure
