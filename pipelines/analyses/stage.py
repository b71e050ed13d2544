"""The `analyse` stage: analyses/NAME/ gets results.csv and plots."""

from wauc.common.escaping import csv_text, slug
from wauc.errors import InputError, suggest
from wauc.report.formats import print_grid
from wauc.report.plotting import as_png

from ..common.written import replace_files
from ..config.outputs import check_analysis
from ..config.study import Study
from ..records.manifest import read_comparisons
from .convergence import convergence
from .penalty_gap import penalty_gap
from .rates import rates
from .robustness import robustness
from .sensitivity import sensitivity

_ANALYSES = {own.__name__.replace("_", "-"): own for own in (convergence, rates, sensitivity, penalty_gap, robustness)}


def analyse(study: Study, name: str) -> list[str]:
    if name not in _ANALYSES:
        raise InputError(f"unknown analysis {name!r}. {suggest(name, _ANALYSES)}")
    check_analysis(study, name)
    comparisons = read_comparisons(study)
    if name not in ("convergence", "sensitivity") and not all(each.costs.is_binary for each in comparisons):
        raise InputError(f"the analysis {name} is of two classes and two actions, and these costs have more")
    finding, folder = _ANALYSES[name](comparisons), study.folder / "analyses" / name
    plots = {f"plots/{slug(title)}.png": as_png(figure) for title, figure in finding.plots.items()}
    replace_files(folder, {"results.csv": csv_text(finding.rows)} | plots)
    # DVC requires the folder even when it is empty.
    (folder / "plots").mkdir(exist_ok=True)
    for grid in finding.tables:
        print_grid(grid)
    summary = finding.summary if finding.rows else ["No method of this study lends itself to this analysis."]
    return [*summary, f"Wrote {folder}"]
