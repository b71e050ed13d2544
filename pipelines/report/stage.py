"""Writes the reports folder."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wauc.common.escaping import csv_text, slug
from wauc.comparison.comparison import Comparison
from wauc.comparison.measuring import METRICS
from wauc.comparison.result import Result
from wauc.report.analysis import Analysis
from wauc.report.details import details
from wauc.report.documents import latex_document, markdown_document
from wauc.report.page import Image, render_page
from wauc.report.plots.comparisons import figures
from wauc.report.plots.critical_difference import critical_difference_diagram
from wauc.report.plots.style import Plot, as_png_and_pdf, for_a_page
from wauc.report.purpose import purpose_of
from wauc.report.tables.results import results_csv
from wauc.report.tables.segments import segment_figures
from wauc.report.tables.significance import Significance, significance
from wauc.report.tables.trials import trials_csv
from wauc.report.words.labels import notes_on, with_notes

from ..common.written import replace_files
from .metrics import dvc_metrics

# The contents of files, by their paths within the reports folder.
Files = dict[str, str | bytes]


def write_reports(comparisons: list[Comparison], analyses: list[Analysis], reports: Path) -> Files:
    """Writes the report's files, and returns them. What users keep beside them stays."""
    files = report_files(comparisons, analyses)
    replace_files(reports, files)
    # DVC requires these outputs, even of a report that has nothing to plot.
    for name in ("plots", "paper"):
        (reports / name).mkdir(exist_ok=True)
    return files


def report_files(comparisons: list[Comparison], analyses: list[Analysis]) -> Files:
    """All the files of a report on these measured comparisons."""
    purpose = purpose_of(comparisons)
    further_tables = {comparison: details(comparison, purpose) for comparison in comparisons}
    tests = significance(comparisons)
    files: Files = {
        "results.csv": results_csv(comparisons),
        "trials.csv": trials_csv(comparisons),
        "segments.csv": csv_text(row for comparison in comparisons for row in segment_figures(comparison)),
        # The times stand apart from the results, which are the same on every run.
        "compute.csv": _compute_csv(comparisons),
        "metrics.json": json.dumps(dvc_metrics(comparisons), indent=1),
        "tables.md": markdown_document(comparisons, further_tables, tests, analyses),
        "tables.tex": latex_document(comparisons, tests, analyses),
    }
    files |= _dvc_plot_files(comparisons)
    if test_rows := [row for test in tests for row in test.rows]:
        files["paper/significance.csv"] = csv_text(test_rows)

    images = {}
    for comparison in comparisons:
        plots = figures(comparison, further_tables[comparison], purpose)
        images[comparison] = _add_plots(files, _file_stem(comparison), plots)
    tests_with_images = [(test, _add_plots(files, slug(test.name), _diagrams(test))) for test in tests]
    for analysis in analyses:
        for drawing in analysis.drawings:
            files[f"paper/{analysis.name}-{slug(drawing.title)}.pdf"] = drawing.pdf
    files["index.html"] = render_page(comparisons, images, further_tables, tests_with_images, analyses)
    return files


def _add_plots(files: Files, stem: str, plots: Iterable[Plot]) -> list[Image]:
    """Adds each plot to the files, as a PDF and as a PNG. Returns the plots as the page holds them."""
    images = []
    for plot in plots:
        png, pdf = as_png_and_pdf(plot.figure)
        files[f"paper/{stem}-{plot.name}.pdf"] = pdf
        files[f"plots/{stem}-{plot.name}.png"] = png
        images.append(Image(plot.description, for_a_page(plot.figure, png)))
    return images


def _file_stem(comparison: Comparison) -> str:
    """How the names of a comparison's plots begin."""
    dataset = f"{comparison.dataset}-synthetic" if comparison.data.synthetic else comparison.dataset
    return f"{dataset}-{slug(comparison.costs.spec)}"


def _diagrams(test: Significance) -> list[Plot]:
    """A test's diagram, unless the datasets were too few for one."""
    if not test.pairs:
        return []
    return [Plot("critical-difference", "Mean ranks, and which methods differ", critical_difference_diagram(test))]


def _dvc_plot_files(comparisons: list[Comparison]) -> Files:
    """A CSV file for each metric, which `dvc plots` draws as a bar for each result."""
    bars = {}
    for comparison in comparisons:
        for result in comparison.results:
            # By name and not by label, so that `dvc plots diff` pairs the bars of revisions that label a row otherwise.
            bars[f"{comparison.title}: {with_notes(result.name, notes_on(result))}"] = result
    files: Files = {}
    for metric in METRICS:
        files[f"{metric}.csv"] = csv_text({"result": name, metric: result.row[metric]} for name, result in bars.items())
    return files


def _compute_csv(comparisons: list[Comparison]) -> str:
    """The text of compute.csv: the work that each result took."""
    return csv_text(_compute_row(comparison, result) for comparison in comparisons for result in comparison.results)


def _compute_row(comparison: Comparison, result: Result) -> dict[str, Any]:
    records = [comparison.records[trial] for trial in result.trials]
    devices = {record.place["device"] for record in records if record.place}
    return {
        "dataset": result.dataset,
        "costs": result.costs,
        "method": result.name,
        "runs": len(records),
        "epochs": sum(len(record.history) for record in records),
        "seconds": round(comparison.seconds(result), 2),
        "devices": "/".join(sorted(devices)),
    }
