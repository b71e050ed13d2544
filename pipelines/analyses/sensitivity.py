"""Test WAUC and cost over seeds, along each recipe that varies a setting."""

from dataclasses import replace

from wauc.comparison.comparison import Comparison
from wauc.report.plotting import COLOURS, new_figure
from wauc.report.testing import tabulate

from .finding import Finding

_METRICS = {"wauc": "test WAUC", "cost": "test cost"}


def sensitivity(comparison: Comparison) -> Finding:
    finding = Finding()
    for table in comparison.tables:
        table = tabulate(comparison, replace(table, cells=[cell for cell in table.cells if cell.varied]))
        families = list(dict.fromkeys(result.cell.family for result in table.good))
        if not families:
            continue
        figure = finding.plots[table.title] = new_figure(1 + 2.5 * len(families), 5)
        figure.suptitle(f"{table.title}: a dot for each seed")
        grid = figure.subplots(2, len(families), sharey="row", sharex="col", squeeze=False)
        for family, column in zip(families, grid.T, strict=True):
            results = [result for result in table.good if result.cell.family == family]
            setting = ", ".join(results[0].cell.varied)
            labels = [", ".join(map(str, result.cell.varied.values())) for result in results]
            for axes, metric in zip(column, _METRICS, strict=True):
                values = [[seed[metric] for seed in result.by_seed] for result in results]
                axes.boxplot(values, positions=range(len(values)), showfliers=False, medianprops={"color": COLOURS[1]})
                for at, own in enumerate(values):
                    axes.plot([at] * len(own), own, "o", color=COLOURS[0], markersize=3, alpha=0.7)
            column[1].set_xticks(range(len(labels)), labels)
            column[1].set_xlabel(setting)
            names = {"dataset": table.label, "costs": table.costs.spec, "setting": setting}
            for label, result in zip(labels, results, strict=True):
                finding.rows += [names | {"value": label, "seed": at} | seed for at, seed in enumerate(result.by_seed)]
            means = (
                f"{at}: {it.row['wauc']:.3f} / {it.row['cost']:.4f}" for at, it in zip(labels, results, strict=True)
            )
            finding.summary.append(f"{table.title}, WAUC / cost by {setting}: {'; '.join(means)}")
        for axes, label in zip(grid[:, 0], _METRICS.values(), strict=True):
            axes.set_ylabel(label)
    return finding
