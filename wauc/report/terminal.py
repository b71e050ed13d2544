"""What a terminal is told of a finished comparison."""

from collections.abc import Sequence

import pandas as pd

from ..common.messages import printable, warn
from ..comparison.champion import too_good_baselines
from ..comparison.comparison import Comparison, under_first_costs
from .purpose import Purpose, purpose_of
from .tables.formats import print_grid
from .tables.grids import detail_grid
from .tables.methods import MARKS, terminal_grids
from .words.study_verdict import study_verdict
from .words.verdict import cautions, leading_sentences, verdict
from .words.warnings import report_warnings

# The length of a short verdict. The page has the whole one.
_MOST_SENTENCES = 3


def print_summary(comparisons: list[Comparison]) -> None:
    """Prints a study's tables, a short verdict, and whatever makes the result unsafe. Its page has the rest."""
    purpose = purpose_of(comparisons)
    _print_grids(comparisons, purpose)
    said = set()
    for sentences in _short_verdicts(comparisons, purpose):
        print(printable(" ".join(sentences)), end="\n\n", flush=True)
        said.update(sentences)
    for comparison in comparisons:
        for caution in cautions(comparison, purpose):
            if caution not in said:
                warn(f"{comparison.title}: {caution}")
    for warning in report_warnings(comparisons):
        warn(warning)


def print_tables(comparisons: list[Comparison], details: Sequence[pd.DataFrame] = ()) -> None:
    """Prints the tables and each whole verdict, for a call that gives a model and writes no page."""
    _print_grids(comparisons, Purpose.DECISION)
    for frame in details:
        print_grid(detail_grid(frame))
    for comparison in comparisons:
        print(printable(verdict(comparison, Purpose.DECISION)), end="\n\n", flush=True)
    for comparison in under_first_costs(comparisons):
        for warning in too_good_baselines(comparison):
            warn(warning)


def _short_verdicts(comparisons: list[Comparison], purpose: Purpose) -> list[list[str]]:
    """The sentences of one verdict on a whole study of methods, or else of one on each comparison."""
    if purpose is Purpose.METHODS and len(comparisons) > 1:
        return [study_verdict(comparisons)]
    return [leading_sentences(comparison, purpose)[:_MOST_SENTENCES] for comparison in comparisons]


def _print_grids(comparisons: list[Comparison], purpose: Purpose) -> None:
    print(printable(f"\nTest figures. {MARKS}\n"))
    for grid in terminal_grids(comparisons, purpose):
        print_grid(grid)
