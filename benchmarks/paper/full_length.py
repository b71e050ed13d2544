"""Sets a finished `cifar-lt` study of one subset beside the paper's tables, as docs/paper.md shows it.

It prints each table, the methods that differ from the paper's own beyond chance, and the chosen settings. It also
draws the learning curves.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison
from wauc.comparison.measuring import measure
from wauc.comparison.record import Record
from wauc.comparison.result import Result
from wauc.report.plots.style import COLOURS, DARK_GREY, as_png, new_figure
from wauc.report.tables.published import paper_costs, published_figures
from wauc.report.words.labels import group_of, short_label
from wauc_pipelines.records.manifest import read_comparisons
from wauc_pipelines.study.study import Study

_PAPERS_METHODS = ("wauc-gau", "wauc-log")
# Our columns, each with the paper's that it stands beside. The paper fits its thresholds on the rows that it measures.
_BESIDE = {"wauc": "wauc", "cost": None, "cost_oracle": "cost", "auc": "auc"}


def chosen_trial(comparison: Comparison, result: Result) -> Record:
    """The trial that validation chose for a row, on the first seed."""
    return comparison.records[result.finals[0][0]]


def table(comparison: Comparison) -> str:
    """A measured comparison's test figures in Markdown, with the published ones in brackets."""
    published = published_figures()[comparison.dataset, paper_costs(comparison.costs.spec) or ""]
    lines = ["| Method | WAUC | `cost` | `cost_oracle` | AUC | `cost` against CE | Epoch |", "|---" * 7 + "|"]
    for result in comparison.results:
        cells = [short_label(comparison, result)]
        for ours, theirs in _BESIDE.items():
            cell = f"{result.row[ours]:.3f}"
            if theirs and result.name in published:
                cell += f" ({published[result.name][theirs]:.3f})"
            cells.append(cell)
        cells.append(_against_reference(comparison, result))
        cells.append(str(chosen_trial(comparison, result).best_epoch))
        if result.winner:
            cells[0] = f"**{cells[0]}**"
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _against_reference(comparison: Comparison, result: Result) -> str:
    """The difference in cost from cross-entropy and its 95% interval, as shares of cross-entropy's cost."""
    assert comparison.reference
    if result is comparison.reference:
        return ""
    span = result.intervals["vs_ce"]
    value, low, high = (figure / comparison.reference.row["cost"] for figure in (span.value, span.low, span.high))
    return f"{value:+.1%} ({low:+.1%} to {high:+.1%})"


def standing(comparison: Comparison, name: str) -> str:
    """A line on which rows of an unmeasured comparison cost less than the named one beyond chance, and which more."""
    # Every row gets a paired interval against the winner.
    results = [replace(result, winner=result.name == name) for result in comparison.results]
    spans = {row.name: row.intervals["vs_winner"] for row in measure(replace(comparison, results=results)).results}
    cheaper = [other for other, span in spans.items() if span.high < 0]
    dearer = [other for other, span in spans.items() if span.low > 0]
    return f"Cheaper than {name}: {', '.join(cheaper) or 'none'}. Dearer: {', '.join(dearer) or 'none'}."


def settings(comparison: Comparison) -> str:
    """A line for each row, with its chosen settings, or those of them that differ from the defaults."""
    lines = []
    for result in comparison.results:
        trial = chosen_trial(comparison, result)
        defaults = comparison.records[result.searched[0]].settings
        changed = {name: value for name, value in trial.settings.items() if defaults.get(name) != value}
        lines.append(f"{result.name}: {changed or f'the defaults {defaults}'}")
    return "\n".join(lines)


def learning_curves(comparisons: list[Comparison]) -> Figure:
    """Each chosen trial's validation cost by epoch: a row of plots for each comparison, and a plot for each group."""
    figure = new_figure(width=13, height=2.9 * len(comparisons))
    for comparison, subfigure in zip(comparisons, figure.subfigures(len(comparisons), squeeze=False).flat, strict=True):
        assert comparison.reference
        groups: dict[str, list[Result]] = {}
        for result in comparison.results:
            if result is not comparison.reference:
                groups.setdefault(group_of(comparison, result), []).append(result)
        plots = subfigure.subplots(1, len(groups), sharey=True)
        plots[0].set_ylabel(f"validation cost, {comparison.costs.spec}")
        for axes, (name, results) in zip(plots, groups.items(), strict=True):
            for result, colour in zip([comparison.reference, *results], [DARK_GREY, *COLOURS], strict=False):
                costs = [epoch["cost"] for epoch in chosen_trial(comparison, result).history]
                axes.plot(range(1, len(costs) + 1), costs, color=colour, label=short_label(comparison, result))
            axes.set(title=name, xlabel="epoch")
            axes.legend(loc="best")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--curves", type=Path, default=Path("learning-curves.png"))
    arguments = parser.parse_args()
    comparisons = read_comparisons(Study.open(arguments.study))
    measured = [measure(comparison) for comparison in comparisons]
    for comparison, with_figures in zip(comparisons, measured, strict=True):
        print(f"{comparison.dataset}, {comparison.costs.spec}", table(with_figures), sep="\n\n", end="\n\n")
        print(*(standing(comparison, name) for name in _PAPERS_METHODS), settings(comparison), sep="\n", end="\n\n")
    arguments.curves.write_bytes(as_png(learning_curves(measured)))


if __name__ == "__main__":
    main()
