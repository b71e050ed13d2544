"""Writes the reports folder."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from wauc.common.escaping import csv_text, markdown, slug
from wauc.common.files import replacing_folder, write_atomically
from wauc.comparison.comparison import Comparison
from wauc.report.details import Detail, details
from wauc.report.figures import figures
from wauc.report.formats import LEGEND, as_latex, as_markdown, results_csv
from wauc.report.grids import certainty_grid, comparison_grids, detail_grid, rank_grids, search_grid
from wauc.report.page import Plots, render_page, report_warnings
from wauc.report.plotting import as_png
from wauc.report.results import METRICS, Result, ScoredTable
from wauc.report.testing import tabulate
from wauc.report.verdict import verdict


def write_reports(comparison: Comparison, reports: Path) -> list[ScoredTable]:
    tables = [tabulate(comparison, table) for table in comparison.tables]
    results = [(table, result) for table in tables for result in table.results]
    more = [details(comparison, table) for table in tables]
    exact = comparison_grids(tables, for_paper=True)
    files: dict[str, str | bytes] = {
        "results.csv": results_csv(tables),
        # Apart from the results, which are the same on every run.
        "compute.csv": csv_text(_compute(comparison, result) for _, result in results),
        "metrics.json": json.dumps(_dvc_metrics(tables), indent=1),
        "tables.md": _markdown(comparison, tables, more),
        "tables.tex": "\n".join(
            [
                "% Needs the packages booktabs and graphicx.",
                *(as_latex(it, comparison.params.study.name) for it in exact),
            ]
        ),
    }
    for metric in METRICS:
        files[f"{metric}.csv"] = csv_text(
            {"result": f"{table.title}: {it.label}", metric: it.row[metric]} for table, it in results
        )
    plots: list[Plots] = []
    for table, own in zip(tables, more, strict=True):
        drawn = [(name, description, as_png(figure)) for name, description, figure in figures(comparison, table, own)]
        stem = f"plots/{table.dataset}{'-synthetic' * table.data.synthetic}"
        files |= {f"{stem}-{slug(table.costs.spec)}-{name}.png": png for name, _, png in drawn}
        plots.append([(description, png) for _, description, png in drawn])
    files["index.html"] = render_page(comparison, tables, plots, more)

    # File by file, so that what users keep beside the reports stays.
    with replacing_folder(reports / "plots") as folder:
        for name, content in files.items():
            path = folder / name.removeprefix("plots/") if name.startswith("plots/") else reports / name
            write_atomically(path, content)
    return tables


def _compute(comparison: Comparison, result: Result) -> dict[str, Any]:
    records = [comparison.records[trial] for trial in result.cell.trials]
    return {name: result.row[name] for name in ("dataset", "costs", "method")} | {
        "runs": len(records),
        "epochs": sum(len(record.history) for record in records),
        "seconds": round(result.seconds, 2),
        "devices": "/".join(sorted({record.place["device"] for record in records if record.place})),
    }


def _dvc_metrics(tables: list[ScoredTable]) -> dict[str, Any]:
    """By dataset and costs: the winner's name and figures, and then each method's."""

    def figures(result: Result) -> dict[str, float]:
        names = (*METRICS, "deployed_saved")
        return {name: round(result.row[name], 6) for name in names if math.isfinite(result.row[name])}

    metrics: dict[str, Any] = {}
    for table in tables:
        if winner := table.winner:
            own = {"method": winner.cell.name} | figures(winner) | {it.cell.name: figures(it) for it in table.good}
            metrics.setdefault(table.label, {})[table.costs.spec] = own
    return metrics


def _markdown(comparison: Comparison, tables: list[ScoredTable], more: list[list[Detail]]) -> str:
    parts = [f"# {markdown(comparison.params.study.name)}\n"]
    parts += [markdown(f"{it.headline} {it.detail}") + "\n" for it in map(verdict, tables)]
    parts += [f"> {markdown(warning)}\n" for warning in report_warnings(tables)]
    parts += [f"{LEGEND} The winner on validation is bold, and the runner-up underlined.\n"]
    grids = [*comparison_grids(tables), *rank_grids(tables)]
    for table, own in zip(tables, more, strict=True):
        grids += [certainty_grid(table), search_grid(table, with_time=False)]
        grids += [detail_grid(replace(it, title=f"{table.title}. {it.title}")) for it in own]
    return "\n".join(parts + list(map(as_markdown, grids)))
