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
from wauc.report.plots.style import Plot
from wauc.report.plots.winner import detail_figures
from wauc.report.purpose import purpose_of
from wauc.report.tables.frames import Details
from wauc.report.tables.results import results_csv
from wauc.report.tables.segments import segment_figures
from wauc.report.tables.significance import Significance, significance
from wauc.report.tables.trials import trials_csv
from wauc.report.words.labels import notes_on, with_notes

from ..common.written import replace_files
from .metrics import dvc_metrics
from .plotter import Plotter

# The contents of files, by their paths within the reports folder.
Files = dict[str, str | bytes]
# Plots in the page's order: the description of each, by the name of its files.
_Descriptions = dict[str, str]


class Draft:
    """A report on measured comparisons whose plots are being drawn. Other work can be done before `files` is called."""

    def __init__(self, comparisons: list[Comparison], plotter: Plotter) -> None:
        self._comparisons = comparisons
        self._plotter = plotter
        self._details: dict[Comparison, Details] = {}
        self._plots: dict[Comparison, _Descriptions] = {}
        purpose = purpose_of(comparisons)
        for comparison in comparisons:
            stem = _file_stem(comparison)
            # First, so that these plots are drawn while the further tables are computed.
            plots = self._queue(stem, figures(comparison, purpose))
            further_tables = details(comparison, purpose)
            self._details[comparison] = further_tables
            self._plots[comparison] = self._queue(stem, detail_figures(comparison, further_tables)) | plots
        self._tests = significance(comparisons)
        self._diagrams = [self._queue(slug(test.name), _diagrams(test)) for test in self._tests]

    def files(self, analyses: list[Analysis]) -> Files:
        """All the files of the report."""
        files = self._text_files(analyses)
        drawings = self._plotter.drawings()
        for name, drawn in drawings.items():
            files[f"paper/{name}.pdf"] = drawn.pdf
            files[f"plots/{name}.png"] = drawn.png
        for analysis in analyses:
            for drawing in analysis.drawings:
                files[f"paper/{analysis.name}-{slug(drawing.title)}.pdf"] = drawing.pdf

        def as_images(plots: _Descriptions) -> list[Image]:
            return [Image(description, drawings[name].data_uri) for name, description in plots.items()]

        images = {comparison: as_images(plots) for comparison, plots in self._plots.items()}
        tests_with_images = list(zip(self._tests, map(as_images, self._diagrams), strict=True))
        files["index.html"] = render_page(self._comparisons, images, self._details, tests_with_images, analyses)
        return files

    def _queue(self, stem: str, plots: Iterable[Plot]) -> _Descriptions:
        """Hands plots to the plotter, under names that begin with `stem`."""
        descriptions = {}
        for plot in plots:
            name = f"{stem}-{plot.name}"
            self._plotter.add(name, plot.figure)
            descriptions[name] = plot.description
        return descriptions

    def _text_files(self, analyses: list[Analysis]) -> Files:
        """The files that hold no plot."""
        comparisons = self._comparisons
        files: Files = {
            "results.csv": results_csv(comparisons),
            "trials.csv": trials_csv(comparisons),
            "segments.csv": csv_text(row for comparison in comparisons for row in segment_figures(comparison)),
            # The times stand apart from the results, which are the same on every run.
            "compute.csv": _compute_csv(comparisons),
            "metrics.json": json.dumps(dvc_metrics(comparisons), indent=1),
            "tables.md": markdown_document(comparisons, self._details, self._tests, analyses),
            "tables.tex": latex_document(comparisons, self._tests, analyses),
        }
        files |= _dvc_plot_files(comparisons)
        if test_rows := [row for test in self._tests for row in test.rows]:
            files["paper/significance.csv"] = csv_text(test_rows)
        return files


def report_files(comparisons: list[Comparison], analyses: list[Analysis]) -> Files:
    """All the files of a report on these measured comparisons."""
    with Plotter() as plotter:
        return Draft(comparisons, plotter).files(analyses)


def write_reports(files: Files, reports: Path) -> None:
    """Writes a report's files. What users keep beside them stays."""
    replace_files(reports, files)
    # DVC requires these outputs, even of a report that has nothing to plot.
    for name in ("plots", "paper"):
        (reports / name).mkdir(exist_ok=True)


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
