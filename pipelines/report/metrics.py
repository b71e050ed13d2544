"""reports/metrics.json: the figures that `dvc metrics` and `dvc exp show` list."""

import math

from wauc.comparison.comparison import Comparison
from wauc.comparison.result import Result

# Each is a column of `dvc exp show`, so they are few. Only trades have the first two.
_FIGURES = ("profit", "utility", "wauc", "cost", "auc", "savings", "deployed_saved")

# A winner's name under `method`, and its figures.
_Winner = dict[str, str | float]


def dvc_metrics(comparisons: list[Comparison]) -> dict[str, dict[str, _Winner]]:
    """By dataset and then by costs, the winner's name and figures."""
    metrics: dict[str, dict[str, _Winner]] = {}
    for comparison in comparisons:
        if comparison.winner:
            by_costs = metrics.setdefault(comparison.label, {})
            by_costs[comparison.costs.spec] = _name_and_figures(comparison.winner)
    return metrics


def _name_and_figures(winner: Result) -> _Winner:
    described: _Winner = {"method": winner.name}
    for name in _FIGURES:
        value = winner.row.get(name, math.nan)
        if math.isfinite(value):
            described[name] = round(value, 6)
    return described
