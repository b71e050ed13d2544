"""The `analyse` stage, which gives analyses/NAME/ its results.csv and plots; and the same analyses for the report."""

from importlib import import_module

from wauc.common.escaping import csv_text, slug
from wauc.common.messages import first_line, warn
from wauc.comparison.comparison import Comparison
from wauc.errors import InputError, suggest
from wauc.report.analysis import Analysis, Drawing
from wauc.report.plots.style import draw
from wauc.report.tables.formats import print_grid

from ..common.written import replace_files
from ..records.manifest import read_comparisons
from ..study.outputs import check_analysis
from ..study.study import Study
from .cache import inputs_digest, read_cached, write_cached
from .finding import Finding

# Each analysis is a function of its name, in a module of its name.
_TITLES = {
    "convergence": "Convergence",
    "rates": "Rates of the one-pass methods",
    "sensitivity": "Sensitivity to the settings",
    "penalty-gap": "The penalty problem's gap (Table 7)",
    "robustness": "Robustness to other class shares and costs",
}
# The other analyses are only for two classes and two actions.
_FOR_ANY_COSTS = ("convergence", "sensitivity")


def analyse(study: Study, name: str) -> list[str]:
    """Writes an analysis's folder, prints its tables, and returns the further lines to print."""
    if name not in _TITLES:
        raise InputError(f"unknown analysis {name!r}. {suggest(name, _TITLES)}")
    check_analysis(study, name)
    analysis = _cached_or_computed(study, name)
    folder = study.folder / "analyses" / name
    plots = {f"plots/{slug(drawing.title)}.png": drawing.png for drawing in analysis.drawings}
    replace_files(folder, {"results.csv": analysis.csv} | plots)
    # DVC requires the folder even when it is empty.
    (folder / "plots").mkdir(exist_ok=True)
    for grid in analysis.tables:
        print_grid(grid)
    return [*analysis.summary, f"Wrote {folder}"]


def listed_analyses(study: Study) -> list[Analysis]:
    """The analyses under `study.analyses`, for the report.

    One that fails leaves a warning and a note, and the report stands. That analysis's own stage gives the error.
    """
    analyses = []
    for name in study.params.study.analyses:
        try:
            analyses.append(_cached_or_computed(study, name))
        except Exception as error:
            warn(f"the report lacks the analysis {name}: {first_line(error)}")
            analyses.append(Analysis(name, _TITLES[name], [f"This analysis failed: {first_line(error)}."]))
    return analyses


def _cached_or_computed(study: Study, name: str) -> Analysis:
    """The analysis. Whichever stage needs it first computes it, and caches it for the other."""
    comparisons = read_comparisons(study)
    inputs = inputs_digest(study, comparisons)
    analysis = read_cached(study, name, inputs)
    if analysis is None:
        analysis = _rendered(name, _compute(name, comparisons))
        write_cached(study, analysis, inputs)
    return analysis


def _compute(name: str, comparisons: list[Comparison]) -> Finding:
    is_binary = all(comparison.costs.is_binary for comparison in comparisons)
    if not is_binary and name not in _FOR_ANY_COSTS:
        raise InputError(f"the analysis {name} is of two classes and two actions, and these costs have more")
    # Imported only now, as some analyses need torch and a report does without.
    python_name = name.replace("-", "_")
    module = import_module(f".{python_name}", __package__)
    return getattr(module, python_name)(comparisons)


def _rendered(name: str, finding: Finding) -> Analysis:
    """The finding with its plots drawn, and its rows as CSV."""
    drawings = [Drawing(title, *draw(figure)) for title, figure in finding.plots.items()]
    summary = finding.summary if finding.rows else ["No method of this study lends itself to this analysis."]
    return Analysis(name, _TITLES[name], summary, finding.tables, drawings, csv_text(finding.rows))
