"""The report as HTML that needs no network: a whole page, and a summary for notebooks."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from ..comparison.comparison import Comparison
from .details import Detail
from .diagnostics import LEAST_TRIALS
from .formats import LEGEND
from .grids import certainty_grid, comparison_grids, detail_grid, rank_grids, search_grid
from .results import ScoredTable
from .summary import summary
from .verdict import overall_headline, verdict

_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True)
# For each plot: its description, and its PNG.
Plots = list[tuple[str, bytes]]


def render_page(
    comparison: Comparison, tables: list[ScoredTable], plots: list[Plots], details: list[list[Detail]]
) -> str:
    datasets = {table.dataset: table.data for table in tables}
    return _TEMPLATES.get_template("index.html").render(
        name=comparison.params.study.name,
        headline=overall_headline(tables),
        summaries=[(it.title, summary(it)) for it in tables if it.costs.spec == tables[0].costs.spec],
        warnings=report_warnings(tables),
        legend=LEGEND,
        grids=[*comparison_grids(tables), *rank_grids(tables)],
        sections=[_section(comparison, *own) for own in zip(tables, plots, details, strict=True)],
        datasets=datasets,
        least_trials=LEAST_TRIALS,
    )


def render_summary(tables: list[ScoredTable], details: list[Detail]) -> str:
    return _TEMPLATES.get_template("summary.html").render(
        verdicts=map(verdict, tables),
        warnings=report_warnings(tables),
        grids=[*comparison_grids(tables), *map(detail_grid, details)],
        legend=LEGEND,
    )


def report_warnings(tables: list[ScoredTable]) -> list[str]:
    warnings = []
    for name, data in {table.dataset: table.data for table in tables}.items():
        warnings += [f"{name} is synthetic: its figures say nothing about real data."] * data.synthetic
        warnings += [f"{name}: {warning}." for warning in data.warnings]
    if failed := sum(result.row["failed"] for table in tables for result in table.results if result.cell.searched):
        warnings.append(f"Failed trials: {failed}. Their methods had less than the full budget.")
    return warnings


def _section(comparison: Comparison, table: ScoredTable, plots: Plots, details: list[Detail]) -> dict[str, Any]:
    records = ((it.cell.name, comparison.records[trial]) for it in table.results for trial in it.cell.trials)
    return {
        "title": table.title,
        "verdict": verdict(table),
        "costs": table.costs.describe(),
        "settings": table.winner and table.winner.row["settings"],
        "certainty": certainty_grid(table),
        "search": search_grid(table, with_time=True),
        "details": list(map(detail_grid, details)),
        "images": [(description, base64.b64encode(png).decode()) for description, png in plots],
        "too_few_trials": all(result.row["trials"] < LEAST_TRIALS for result in table.results),
        "errors": list(dict.fromkeys(f"{name} {it.status}: {it.error}" for name, it in records if it.error)),
    }
