"""What a terminal is told of a finished comparison."""

from collections.abc import Sequence

import pandas as pd

from ..common.messages import warn
from ..comparison.champion import too_good_baselines
from ..comparison.comparison import Comparison, under_first_costs
from .page import report_warnings
from .purpose import Purpose, purpose_of
from .tables.formats import print_grid
from .tables.grids import detail_grid
from .tables.methods import MARKS, terminal_grids
from .words.study_verdict import study_verdict
from .words.verdict import cautions, leading_sentences, verdict

_MOST_SENTENCES = 3


def print_summary(comparisons: list[Comparison]) -> None:
    """For a study, whose page has the rest: its tables, a short verdict, and whatever makes the result unsafe."""
    purpose = purpose_of(comparisons)
    _print_grids(comparisons, purpose)
    if purpose is Purpose.METHODS and len(comparisons) > 1:
        verdicts = [study_verdict(comparisons)]
    else:
        verdicts = [leading_sentences(comparison, purpose)[:_MOST_SENTENCES] for comparison in comparisons]
    for sentences in verdicts:
        print(" ".join(sentences), end="\n\n", flush=True)
    said = {sentence for sentences in verdicts for sentence in sentences}
    for comparison in comparisons:
        for caution in cautions(comparison, purpose):
            if caution not in said:
                warn(f"{comparison.title}: {caution}")
    for warning in report_warnings(comparisons):
        warn(warning)


def print_tables(comparisons: list[Comparison], details: Sequence[pd.DataFrame] = ()) -> None:
    """For a call that gives a model and writes no page: the tables, and each whole verdict on that model."""
    _print_grids(comparisons, Purpose.DECISION)
    for frame in details:
        print_grid(detail_grid(frame))
    for comparison in comparisons:
        print(f"{verdict(comparison, Purpose.DECISION)}\n", flush=True)
    for comparison in under_first_costs(comparisons):
        for warning in too_good_baselines(comparison):
            warn(warning)


def _print_grids(comparisons: list[Comparison], purpose: Purpose) -> None:
    print(f"\nTest figures. {MARKS}\n")
    for grid in terminal_grids(comparisons, purpose):
        print_grid(grid)
