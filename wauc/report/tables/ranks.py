"""The methods' ranks over several comparisons."""

import math

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..purpose import by_methods, dataset_labels, differs_by_cost, leading_metric, ranking_metric
from ..words.labels import short_label
from .grids import Grid


def ranking_key(comparison: Comparison, result: Result) -> float:
    """The test figure by which results are ranked, signed so that less is better. Infinite with no good trial."""
    metric = ranking_metric(comparison)
    value = result.row.get(metric, math.nan)
    if math.isnan(value):
        return math.inf
    signed = value if metric == "loss" else comparison.metrics[metric].sign * value
    # Figures that differ only by rounding tie.
    return round(signed, 12)


def mean_ranks(comparisons: list[Comparison]) -> dict[str, float]:
    """Each candidate's mean rank on the test rows, best first."""
    ranks_by_name: dict[str, list[float]] = {}
    for comparison in comparisons:
        ranks = pd.Series([ranking_key(comparison, result) for result in comparison.results]).rank()
        for result, rank in zip(comparison.results, ranks, strict=True):
            ranks_by_name.setdefault(result.name, []).append(rank)
    means = {name: float(np.mean(ranks)) for name, ranks in ranks_by_name.items()}
    return {name: means[name] for name in sorted(means, key=lambda name: means[name])}


def is_no_worse_than_winner(result: Result) -> bool:
    """Whether a result is the winner, cannot be told from the winner, or beats it."""
    return "vs_winner" in result.intervals and result.intervals["vs_winner"].low <= 0


def rank_grids(comparisons: list[Comparison]) -> list[Grid]:
    """A table of ranks for each set of two comparisons or more that ran the same methods."""
    sets = by_methods(comparisons)
    grids = []
    for same_methods in sets:
        if len(same_methods) > 1:
            over = "all datasets and costs" if len(sets) == 1 else dataset_labels(same_methods)
            grids.append(_rank_grid(same_methods, over))
    return grids


def _rank_grid(comparisons: list[Comparison], over: str) -> Grid:
    leading = leading_metric(comparisons[0])
    ranked_by = leading.heading if leading else ranking_metric(comparisons[0])
    # The intervals are of losses, and say nothing of a metric such as AUC.
    has_intervals = leading is None
    header = ["method", "mean rank", "chosen on validation"]
    note = ""
    if has_intervals:
        header.append("no worse than that choice")
        verb = "cost" if differs_by_cost(comparisons[0]) else "lose"
        note = f"A method is no worse unless its 95% interval shows it to {verb} more."

    labels: dict[str, str] = {}
    results_by_name: dict[str, list[Result]] = {}
    for comparison in comparisons:
        for result in comparison.results:
            labels.setdefault(result.name, short_label(comparison, result))
            results_by_name.setdefault(result.name, []).append(result)

    rows = []
    for name, rank in mean_ranks(comparisons).items():
        results = results_by_name[name]
        chosen = sum(result.winner for result in results)
        row = [labels[name], f"{rank:.1f}", f"{chosen} of {len(results)}"]
        if has_intervals:
            no_worse = sum(is_no_worse_than_winner(result) for result in results)
            row.append(f"{no_worse} of {len(results)}")
        rows.append(row)
    return Grid.of_text(f"Ranks by test {ranked_by}, over {over}", header, rows, note)
