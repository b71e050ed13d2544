"""The report as HTML that needs no network: a whole page, and a summary for notebooks."""

from pathlib import Path
from typing import Any

import jinja2

from ..comparison.champion import too_good_baselines
from ..comparison.comparison import Comparison, under_first_costs
from ..data.costs import capacity_warning
from .analysis import Analysis
from .purpose import Purpose, purpose_of
from .tables.evidence import certainty_grid, search_grid
from .tables.frames import Details
from .tables.grids import detail_grid
from .tables.importance import importance_note
from .tables.methods import comparison_grids
from .tables.ranks import rank_grids
from .tables.significance import Significance
from .words.study_verdict import study_verdict
from .words.summary import summary
from .words.verdict import grounds, headline, spread_of_methods

TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True)
# For each plot: its description, and its data URI.
Plots = list[tuple[str, str]]


def render_page(
    comparisons: list[Comparison],
    plots: list[Plots],
    details: list[Details],
    tests: list[tuple[Significance, Plots]],
    analyses: list[Analysis],
) -> str:
    purpose, first = purpose_of(comparisons), comparisons[0]
    return TEMPLATES.get_template("index.html").render(
        name=first.params.study.name,
        headline=" ".join(study_verdict(comparisons, purpose)),
        decision=(*summary(first), spread_of_methods(first)) if purpose is Purpose.DECISION else None,
        warnings=report_warnings(comparisons),
        grids=comparison_grids(comparisons, purpose),
        ranks=rank_grids(comparisons),
        tests=tests,
        analyses=analyses,
        sections=[_section(*parts, purpose) for parts in zip(comparisons, plots, details, strict=True)],
        datasets={comparison.dataset: comparison.data for comparison in comparisons},
    )


def render_summary(comparisons: list[Comparison], details: Details) -> str:
    purpose = Purpose.DECISION
    return TEMPLATES.get_template("summary.html").render(
        verdicts=[(headline(comparison, purpose), grounds(comparison, purpose)) for comparison in comparisons],
        warnings=report_warnings(comparisons),
        grids=[*comparison_grids(comparisons, purpose), *map(detail_grid, details.values())],
    )


def report_warnings(comparisons: list[Comparison]) -> list[str]:
    warnings = [f"Partial report on {it.dataset}, {it.partial}." for it in under_first_costs(comparisons) if it.partial]
    for name, data in {comparison.dataset: comparison.data for comparison in comparisons}.items():
        if data.synthetic:
            warnings.append(f"{name} is synthetic: its figures say nothing about real data.")
        warnings += [f"{name}: {warning}." for warning in data.warnings]
    for comparison in under_first_costs(comparisons):
        warnings += [f"{warning}." for warning in too_good_baselines(comparison)]
        if warning := capacity_warning(comparison.data, comparison.costs):
            warnings.append(f"{comparison.dataset}: {warning}.")
    searches = (
        result for comparison in comparisons for result in comparison.results if result.searched or result.heats
    )
    failed = sum(result.row["failed"] for result in searches)
    if failed:
        warnings.append(f"Failed trials: {failed}. Their methods had less than the full budget.")
    return warnings


def _section(comparison: Comparison, plots: Plots, details: Details, purpose: Purpose) -> dict[str, Any]:
    records = ((own.name, comparison.records[trial]) for own in comparison.results for trial in own.trials)
    return {
        "comparison": comparison,
        "headline": headline(comparison, purpose),
        "grounds": grounds(comparison, purpose),
        "certainty": certainty_grid(comparison, purpose),
        "search": search_grid(comparison, with_time=True),
        "details": list(map(detail_grid, details.values())),
        "images": plots,
        "importance_note": importance_note(comparison),
        "errors": list(dict.fromkeys(f"{name} {it.status}: {it.error}" for name, it in records if it.error)),
    }
