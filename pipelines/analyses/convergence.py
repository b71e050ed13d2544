"""Validation AUC against iterations and against time, for each method's chosen settings."""

import numpy as np

from wauc.comparison.comparison import Comparison, under_first_costs
from wauc.comparison.result import Result
from wauc.methods import get_method
from wauc.report.grids import Grid
from wauc.report.labels import short_label
from wauc.report.plotting import line_styles, new_figure, plain_log

from .finding import Finding


def convergence(comparisons: list[Comparison]) -> Finding:
    finding = Finding()
    for comparison in under_first_costs(comparisons):
        results = [result for result in comparison.results if result.searched and comparison.good_finals(result)]
        one_pass = [result for result in results if get_method(result.method).own_model == "linear"]
        for kind, own in (("one-pass", one_pass), ("deep", [result for result in results if result not in one_pass])):
            if own:
                _race(comparison, kind, own, finding)
    return finding


def _race(comparison: Comparison, kind: str, results: list[Result], finding: Finding) -> None:
    title = f"{comparison.label}, {comparison.data.training('y').mean():.1%} positive"
    figure = finding.plots[f"{comparison.dataset}-{kind}"] = new_figure(9, 3.6)
    by_step, by_time = figure.subplots(1, 2, sharey=True)
    styles, ends = line_styles(result.name for result in results), []
    for result in results:
        records = [comparison.records[members[0]] for members in comparison.good_finals(result).values()]
        aucs = np.array([[epoch["auc"] for epoch in record.history] for record in records])
        seconds = np.array([[epoch["seconds"] for epoch in record.history] for record in records])
        steps = records[0].steps_per_epoch * np.arange(1, aucs.shape[1] + 1)
        # The first seed shares a stack, and a worker's first trial pays for warming up: the median ignores both.
        times = np.cumsum(np.median(np.diff(seconds, prepend=0), axis=0))
        by_step.plot(steps, aucs.mean(axis=0), **styles[result.name])
        colour = styles[result.name]["color"]
        by_step.fill_between(steps, aucs.min(axis=0), aucs.max(axis=0), color=colour, alpha=0.12, lw=0)
        by_time.plot(times, aucs.mean(axis=0), **styles[result.name])
        names = {"dataset": comparison.label, "method": result.name}
        for step, time, auc in zip(steps.tolist(), times.tolist(), aucs.mean(axis=0).tolist(), strict=True):
            finding.rows.append(names | {"iterations": round(step), "seconds": time, "val_auc": auc})
        ends.append([short_label(comparison, result), f"{aucs[:, -1].mean():.3f}"])
    unit = "rows seen" if kind == "one-pass" else "batches"
    by_step.set(title=title, xlabel=f"iterations ({unit})", ylabel="validation AUC (mean and range of seeds)")
    by_time.set(xlabel="seconds of training")
    if kind == "one-pass":
        plain_log(by_step, "x")
    by_time.legend()
    finding.tables.append(Grid.of_text(f"{title}: {kind} methods", ["method", "last validation AUC"], ends))
