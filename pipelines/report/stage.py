"""Writes the reports folder."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from wauc.common.escaping import csv_text, markdown, slug
from wauc.comparison.comparison import Comparison
from wauc.comparison.measuring import METRICS
from wauc.comparison.result import Result
from wauc.report.analysis import Analysis
from wauc.report.details import details
from wauc.report.page import Plots, render_page, report_warnings
from wauc.report.plots.comparisons import figures
from wauc.report.plots.style import as_png_and_pdf, for_a_page
from wauc.report.purpose import purpose_of
from wauc.report.tables.evidence import certainty_grid, search_grid
from wauc.report.tables.formats import as_markdown, results_csv
from wauc.report.tables.frames import Details
from wauc.report.tables.grids import detail_grid
from wauc.report.tables.latex import latex_tables
from wauc.report.tables.methods import comparison_grids
from wauc.report.tables.ranks import rank_grids
from wauc.report.tables.segments import segment_figures
from wauc.report.tables.significance import Significance, critical_difference_diagram, significance
from wauc.report.tables.trials import trials_csv
from wauc.report.words.labels import notes_on, with_notes
from wauc.report.words.study_verdict import study_verdict
from wauc.report.words.verdict import verdict

from ..common.written import replace_files
from .metrics import dvc_metrics


def write_reports(comparisons: list[Comparison], analyses: list[Analysis], reports: Path) -> dict[str, str | bytes]:
    """Writes the report's files, and returns them. What users keep beside them stays."""
    files = report_files(comparisons, analyses)
    replace_files(reports, files)
    # DVC requires these outputs, even of a report that has nothing to plot.
    for name in ("plots", "paper"):
        (reports / name).mkdir(exist_ok=True)
    return files


def report_files(comparisons: list[Comparison], analyses: list[Analysis]) -> dict[str, str | bytes]:
    """The contents of the report's files, by their paths within its folder."""
    results = [(comparison, result) for comparison in comparisons for result in comparison.results]
    purpose = purpose_of(comparisons)
    more = [details(comparison, purpose) for comparison in comparisons]
    tests = significance(comparisons)
    files: dict[str, str | bytes] = {
        "results.csv": results_csv(comparisons),
        "trials.csv": trials_csv(comparisons),
        "segments.csv": csv_text(row for comparison in comparisons for row in segment_figures(comparison)),
        # Apart from the results, which are the same on every run.
        "compute.csv": csv_text(_compute(comparison, result) for comparison, result in results),
        "metrics.json": json.dumps(dvc_metrics(comparisons), indent=1),
        "tables.md": _markdown(comparisons, more, tests, analyses),
        "tables.tex": _latex(comparisons, tests, analyses),
    }
    # By name and not by label, so that `dvc plots diff` pairs the bars of revisions that label a row differently.
    bars = {
        f"{comparison.title}: {with_notes(result.name, notes_on(result))}": result for comparison, result in results
    }
    for metric in METRICS:
        files[f"{metric}.csv"] = csv_text({"result": name, metric: result.row[metric]} for name, result in bars.items())
    if rows := [row for test in tests for row in test.rows]:
        files["paper/significance.csv"] = csv_text(rows)

    def drawn(stem: str, named: Iterable[tuple[str, str, Figure]]) -> Plots:
        plots = []
        for name, description, figure in named:
            png, files[f"paper/{stem}-{name}.pdf"] = as_png_and_pdf(figure)
            files[f"plots/{stem}-{name}.png"] = png
            plots.append((description, for_a_page(figure, png)))
        return plots

    plots = [
        drawn(_stem(comparison), figures(comparison, frames, purpose))
        for comparison, frames in zip(comparisons, more, strict=True)
    ]
    diagrams = [(test, drawn(slug(test.name), _diagrams(test))) for test in tests]
    for analysis in analyses:
        files |= {f"paper/{analysis.name}-{slug(drawing.title)}.pdf": drawing.pdf for drawing in analysis.drawings}
    files["index.html"] = render_page(comparisons, plots, more, diagrams, analyses)
    return files


def _stem(comparison: Comparison) -> str:
    dataset = f"{comparison.dataset}-synthetic" if comparison.data.synthetic else comparison.dataset
    return f"{dataset}-{slug(comparison.costs.spec)}"


def _diagrams(test: Significance) -> Iterator[tuple[str, str, Figure]]:
    if test.pairs:
        yield "critical-difference", "Mean ranks, and which methods differ", critical_difference_diagram(test)


def _compute(comparison: Comparison, result: Result) -> dict[str, Any]:
    records = [comparison.records[trial] for trial in result.trials]
    epochs = sum(len(record.history) for record in records)
    devices = "/".join(sorted({record.place["device"] for record in records if record.place}))
    work = {"runs": len(records), "epochs": epochs, "seconds": round(comparison.seconds(result), 2), "devices": devices}
    return {name: result.row[name] for name in ("dataset", "costs", "method")} | work


def _latex(comparisons: list[Comparison], tests: list[Significance], analyses: list[Analysis]) -> str:
    ranks = rank_grids(comparisons)
    if ranks:
        note = " ".join([ranks[-1].note, *(test.summary for test in tests if test.pairs)])
        ranks[-1] = replace(ranks[-1], note=note.strip())
    grids = [*comparison_grids(comparisons, purpose_of(comparisons)), *ranks]
    grids += [grid for analysis in analyses for grid in analysis.tables]
    return latex_tables(comparisons[0].params.study.name, grids)


def _markdown(
    comparisons: list[Comparison], more: list[Details], tests: list[Significance], analyses: list[Analysis]
) -> str:
    purpose = purpose_of(comparisons)
    parts = [f"# {markdown(comparisons[0].params.study.name)}\n"]
    parts.append(markdown(" ".join(study_verdict(comparisons, purpose))) + "\n")
    parts += [f"> {markdown(warning)}\n" for warning in report_warnings(comparisons)]
    parts += map(as_markdown, [*comparison_grids(comparisons, purpose), *rank_grids(comparisons)])
    parts += [markdown(test.summary) + "\n" for test in tests]
    parts += [as_markdown(test.grid) for test in tests if test.pairs]
    for analysis in analyses:
        parts.append(f"# {markdown(analysis.title)}\n")
        parts += [markdown(sentence) + "\n" for sentence in analysis.summary]
        parts += map(as_markdown, analysis.tables)
    for comparison, frames in zip(comparisons, more, strict=True):
        parts += [f"# {markdown(comparison.title)}\n", markdown(verdict(comparison, purpose)) + "\n"]
        grids = [certainty_grid(comparison, purpose), search_grid(comparison, with_time=False)]
        parts += map(as_markdown, [*grids, *map(detail_grid, frames.values())])
    return "\n".join(parts)
