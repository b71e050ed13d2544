"""The methods' ranks over several comparisons."""

import math

import numpy as np
from scipy.stats import rankdata

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..purpose import by_methods, differs_by_cost, judged_by
from ..words.labels import short_label
from .grids import Grid

_WORDS = {"loss": "loss", "auc": "AUC", "profit": "profit"}


def badness(comparison: Comparison, result: Result) -> float:
    """The test figure by which results are ranked, signed so that less is better. Infinite with no good trial."""
    metric = judged_by(comparison)
    value = result.row.get(metric, math.nan)
    if math.isnan(value):
        return math.inf
    return round(value if metric == "loss" else -value, 12)


def mean_ranks(comparisons: list[Comparison]) -> dict[str, float]:
    """Each candidate's mean rank on the test rows, best first."""
    ranks: dict[str, list[float]] = {}
    for comparison in comparisons:
        places = rankdata([badness(comparison, result) for result in comparison.results])
        for result, rank in zip(comparison.results, places, strict=True):
            ranks.setdefault(result.name, []).append(rank)
    means = {name: float(np.mean(places)) for name, places in ranks.items()}
    return dict(sorted(means.items(), key=lambda pair: pair[1]))


def is_no_worse_than_winner(result: Result) -> bool:
    """Whether it is the winner, cannot be told from it, or beats it."""
    return "vs_winner" in result.intervals and result.intervals["vs_winner"].low <= 0


def rank_grids(comparisons: list[Comparison]) -> list[Grid]:
    """A table for each set of two comparisons or more that ran the same methods."""
    sets = by_methods(comparisons)
    return [_rank_grid(same_methods, is_whole=len(sets) == 1) for same_methods in sets if len(same_methods) > 1]


def _rank_grid(comparisons: list[Comparison], is_whole: bool) -> Grid:
    metric = judged_by(comparisons[0])
    header, note = ["method", "mean rank", "chosen on validation"], ""
    # The intervals are of losses, and say nothing of AUC.
    if metric != "auc":
        header.append("no worse than that choice")
        verb = "cost" if differs_by_cost(comparisons[0]) else "lose"
        note = f"A method is no worse unless its 95% interval shows it to {verb} more."
    rows = []
    for name, rank in mean_ranks(comparisons).items():
        found = [(each, result) for each in comparisons for result in each.results if result.name == name]
        counts = [
            sum(result.winner for _, result in found),
            sum(is_no_worse_than_winner(result) for _, result in found),
        ]
        row = [short_label(*found[0]), f"{rank:.1f}", *(f"{count} of {len(found)}" for count in counts)]
        rows.append(row[: len(header)])
    datasets = ", ".join(dict.fromkeys(comparison.label for comparison in comparisons))
    over = "all datasets and costs" if is_whole else datasets
    return Grid.of_text(f"Ranks by test {_WORDS[metric]}, over {over}", header, rows, note)
