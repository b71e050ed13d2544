"""The report as HTML that needs no network: a whole page, and a summary for notebooks."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..comparison.comparison import Comparison
from .analysis import Analysis
from .purpose import Purpose, purpose_of
from .tables.evidence import certainty_grid, search_grid
from .tables.frames import Details
from .tables.grids import Grid, detail_grid
from .tables.importance import importance_note
from .tables.methods import comparison_grids
from .tables.ranks import rank_grids
from .tables.significance import Significance
from .words.headline import headline
from .words.rivals import spread_of_methods
from .words.study_verdict import study_verdict
from .words.summary import summary
from .words.verdict import grounds
from .words.warnings import report_warnings

TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True)


class Image(NamedTuple):
    """A plot, as a page holds it."""

    description: str
    data_uri: str


@dataclass(frozen=True)
class _Section:
    """The page's evidence on one comparison."""

    comparison: Comparison
    headline: str
    grounds: str
    certainty: Grid
    images: list[Image]
    details: list[Grid]
    importance_note: str
    search: Grid
    errors: list[str]


def render_page(
    comparisons: list[Comparison],
    images: dict[Comparison, list[Image]],
    details: dict[Comparison, Details],
    tests: list[tuple[Significance, list[Image]]],
    analyses: list[Analysis],
) -> str:
    """The HTML of a study's page.

    Args:
        comparisons: The study's measured comparisons.
        images: Each comparison's plots.
        details: Each comparison's further tables.
        tests: Each test across the datasets, with its diagram if it has one.
        analyses: The study's further experiments.
    """
    purpose = purpose_of(comparisons)
    first = comparisons[0]
    is_decision = purpose is Purpose.DECISION
    return TEMPLATES.get_template("index.html").render(
        name=first.params.study.name,
        headline=" ".join(study_verdict(comparisons, purpose)),
        decision=summary(first) if is_decision else None,
        spread_of_methods=spread_of_methods(first) if is_decision else "",
        warnings=report_warnings(comparisons),
        grids=comparison_grids(comparisons, purpose),
        ranks=rank_grids(comparisons),
        tests=tests,
        analyses=analyses,
        sections=[_section(comparison, images[comparison], details[comparison], purpose) for comparison in comparisons],
        datasets={comparison.dataset: comparison.data for comparison in comparisons},
    )


def render_summary(comparisons: list[Comparison], details: Details) -> str:
    """The HTML that a notebook shows: each verdict, the warnings and the tables, with no plots."""
    purpose = Purpose.DECISION
    return TEMPLATES.get_template("summary.html").render(
        verdicts=[(headline(comparison, purpose), grounds(comparison, purpose)) for comparison in comparisons],
        warnings=report_warnings(comparisons),
        grids=comparison_grids(comparisons, purpose) + [detail_grid(frame) for frame in details.values()],
    )


def _section(comparison: Comparison, images: list[Image], details: Details, purpose: Purpose) -> _Section:
    return _Section(
        comparison=comparison,
        headline=headline(comparison, purpose),
        grounds=grounds(comparison, purpose),
        certainty=certainty_grid(comparison, purpose),
        images=images,
        details=[detail_grid(frame) for frame in details.values()],
        importance_note=importance_note(comparison),
        search=search_grid(comparison, with_time=True),
        errors=_errors(comparison),
    )


def _errors(comparison: Comparison) -> list[str]:
    """The errors of the comparison's trials, each once."""
    errors = []
    for result in comparison.results:
        for trial in result.trials:
            record = comparison.records[trial]
            if record.error:
                errors.append(f"{result.name} {record.status}: {record.error}")
    return list(dict.fromkeys(errors))
