"""The `analyse` stage, which gives analyses/NAME/ its results.csv and plots; and the same analyses for the report."""

from importlib import import_module

from wauc.common.escaping import csv_text, slug
from wauc.common.messages import first_line, warn
from wauc.errors import InputError, suggest
from wauc.report.analysis import Analysis, Drawing
from wauc.report.plots.style import as_png_and_pdf, for_a_page
from wauc.report.tables.formats import print_grid

from ..common.written import replace_files
from ..records.manifest import read_comparisons
from ..study.outputs import check_analysis
from ..study.study import Study
from .finding import Finding
from .kept import inputs_digest, keep, kept_analysis

# Each has a module and a function of its name.
_TITLES = {
    "convergence": "Convergence",
    "rates": "Rates of the one-pass methods",
    "sensitivity": "Sensitivity to the settings",
    "penalty-gap": "The penalty problem's gap (Table 7)",
    "robustness": "Robustness to other class shares and costs",
}


def analyse(study: Study, name: str) -> list[str]:
    """Writes the analysis's folder, and returns the lines to print."""
    if name not in _TITLES:
        raise InputError(f"unknown analysis {name!r}. {suggest(name, _TITLES)}")
    check_analysis(study, name)
    analysis, folder = _analysis(study, name), study.folder / "analyses" / name
    plots = {f"plots/{slug(drawing.title)}.png": drawing.png for drawing in analysis.drawings}
    replace_files(folder, {"results.csv": analysis.csv} | plots)
    # DVC requires the folder even when it is empty.
    (folder / "plots").mkdir(exist_ok=True)
    for grid in analysis.tables:
        print_grid(grid)
    return [*analysis.summary, f"Wrote {folder}"]


def listed_analyses(study: Study) -> list[Analysis]:
    """Those under `study.analyses`. One that fails costs the study no report: its own stage gives the error."""
    analyses = []
    for name in study.params.study.analyses:
        try:
            analyses.append(_analysis(study, name))
        except Exception as error:
            warn(f"the report lacks the analysis {name}: {first_line(error)}")
            analyses.append(Analysis(name, _TITLES[name], [f"This analysis failed: {first_line(error)}."]))
    return analyses


def _analysis(study: Study, name: str) -> Analysis:
    """Whichever stage needs it first computes it, and keeps it for the other."""
    comparisons = read_comparisons(study)
    inputs = inputs_digest(study, comparisons)
    if analysis := kept_analysis(study, name, inputs):
        return analysis
    if name not in ("convergence", "sensitivity") and not all(each.costs.is_binary for each in comparisons):
        raise InputError(f"the analysis {name} is of two classes and two actions, and these costs have more")
    # Imported only now, as some need torch and a report does without.
    function = name.replace("-", "_")
    finding: Finding = getattr(import_module(f".{function}", __package__), function)(comparisons)
    drawings = []
    for title, figure in finding.plots.items():
        png, pdf = as_png_and_pdf(figure)
        drawings.append(Drawing(title, png, pdf, for_a_page(figure, png)))
    summary = finding.summary if finding.rows else ["No method of this study lends itself to this analysis."]
    analysis = Analysis(name, _TITLES[name], summary, finding.tables, drawings, csv_text(finding.rows))
    keep(study, analysis, inputs)
    return analysis
