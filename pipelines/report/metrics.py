"""reports/metrics.json: the figures that `dvc metrics` and `dvc exp show` list."""

import math
from typing import Any

from wauc.comparison.comparison import Comparison
from wauc.comparison.result import Result
from wauc.report.measuring import METRICS


def dvc_metrics(comparisons: list[Comparison]) -> dict[str, Any]:
    """By dataset and costs: the winner's name and figures, and then each method's."""

    def figures(result: Result) -> dict[str, float]:
        names = (*METRICS, "deployed_saved")
        return {name: round(result.row[name], 6) for name in names if math.isfinite(result.row[name])}

    metrics: dict[str, Any] = {}
    for comparison in comparisons:
        if winner := comparison.winner:
            own = {"method": winner.name} | figures(winner) | {it.name: figures(it) for it in comparison.measured}
            metrics.setdefault(comparison.label, {})[comparison.costs.spec] = own
    return metrics
