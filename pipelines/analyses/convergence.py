"""Validation AUC against steps and against time, for each method's chosen settings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison, under_first_costs
from wauc.comparison.result import Result
from wauc.methods import get_method
from wauc.report.plots.style import line_styles, new_figure, plain_log
from wauc.report.tables.grids import Grid
from wauc.report.words.labels import short_label

from .finding import Finding

# Each kind of method, with what one of its steps takes in.
_STEPS = {"one-pass": "rows", "deep": "batches"}
_DATASETS_IN_A_FIGURE = 3


@dataclass(frozen=True)
class _Curve:
    """One method's training on one dataset, epoch by epoch."""

    dataset: str
    method: str
    label: str
    steps: np.ndarray
    seconds: np.ndarray
    # (seeds, epochs)
    aucs: np.ndarray


# By the title of a dataset.
Curves = dict[str, list[_Curve]]


def convergence(comparisons: list[Comparison]) -> Finding:
    """The curves of the one-pass methods, and apart from them those of the others, with the datasets side by side."""
    finding = Finding()
    for kind in _STEPS:
        datasets = list(_curves(under_first_costs(comparisons), kind).items())
        for start in range(0, len(datasets), _DATASETS_IN_A_FIGURE):
            curves = dict(datasets[start : start + _DATASETS_IN_A_FIGURE])
            first_dataset = datasets[start][1][0].dataset
            finding.plots[f"{first_dataset}-{kind}" if start else kind] = _plot(curves, kind)
            finding.tables.append(_table(curves, kind))
            finding.rows += [row for of_dataset in curves.values() for curve in of_dataset for row in _rows(curve)]
    return finding


def _curves(comparisons: list[Comparison], kind: str) -> Curves:
    curves: Curves = {}
    for comparison in comparisons:
        title = f"{comparison.label}, {comparison.data.training('y').mean():.0%} positive"
        for result in comparison.results:
            if result.searched and comparison.good_finals(result) and _kind(result) == kind:
                curves.setdefault(title, []).append(_curve(comparison, result))
    return curves


def _kind(result: Result) -> str:
    return "one-pass" if get_method(result.method).own_model == "linear" else "deep"


def _curve(comparison: Comparison, result: Result) -> _Curve:
    records = [comparison.records[members[0]] for members in comparison.good_finals(result).values()]
    aucs = np.array([[epoch["auc"] for epoch in record.history] for record in records])
    by_seed = np.array([[epoch["seconds"] for epoch in record.history] for record in records])
    steps = records[0].steps_per_epoch * np.arange(1, aucs.shape[1] + 1)
    # The first seed shares a stack, and a worker's first trial pays for warming up: the median ignores both.
    seconds = np.cumsum(np.median(np.diff(by_seed, prepend=0), axis=0))
    return _Curve(comparison.label, result.name, short_label(comparison, result), steps, seconds, aucs)


def _rows(curve: _Curve) -> Iterator[dict[str, Any]]:
    names = {"dataset": curve.dataset, "method": curve.method}
    for step, seconds, auc in zip(curve.steps, curve.seconds, curve.aucs.mean(axis=0), strict=True):
        yield names | {"iterations": round(step), "seconds": float(seconds), "val_auc": float(auc)}


def _labels(curves: Curves) -> list[str]:
    return list(dict.fromkeys(curve.label for of_dataset in curves.values() for curve in of_dataset))


def _plot(curves: Curves, kind: str) -> Figure:
    figure, styles = new_figure(2 + 3.4 * len(curves), 5.6), line_styles(_labels(curves))
    panels = figure.subplots(2, len(curves), sharey="col", squeeze=False)
    lines = {}
    for (title, of_dataset), (by_step, by_time) in zip(curves.items(), panels.T, strict=True):
        for curve in of_dataset:
            style, lowest, highest = styles[curve.label], curve.aucs.min(axis=0), curve.aucs.max(axis=0)
            (lines[curve.label],) = by_step.plot(curve.steps, curve.aucs.mean(axis=0), **style)
            by_step.fill_between(curve.steps, lowest, highest, color=style["color"], alpha=0.12, lw=0)
            by_time.plot(curve.seconds, curve.aucs.mean(axis=0), **style)
        by_step.set(title=title, xlabel=f"steps ({_STEPS[kind]})")
        by_time.set(xlabel="seconds of training")
        if kind == "one-pass":
            plain_log(by_step, "x")
    panels[0, 0].set_ylabel("validation AUC (seeds' mean and range)")
    panels[1, 0].set_ylabel("validation AUC")
    figure.legend(lines.values(), lines, loc="outside right center")
    return figure


def _table(curves: Curves, kind: str) -> Grid:
    rows = {label: [label] for label in _labels(curves)}
    for of_dataset in curves.values():
        means = {curve.label: curve.aucs.mean(axis=0) for curve in of_dataset}
        for label, row in rows.items():
            if label in means:
                quarter = (len(means[label]) - 1) // 4
                row += [f"{means[label][quarter]:.3f}", f"{means[label][-1]:.3f}"]
            else:
                row += ["n/a", "n/a"]
    header = ["method", *["a quarter in", "at the end"] * len(curves)]
    grid = Grid.of_text(f"Validation AUC of the {kind} methods", header, rows.values(), "Means over the seeds.")
    return replace(grid, spans=[("", 1), *((title, 2) for title in curves)])
