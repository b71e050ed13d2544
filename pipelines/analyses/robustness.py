"""Each method's cost when the class share or the costs at test time are not those of training.

A loss depends on the test rows only through the two error rates, so another share is a reweighting.
"""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison
from wauc.comparison.result import Result
from wauc.costs import cost_set
from wauc.decisions.ranking import constant_losses, losses_at
from wauc.report.plots.style import line_styles, new_figure, plain_log
from wauc.report.tables.grids import Grid
from wauc.report.words.labels import short_label

from .finding import Finding

_OTHER_COSTS = ("normal(0.5,1)", "uniform(0.5,1)", "beta(2,4)")
_ODDS_FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0)
# Whether the thresholds stay those of the old share, or are refitted for the new one.
_THRESHOLDS = ("kept", "refitted")


def robustness(comparisons: list[Comparison]) -> Finding:
    finding = Finding()
    for comparison in comparisons:
        results = [result for result in comparison.results if not result.varied and comparison.good_finals(result)]
        rows = [row for result in results for row in _shifted(comparison, result)]
        if not rows:
            continue
        title = f"{comparison.label}, trained for {comparison.costs.spec}"
        finding.rows += rows
        labels = {result.name: short_label(comparison, result) for result in results}
        finding.plots[title] = _plot(rows, title, labels)
        finding.tables.append(_table(rows, title, labels))
    return finding


def _shifted(comparison: Comparison, result: Result) -> list[dict[str, Any]]:
    test_rows, trained = comparison.test, comparison.costs
    cost_sets = {trained.spec: trained.values} | {spec: cost_set(spec).values for spec in _OTHER_COSTS}
    seeds = [
        (comparison.rule(result, seed), test_rows.ranking(comparison.scores(result, seed)["test"]))
        for seed in comparison.good_finals(result)
    ]
    rows = []
    for (spec, costs), factor, kind in product(cost_sets.items(), _ODDS_FACTORS, _THRESHOLDS):
        share = float(_with_odds_times(factor, np.array(test_rows.mean(test_rows.labels))))
        # Multiplying the odds of a positive moves the best threshold just as multiplying the cost of a miss does.
        assumed = _with_odds_times(factor, costs) if kind == "refitted" else costs
        rates = [test.rates(rule.thresholds(assumed)) for rule, test in seeds]
        cost = float(np.mean([losses_at(costs, share, *it) for it in rates]))
        constant = float(constant_losses(costs, share).mean())
        names = {"dataset": comparison.label, "trained_costs": trained.spec, "method": result.name}
        shift = {"test_costs": spec, "positive_share": share, "thresholds": kind}
        rows.append(names | shift | {"cost": cost, "savings": 1 - cost / constant if constant else np.nan})
    return rows


def _with_odds_times(factor: float, chance: np.ndarray) -> np.ndarray:
    return factor * chance / (factor * chance + (1 - chance))


def _where(rows: list[dict[str, Any]], **wanted: str) -> list[dict[str, Any]]:
    return [row for row in rows if wanted.items() <= row.items()]


def _table(rows: list[dict[str, Any]], title: str, labels: dict[str, str]) -> Grid:
    specs = list(dict.fromkeys(row["test_costs"] for row in rows))
    lines = []
    for name, label in labels.items():
        cells = (_where(rows, method=name, test_costs=spec, thresholds=kind) for spec in specs for kind in _THRESHOLDS)
        lines.append([label, *(f"{np.mean([row['cost'] for row in shifts]):.4f}" for shifts in cells)])
    note = (
        f"The mean test cost under each cost distribution, as the odds of a positive go from {_ODDS_FACTORS[0]:g} to "
        f"{_ODDS_FACTORS[-1]:g} times those of training. The thresholds are kept, or refitted for the new odds."
    )
    grid = Grid.of_text(f"Robustness on {title}", ["method", *_THRESHOLDS * len(specs)], lines, note)
    return replace(grid, spans=[("", 1), *((spec, len(_THRESHOLDS)) for spec in specs)])


def _plot(rows: list[dict[str, Any]], title: str, labels: dict[str, str]) -> Figure:
    specs = list(dict.fromkeys(row["test_costs"] for row in rows))
    figure = new_figure(1.6 + 3.2 * len(specs), 6)
    figure.suptitle(title)
    for kind, line in zip(_THRESHOLDS, figure.subplots(2, len(specs), sharex=True, squeeze=False), strict=True):
        line[0].set_ylabel(f"% saved, thresholds {kind}")
        for spec, axes in zip(specs, line, strict=True):
            for name, style in line_styles(labels).items():
                style["label"] = labels[name]
                own = _where(rows, method=name, test_costs=spec, thresholds=kind)
                shares = [100 * row["positive_share"] for row in own]
                axes.plot(shares, [100 * row["savings"] for row in own], linewidth=2 if "wauc-" in name else 1, **style)
            plain_log(axes, "x")
            axes.set_xticks(shares, [f"{share:.3g}" for share in shares])
            axes.set(title=f"Tested under {spec}", xlabel="% positive at test time" * (kind == _THRESHOLDS[-1]))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure
