"""reports/metrics.json: the figures that `dvc metrics` and `dvc exp show` list."""

import math

from wauc.comparison.comparison import Comparison
from wauc.comparison.result import Result
from wauc.comparison.study_metrics import requested_metrics

# Each is a column of `dvc exp show`, so they are few, unless the settings ask for more.
# Only trades have the first two.
_FIGURES = ("profit", "utility", "wauc", "cost", "auc", "savings", "deployed_saved")

# A winner's name under `method`, and its figures.
_Winner = dict[str, str | float]


def dvc_metrics(comparisons: list[Comparison]) -> dict[str, dict[str, _Winner]]:
    """By dataset and then by costs, the winner's name and figures."""
    metrics: dict[str, dict[str, _Winner]] = {}
    for comparison in comparisons:
        if comparison.winner:
            by_costs = metrics.setdefault(comparison.label, {})
            by_costs[comparison.costs.spec] = _name_and_figures(comparison.winner, requested_metrics(comparison.params))
    return metrics


def _name_and_figures(winner: Result, requested: list[str]) -> _Winner:
    described: _Winner = {"method": winner.name}
    for name in (*_FIGURES, *requested):
        value = winner.row.get(name, math.nan)
        if math.isfinite(value):
            described[name] = round(value, 6)
    return described
