"""Validation AUC against iterations and against time, for each method's chosen settings."""

import numpy as np

from wauc.comparison.comparison import Comparison, Table
from wauc.comparison.manifest import Cell
from wauc.methods import get_method
from wauc.report.plotting import line_styles, new_figure, plain_log

from .finding import Finding


def convergence(comparison: Comparison) -> Finding:
    finding = Finding()
    for table in comparison.under_first_costs():
        cells = [cell for cell in table.cells if cell.searched and comparison.good_finals(cell)]
        one_pass = [cell for cell in cells if get_method(cell.method).own_model == "linear"]
        for kind, own in (("one-pass", one_pass), ("deep", [cell for cell in cells if cell not in one_pass])):
            if own:
                _race(comparison, table, kind, own, finding)
    return finding


def _race(comparison: Comparison, table: Table, kind: str, cells: list[Cell], finding: Finding) -> None:
    title = f"{table.label}, {table.data.training('y').mean():.1%} positive"
    figure = finding.plots[f"{table.dataset}-{kind}"] = new_figure(9, 3.6)
    by_step, by_time = figure.subplots(1, 2, sharey=True)
    styles, ends = line_styles(cell.name for cell in cells), []
    for cell in cells:
        records = [comparison.records[members[0]] for members in comparison.good_finals(cell).values()]
        aucs, seconds = (
            np.array([[it[key] for it in record.history] for record in records]) for key in ("auc", "seconds")
        )
        steps = records[0].steps_per_epoch * np.arange(1, aucs.shape[1] + 1)
        # The first seed shares a stack, and a worker's first trial pays for warming up: the median ignores both.
        times = np.cumsum(np.median(np.diff(seconds, prepend=0), axis=0))
        by_step.plot(steps, aucs.mean(axis=0), **styles[cell.name])
        by_step.fill_between(
            steps, aucs.min(axis=0), aucs.max(axis=0), color=styles[cell.name]["color"], alpha=0.12, lw=0
        )
        by_time.plot(times, aucs.mean(axis=0), **styles[cell.name])
        finding.rows += [
            {
                "dataset": table.label,
                "method": cell.name,
                "iterations": round(step),
                "seconds": time,
                "val_auc": auc,
            }
            for step, time, auc in zip(steps.tolist(), times.tolist(), aucs.mean(axis=0).tolist(), strict=True)
        ]
        ends.append(f"{cell.name} {aucs[:, -1].mean():.3f}")
    unit = "rows seen" if kind == "one-pass" else "batches"
    by_step.set(title=title, xlabel=f"iterations ({unit})", ylabel="validation AUC (mean and range of seeds)")
    by_time.set(xlabel="seconds of training")
    if kind == "one-pass":
        plain_log(by_step, "x")
    by_time.legend()
    finding.summary.append(f"{title}, last validation AUC: {', '.join(ends)}")
