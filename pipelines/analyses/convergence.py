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
_STEP_UNITS = {"one-pass": "rows", "deep": "batches"}
_DATASETS_IN_A_FIGURE = 3


@dataclass(frozen=True)
class _Curve:
    """One method's training on one dataset, epoch by epoch."""

    dataset: str
    method: str
    # What the legend and the table call the method.
    label: str
    # By the end of each epoch, as (epochs,).
    steps: np.ndarray
    seconds: np.ndarray
    # (seeds, epochs)
    aucs: np.ndarray

    @property
    def mean_aucs(self) -> np.ndarray:
        return self.aucs.mean(axis=0)


# Each dataset's curves, by its title.
Curves = dict[str, list[_Curve]]


def convergence(comparisons: list[Comparison]) -> Finding:
    """The curves of the one-pass methods, and apart from them those of the others, with the datasets side by side."""
    finding = Finding()
    for kind in _STEP_UNITS:
        all_curves = _curves_of_kind(under_first_costs(comparisons), kind)
        titles = list(all_curves)
        for start in range(0, len(titles), _DATASETS_IN_A_FIGURE):
            curves = {title: all_curves[title] for title in titles[start : start + _DATASETS_IN_A_FIGURE]}
            first_curve = next(_each_curve(curves))
            plot_name = kind if start == 0 else f"{first_curve.dataset}-{kind}"
            finding.plots[plot_name] = _plot(curves, kind)
            finding.tables.append(_table(curves, kind))
            for curve in _each_curve(curves):
                finding.rows += _csv_rows(curve)
    return finding


def _curves_of_kind(comparisons: list[Comparison], kind: str) -> Curves:
    curves: Curves = {}
    for comparison in comparisons:
        positive_share = comparison.data.training("y").mean()
        title = f"{comparison.label}, {positive_share:.0%} positive"
        for result in comparison.results:
            if result.searched and comparison.good_finals(result) and _kind(result) == kind:
                curves.setdefault(title, []).append(_curve(comparison, result))
    return curves


def _kind(result: Result) -> str:
    return "one-pass" if get_method(result.method).fixed_model == "linear" else "deep"


def _curve(comparison: Comparison, result: Result) -> _Curve:
    # One for each seed.
    records = [comparison.records[trial_ids[0]] for trial_ids in comparison.good_finals(result).values()]
    aucs = np.array([[epoch["auc"] for epoch in record.history] for record in records])
    elapsed = np.array([[epoch["seconds"] for epoch in record.history] for record in records])
    _, epochs = aucs.shape
    # The first seed shares a stack, and a worker's first trial pays for warming up: the median ignores both.
    seconds_by_epoch = np.median(np.diff(elapsed, prepend=0), axis=0)
    return _Curve(
        dataset=comparison.label,
        method=result.name,
        label=short_label(comparison, result),
        steps=records[0].steps_per_epoch * np.arange(1, epochs + 1),
        seconds=np.cumsum(seconds_by_epoch),
        aucs=aucs,
    )


def _each_curve(curves: Curves) -> Iterator[_Curve]:
    for dataset_curves in curves.values():
        yield from dataset_curves


def _labels(curves: Curves) -> list[str]:
    """The methods' labels, each once."""
    return list(dict.fromkeys(curve.label for curve in _each_curve(curves)))


def _csv_rows(curve: _Curve) -> Iterator[dict[str, Any]]:
    for steps, seconds, auc in zip(curve.steps, curve.seconds, curve.mean_aucs, strict=True):
        yield {
            "dataset": curve.dataset,
            "method": curve.method,
            "iterations": round(steps),
            "seconds": float(seconds),
            "val_auc": float(auc),
        }


def _plot(curves: Curves, kind: str) -> Figure:
    """A column for each dataset: against steps above, and against time below."""
    figure = new_figure(2 + 3.4 * len(curves), 5.6)
    step_panels, time_panels = figure.subplots(2, len(curves), sharey="col", squeeze=False)
    styles = line_styles(_labels(curves))
    legend_lines = {}
    for title, by_step, by_time in zip(curves, step_panels, time_panels, strict=True):
        for curve in curves[title]:
            style = styles[curve.label]
            (line,) = by_step.plot(curve.steps, curve.mean_aucs, **style)
            legend_lines[curve.label] = line
            lowest = curve.aucs.min(axis=0)
            highest = curve.aucs.max(axis=0)
            by_step.fill_between(curve.steps, lowest, highest, color=style["color"], alpha=0.12, lw=0)
            by_time.plot(curve.seconds, curve.mean_aucs, **style)
        by_step.set(title=title, xlabel=f"steps ({_STEP_UNITS[kind]})")
        by_time.set(xlabel="seconds of training")
        if kind == "one-pass":
            plain_log(by_step, "x")
    step_panels[0].set_ylabel("validation AUC (seeds' mean and range)")
    time_panels[0].set_ylabel("validation AUC")
    figure.legend(legend_lines.values(), legend_lines.keys(), loc="outside right center")
    return figure


def _table(curves: Curves, kind: str) -> Grid:
    rows = []
    for label in _labels(curves):
        row = [label]
        for dataset_curves in curves.values():
            by_label = {curve.label: curve for curve in dataset_curves}
            row += _early_and_final_auc(by_label.get(label))
        rows.append(row)
    header = ["method"] + ["a quarter in", "at the end"] * len(curves)
    grid = Grid.of_text(f"Validation AUC of the {kind} methods", header, rows, "Means over the seeds.")
    return replace(grid, spans=[("", 1), *((title, 2) for title in curves)])


def _early_and_final_auc(curve: _Curve | None) -> list[str]:
    if curve is None:
        return ["n/a", "n/a"]
    aucs = curve.mean_aucs
    quarter = (len(aucs) - 1) // 4
    return [f"{aucs[quarter]:.3f}", f"{aucs[-1]:.3f}"]
