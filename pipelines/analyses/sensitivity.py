"""Test WAUC and cost over seeds, along each recipe that varies a setting."""

from dataclasses import replace

from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison
from wauc.comparison.measuring import measure
from wauc.comparison.result import Result
from wauc.report.plots.style import COLOURS, new_figure
from wauc.report.tables.grids import Entry, Grid
from wauc.report.tables.metric_columns import formats, heading, metric_column

from .finding import Finding

_METRICS = {"wauc": "test WAUC", "cost": "test cost"}
_MOST_ABREAST = 4
# For each recipe, its rows.
Families = list[list[Result]]


def sensitivity(comparisons: list[Comparison]) -> Finding:
    finding = Finding()
    for comparison in comparisons:
        comparison = measure(replace(comparison, results=[result for result in comparison.results if result.varied]))
        varied = [result for result in comparison.measured if result.varied]
        names = dict.fromkeys(result.family for result in varied)
        families = [[result for result in varied if result.family == name] for name in names]
        for number, start in enumerate(range(0, len(families), _MOST_ABREAST), 1):
            title = comparison.title if number == 1 else f"{comparison.title}, part {number}"
            finding.plots[title] = _plot(title, families[start : start + _MOST_ABREAST])
        if families:
            finding.tables.append(_table(comparison, families))
        for result in varied:
            about = {"dataset": comparison.label, "costs": comparison.costs.spec, "setting": _setting(result)}
            about["value"] = _value(result)
            finding.rows += [about | {"seed": seed} | figures for seed, figures in enumerate(result.by_seed)]
    return finding


def _setting(result: Result) -> str:
    return ", ".join(result.varied)


def _value(result: Result) -> str:
    return ", ".join(map(str, result.varied.values()))


def _table(comparison: Comparison, families: Families) -> Grid:
    shows = formats((comparison, metric) for metric in _METRICS)
    columns = [metric_column(comparison, metric, shows[metric]) for metric in _METRICS]
    rows = []
    for results in families:
        for result in results:
            figures = [replace(column[result.name], place=0) for column in columns]
            rows.append([Entry(_setting(result) if result is results[0] else ""), Entry(_value(result)), *figures])
    header = ["setting", "value", *(heading(comparison, metric) for metric in _METRICS)]
    note = "Test figures: means over the seeds, ± their standard deviation."
    return Grid(f"Sensitivity on {comparison.title}", header, rows, note, is_grouped=True)


def _plot(title: str, families: Families) -> Figure:
    figure = new_figure(1 + 2.5 * len(families), 5)
    figure.suptitle(f"{title}: a dot for each seed", wrap=True)
    grid = figure.subplots(2, len(families), sharey="row", sharex="col", squeeze=False)
    for results, column in zip(families, grid.T, strict=True):
        for axes, metric in zip(column, _METRICS, strict=True):
            values = [[seed[metric] for seed in result.by_seed] for result in results]
            axes.boxplot(values, positions=range(len(values)), showfliers=False, medianprops={"color": COLOURS[1]})
            for at, by_seed in enumerate(values):
                axes.plot([at] * len(by_seed), by_seed, "o", color=COLOURS[0], markersize=3, alpha=0.7)
        column[1].set_xticks(range(len(results)), list(map(_value, results)))
        column[1].set_xlabel(_setting(results[0]))
    for axes, label in zip(grid[:, 0], _METRICS.values(), strict=True):
        axes.set_ylabel(label)
    return figure
