"""A study's report as a Markdown document, and its tables as a LaTeX one. Both are the same on every run."""

from dataclasses import replace

from ..common.escaping import markdown
from ..comparison.comparison import Comparison
from .analysis import Analysis
from .purpose import Purpose, purpose_of
from .tables.evidence import certainty_grid, search_grid
from .tables.formats import as_markdown
from .tables.frames import Details
from .tables.grids import detail_grid
from .tables.latex import latex_tables
from .tables.methods import comparison_grids
from .tables.ranks import rank_grids
from .tables.significance import Significance
from .words.study_verdict import study_verdict
from .words.verdict import verdict
from .words.warnings import report_warnings


def markdown_document(
    comparisons: list[Comparison],
    details: dict[Comparison, Details],
    tests: list[Significance],
    analyses: list[Analysis],
) -> str:
    """The text of tables.md: the study's verdict and tables, then its analyses, and then each comparison's evidence."""
    purpose = purpose_of(comparisons)
    parts = [_heading(comparisons[0].params.study.name), _paragraph(" ".join(study_verdict(comparisons, purpose)))]
    parts += [f"> {_paragraph(warning)}" for warning in report_warnings(comparisons)]
    parts += [as_markdown(grid) for grid in comparison_grids(comparisons, purpose)]
    parts += [as_markdown(grid) for grid in rank_grids(comparisons)]
    parts += [_paragraph(test.summary) for test in tests]
    parts += [as_markdown(test.grid) for test in tests if test.pairs]
    for analysis in analyses:
        parts.append(_heading(analysis.title))
        parts += [_paragraph(sentence) for sentence in analysis.summary]
        parts += [as_markdown(grid) for grid in analysis.tables]
    for comparison in comparisons:
        parts += _evidence(comparison, details[comparison], purpose)
    return "\n".join(parts)


def latex_document(comparisons: list[Comparison], tests: list[Significance], analyses: list[Analysis]) -> str:
    """The text of tables.tex: the tables of methods, of ranks and of the analyses."""
    ranks = rank_grids(comparisons)
    if ranks:
        # The file has only tables, so what the tests found goes into the caption of the last table of ranks.
        findings = [test.summary for test in tests if test.pairs]
        ranks[-1] = replace(ranks[-1], note=" ".join([ranks[-1].note, *findings]).strip())
    grids = comparison_grids(comparisons, purpose_of(comparisons)) + ranks
    grids += [grid for analysis in analyses for grid in analysis.tables]
    return latex_tables(comparisons[0].params.study.name, grids)


def _evidence(comparison: Comparison, details: Details, purpose: Purpose) -> list[str]:
    """The parts of the Markdown document that are on one comparison."""
    grids = [certainty_grid(comparison, purpose), search_grid(comparison, with_time=False)]
    grids += [detail_grid(frame) for frame in details.values()]
    return [_heading(comparison.title), _paragraph(verdict(comparison, purpose)), *map(as_markdown, grids)]


def _heading(text: str) -> str:
    return f"# {markdown(text)}\n"


def _paragraph(text: str) -> str:
    return f"{markdown(text)}\n"
