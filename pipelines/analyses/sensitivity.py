"""Test WAUC and cost over seeds, along each recipe that varies a setting."""

from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison
from wauc.comparison.measuring import measure
from wauc.comparison.result import Result
from wauc.comparison.study_metrics import requested_metrics
from wauc.report.plots.style import COLOURS, new_figure
from wauc.report.tables.grids import Entry, Grid
from wauc.report.tables.metric_columns import formats, heading, metric_column

from .finding import Finding

# Each metric that is plotted, with the label of its axis.
_METRICS = {"wauc": "test WAUC", "cost": "test cost"}
_FAMILIES_IN_A_FIGURE = 4
# The results of one recipe: one for each value of the setting that it varies.
Family = list[Result]


def sensitivity(comparisons: list[Comparison]) -> Finding:
    """Plots and a table for each dataset and cost distribution on which a recipe varies a setting."""
    finding = Finding()
    for whole in comparisons:
        comparison = measure(replace(whole, results=[result for result in whole.results if result.varied]))
        results = [result for result in comparison.measured if result.varied]
        if not results:
            continue
        families = _families(results)
        for part, start in enumerate(range(0, len(families), _FAMILIES_IN_A_FIGURE), 1):
            title = comparison.title if part == 1 else f"{comparison.title}, part {part}"
            finding.plots[title] = _plot(title, families[start : start + _FAMILIES_IN_A_FIGURE])
        finding.tables.append(_table(comparison, families))
        for result in results:
            finding.rows += _csv_rows(comparison, result)
    return finding


def _families(results: list[Result]) -> list[Family]:
    by_recipe: dict[str, Family] = {}
    for result in results:
        by_recipe.setdefault(result.family, []).append(result)
    return list(by_recipe.values())


def _varied_names(result: Result) -> str:
    return ", ".join(result.varied)


def _varied_values(result: Result) -> str:
    return ", ".join(map(str, result.varied.values()))


def _csv_rows(comparison: Comparison, result: Result) -> list[dict[str, Any]]:
    """A row for each seed."""
    shared = {
        "dataset": comparison.label,
        "costs": comparison.costs.spec,
        "setting": _varied_names(result),
        "value": _varied_values(result),
    }
    return [{**shared, "seed": seed, **metrics} for seed, metrics in enumerate(result.by_seed)]


def _table_metrics(comparison: Comparison) -> list[str]:
    """The plotted metrics, and those such as partial AUC that the study selects by or reports."""
    requested = [name for name in requested_metrics(comparison.params) if comparison.metrics[name].function]
    return [*_METRICS, *requested]


def _table(comparison: Comparison, families: list[Family]) -> Grid:
    metrics = _table_metrics(comparison)
    format_of = formats((comparison, metric) for metric in metrics)
    columns = [metric_column(comparison, metric, format_of[metric]) for metric in metrics]
    rows = []
    for family in families:
        for result in family:
            # The setting is named in its family's first row, and no figure is marked as the best.
            setting = _varied_names(result) if result is family[0] else ""
            figures = [replace(column[result.name], place=0) for column in columns]
            rows.append([Entry(setting), Entry(_varied_values(result)), *figures])
    header = ["setting", "value", *(heading(comparison, metric) for metric in metrics)]
    note = "Test figures: means over the seeds, ± their standard deviation."
    return Grid(f"Sensitivity on {comparison.title}", header, rows, note, is_grouped=True)


def _plot(title: str, families: list[Family]) -> Figure:
    """A column for each family, and a row for each metric."""
    figure = new_figure(1 + 2.5 * len(families), 5)
    figure.suptitle(f"{title}: a dot for each seed", wrap=True)
    panel_rows = figure.subplots(len(_METRICS), len(families), sharey="row", sharex="col", squeeze=False)
    for metric, panels in zip(_METRICS, panel_rows, strict=True):
        panels[0].set_ylabel(_METRICS[metric])
        for family, axes in zip(families, panels, strict=True):
            _plot_seeds(axes, family, metric)
    for family, axes in zip(families, panel_rows[-1], strict=True):
        axes.set_xticks(range(len(family)), [_varied_values(result) for result in family])
        axes.set_xlabel(_varied_names(family[0]))
    return figure


def _plot_seeds(axes: Axes, family: Family, metric: str) -> None:
    """A box for each result, with a dot for each of its seeds."""
    by_result = [[metrics[metric] for metrics in result.by_seed] for result in family]
    axes.boxplot(by_result, positions=range(len(family)), showfliers=False, medianprops={"color": COLOURS[1]})
    for position, by_seed in enumerate(by_result):
        axes.plot([position] * len(by_seed), by_seed, "o", color=COLOURS[0], markersize=3, alpha=0.7)
