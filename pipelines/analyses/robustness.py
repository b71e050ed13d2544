"""Each method's cost when the class share or the costs at test time are not those of training.

A loss depends on the test rows only through the two error rates, so another share is a reweighting.
"""

from dataclasses import asdict, dataclass, replace
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison
from wauc.comparison.result import Result
from wauc.costs import cost_set
from wauc.decisions.ranking import constant_losses, losses_at
from wauc.report.plots.style import line_styles, new_figure, plain_log
from wauc.report.tables.grids import Grid
from wauc.report.words.labels import short_label

from .finding import Finding

# The cost distributions that are tested, beside that of training.
_OTHER_COSTS = ("normal(0.5,1)", "uniform(0.5,1)", "beta(2,4)")
# What the odds of a positive are multiplied by.
_ODDS_FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0)
# Whether the thresholds stay those of the old share, or are refitted for the new one.
_THRESHOLD_KINDS = ("kept", "refitted")


@dataclass(frozen=True)
class _Shift:
    """One method's mean over its seeds, under one change at test time. The fields are the columns of results.csv."""

    dataset: str
    trained_costs: str
    method: str
    test_costs: str
    positive_share: float
    # One of `_THRESHOLD_KINDS`.
    thresholds: str
    cost: float
    savings: float


def robustness(comparisons: list[Comparison]) -> Finding:
    """A plot and a table for each dataset and cost distribution of the study."""
    finding = Finding()
    for comparison in comparisons:
        results = [result for result in comparison.results if not result.varied and comparison.good_finals(result)]
        if not results:
            continue
        shifts = [shift for result in results for shift in _shifts(comparison, result)]
        labels = {result.name: short_label(comparison, result) for result in results}
        title = f"{comparison.label}, trained for {comparison.costs.spec}"
        finding.rows += [asdict(shift) for shift in shifts]
        finding.plots[title] = _plot(shifts, title, labels)
        finding.tables.append(_table(shifts, title, labels))
    return finding


def _shifts(comparison: Comparison, result: Result) -> list[_Shift]:
    test_rows = comparison.test
    test_share = np.array(test_rows.mean(test_rows.labels))
    cost_sets = {comparison.costs.spec: comparison.costs.values}
    cost_sets |= {spec: cost_set(spec).values for spec in _OTHER_COSTS}
    seeds = comparison.good_finals(result)
    rules = [comparison.rule(result, seed) for seed in seeds]
    rankings = [test_rows.ranking(comparison.scores(result, seed)["test"]) for seed in seeds]

    shifts = []
    for spec, factor, kind in product(cost_sets, _ODDS_FACTORS, _THRESHOLD_KINDS):
        costs = cost_sets[spec]
        share = float(_with_odds_times(factor, test_share))
        # Multiplying the odds of a positive moves the best threshold just as multiplying the cost of a miss does.
        assumed_costs = _with_odds_times(factor, costs) if kind == "refitted" else costs
        losses_by_seed = []
        for rule, ranking in zip(rules, rankings, strict=True):
            true_positive_rates, false_positive_rates = ranking.rates(rule.thresholds(assumed_costs))
            losses_by_seed.append(losses_at(costs, share, true_positive_rates, false_positive_rates))
        cost = float(np.mean(losses_by_seed))
        cost_without_model = float(constant_losses(costs, share).mean())
        shift = _Shift(
            dataset=comparison.label,
            trained_costs=comparison.costs.spec,
            method=result.name,
            test_costs=spec,
            positive_share=share,
            thresholds=kind,
            cost=cost,
            savings=1 - cost / cost_without_model if cost_without_model else np.nan,
        )
        shifts.append(shift)
    return shifts


def _with_odds_times(factor: float, probability: np.ndarray) -> np.ndarray:
    return factor * probability / (factor * probability + (1 - probability))


def _tested_costs(shifts: list[_Shift]) -> list[str]:
    return list(dict.fromkeys(shift.test_costs for shift in shifts))


def _across_odds(shifts: list[_Shift], method: str, test_costs: str, kind: str) -> list[_Shift]:
    """The shifts that differ only in the odds of a positive."""
    wanted = (method, test_costs, kind)
    return [shift for shift in shifts if (shift.method, shift.test_costs, shift.thresholds) == wanted]


def _table(shifts: list[_Shift], title: str, labels: dict[str, str]) -> Grid:
    specs = _tested_costs(shifts)
    rows = []
    for method, label in labels.items():
        row = [label]
        for spec, kind in product(specs, _THRESHOLD_KINDS):
            mean_cost = np.mean([shift.cost for shift in _across_odds(shifts, method, spec, kind)])
            row.append(f"{mean_cost:.4f}")
        rows.append(row)
    note = (
        f"The mean test cost under each cost distribution, as the odds of a positive go from {_ODDS_FACTORS[0]:g} to "
        f"{_ODDS_FACTORS[-1]:g} times those of training. The thresholds are kept, or refitted for the new odds."
    )
    header = ["method", *(_THRESHOLD_KINDS * len(specs))]
    grid = Grid.of_text(f"Robustness on {title}", header, rows, note)
    return replace(grid, spans=[("", 1), *((spec, len(_THRESHOLD_KINDS)) for spec in specs)])


def _plot(shifts: list[_Shift], title: str, labels: dict[str, str]) -> Figure:
    """A column for each tested cost distribution, and a row for each kind of thresholds."""
    specs = _tested_costs(shifts)
    figure = new_figure(1.6 + 3.2 * len(specs), 6)
    figure.suptitle(title)
    panel_rows = figure.subplots(len(_THRESHOLD_KINDS), len(specs), sharex=True, squeeze=False)
    for kind, panels in zip(_THRESHOLD_KINDS, panel_rows, strict=True):
        panels[0].set_ylabel(f"% saved, thresholds {kind}")
        for spec, axes in zip(specs, panels, strict=True):
            _plot_panel(axes, shifts, labels, spec, kind)
    for axes in panel_rows[-1]:
        axes.set_xlabel("% positive at test time")
    handles, legend_labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, legend_labels, loc="outside right center")
    return figure


def _plot_panel(axes: Axes, shifts: list[_Shift], labels: dict[str, str], spec: str, kind: str) -> None:
    for method, style in line_styles(labels).items():
        style["label"] = labels[method]
        points = _across_odds(shifts, method, spec, kind)
        percent_positive = [100 * shift.positive_share for shift in points]
        percent_saved = [100 * shift.savings for shift in points]
        axes.plot(percent_positive, percent_saved, linewidth=2 if "wauc-" in method else 1, **style)
    plain_log(axes, "x")
    # Every method has the same shares.
    axes.set_xticks(percent_positive, [f"{percent:.3g}" for percent in percent_positive])
    axes.set_title(f"Tested under {spec}")
