"""Writes the reports folder."""

import json
import math
from typing import Any

from ..common.escaping import csv_text, markdown, slug
from ..common.files import replacing_folder, write_atomically
from ..data.jane_street import RETURN
from ..records.finished import Finished
from .figures import figures
from .formats import LEGEND, as_latex, as_markdown
from .grids import certainty_grid, comparison_grids, compute_seconds, rank_grids, search_grid
from .page import Plots, render_page, report_warnings
from .plotting import as_png
from .results import METRICS, Result, Table, tabulate
from .trading import constant_trades
from .verdict import mean_ranks, verdict


def write_reports(finished: Finished) -> list[Table]:
    tables = [tabulate(finished, comparison) for comparison in finished.comparisons]
    results = [(table, result) for table in tables for result in table.results]
    ranks, grids = mean_ranks(tables), comparison_grids(tables)
    files: dict[str, str | bytes] = {
        "results.csv": csv_text(it.row | {"mean_rank": ranks[it.cell.name]} | _trades(table) for table, it in results),
        # Apart from the results, which are the same on every run.
        "compute.csv": csv_text(_compute(finished, result) for _, result in results),
        "savings.csv": csv_text(
            {"result": f"{table.title}: {it.cell.name}", "savings": it.row["savings"]} for table, it in results
        ),
        "metrics.json": json.dumps(_dvc_metrics(tables), indent=1),
        "tables.md": _markdown(finished, tables),
        "tables.tex": "\n".join(["% Needs the packages booktabs and graphicx.", *map(as_latex, grids)]),
    }
    plots: list[Plots] = []
    for table in tables:
        drawn = [(name, description, as_png(figure)) for name, description, figure in figures(finished, table)]
        stem = f"plots/{table.comparison.dataset}{'-synthetic' * table.comparison.data.synthetic}"
        files |= {f"{stem}-{slug(table.comparison.costing.spec)}-{name}.png": png for name, _, png in drawn}
        plots.append([(description, png) for _, description, png in drawn])
    files["index.html"] = render_page(finished, tables, plots)

    # File by file, so that what users keep beside the reports stays.
    with replacing_folder(finished.study.reports / "plots") as folder:
        for name, content in files.items():
            path = folder / name.removeprefix("plots/") if name.startswith("plots/") else finished.study.reports / name
            write_atomically(path, content)
    return tables


def _trades(table: Table) -> dict[str, float]:
    if RETURN not in table.comparison.data.amounts:
        return {}
    constants = constant_trades(table.comparison.data)
    return {f"{metric}_{name.replace(' ', '_')}": it for name in constants for metric, it in constants[name].items()}


def _compute(finished: Finished, result: Result) -> dict[str, Any]:
    records = [finished.records[trial] for trial in result.cell.trials]
    return {name: result.row[name] for name in ("dataset", "costs", "method")} | {
        "runs": len(records),
        "epochs": sum(len(record.history) for record in records),
        "seconds": round(compute_seconds(finished, result), 2),
        "devices": "/".join(sorted({record.place["device"] for record in records if record.place})),
    }


def _dvc_metrics(tables: list[Table]) -> dict[str, Any]:
    """The winners alone: DVC prints a column for each figure, and results.csv has the rest."""
    metrics: dict[str, Any] = {}
    for table in tables:
        if winner := table.winner:
            figures = {name: round(winner.row[name], 5) for name in METRICS if math.isfinite(winner.row[name])}
            metrics.setdefault(table.dataset_label, {})[table.comparison.costing.spec] = {
                "method": winner.cell.name
            } | figures
    return metrics


def _markdown(finished: Finished, tables: list[Table]) -> str:
    parts = [f"# {markdown(finished.study.params.study.name)}\n"]
    parts += [markdown(f"{it.headline} {it.detail}") + "\n" for it in map(verdict, tables)]
    parts += [f"> {markdown(warning)}\n" for warning in report_warnings(tables)]
    parts += [f"{LEGEND} The best is bold and the second underlined.\n"]
    details = [grid for it in tables for grid in (certainty_grid(it), search_grid(finished, it, with_time=False))]
    return "\n".join(parts + list(map(as_markdown, [*comparison_grids(tables), *rank_grids(tables), *details])))
