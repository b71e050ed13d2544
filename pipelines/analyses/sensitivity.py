"""Test WAUC and cost over seeds, along each recipe that varies a setting."""

from dataclasses import replace

from wauc.comparison.comparison import Comparison
from wauc.report.measuring import measure
from wauc.report.plotting import COLOURS, new_figure

from .finding import Finding

_METRICS = {"wauc": "test WAUC", "cost": "test cost"}


def sensitivity(comparisons: list[Comparison]) -> Finding:
    finding = Finding()
    for comparison in comparisons:
        comparison = measure(replace(comparison, results=[own for own in comparison.results if own.varied]))
        families = list(dict.fromkeys(result.family for result in comparison.measured))
        if not families:
            continue
        figure = finding.plots[comparison.title] = new_figure(1 + 2.5 * len(families), 5)
        figure.suptitle(f"{comparison.title}: a dot for each seed")
        grid = figure.subplots(2, len(families), sharey="row", sharex="col", squeeze=False)
        for family, column in zip(families, grid.T, strict=True):
            results = [result for result in comparison.measured if result.family == family]
            setting = ", ".join(results[0].varied)
            labels = [", ".join(map(str, result.varied.values())) for result in results]
            for axes, metric in zip(column, _METRICS, strict=True):
                values = [[seed[metric] for seed in result.by_seed] for result in results]
                axes.boxplot(values, positions=range(len(values)), showfliers=False, medianprops={"color": COLOURS[1]})
                for at, own in enumerate(values):
                    axes.plot([at] * len(own), own, "o", color=COLOURS[0], markersize=3, alpha=0.7)
            column[1].set_xticks(range(len(labels)), labels)
            column[1].set_xlabel(setting)
            names = {"dataset": comparison.label, "costs": comparison.costs.spec, "setting": setting}
            for label, result in zip(labels, results, strict=True):
                finding.rows += [names | {"value": label, "seed": at} | seed for at, seed in enumerate(result.by_seed)]
            pairs = zip(labels, results, strict=True)
            means = (f"{label}: {result.row['wauc']:.3f} / {result.row['cost']:.4f}" for label, result in pairs)
            finding.summary.append(f"{comparison.title}, WAUC / cost by {setting}: {'; '.join(means)}")
        for axes, label in zip(grid[:, 0], _METRICS.values(), strict=True):
            axes.set_ylabel(label)
    return finding
