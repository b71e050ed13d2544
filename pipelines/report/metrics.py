"""reports/metrics.json: the figures that `dvc metrics` and `dvc exp show` list."""

import math
from typing import Any

from wauc.comparison.comparison import Comparison

# Only trades have the first two.
_FIGURES = ("profit", "utility", "wauc", "cost", "auc", "savings", "deployed_saved")


def dvc_metrics(comparisons: list[Comparison]) -> dict[str, Any]:
    """By dataset and costs, the winner's name and figures. Each is a column of `dvc exp show`, so they are few."""
    metrics: dict[str, Any] = {}
    for comparison in comparisons:
        if winner := comparison.winner:
            row = winner.row
            figures = {name: round(row[name], 6) for name in _FIGURES if math.isfinite(row.get(name, math.nan))}
            metrics.setdefault(comparison.label, {})[comparison.costs.spec] = {"method": winner.name} | figures
    return metrics
