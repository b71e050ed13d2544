"""Validation metrics, and the objective by which epochs, trials, members and methods are chosen."""

from dataclasses import dataclass

import numpy as np

from ..decisions.priced import Priced
from ..decisions.rule import DecisionRule
from ..metrics import Ranking
from ..thresholds import Calibration


@dataclass(frozen=True, eq=False)
class Judge:
    validation: Priced
    select_by: str
    fixed_thresholds: bool = False

    def __call__(self, scores: np.ndarray) -> dict[str, float]:
        rows, costs = self.validation, self.validation.costs.values
        ranking = Ranking(rows.labels, scores)
        thresholds = Calibration().thresholds(costs) if self.fixed_thresholds else ranking.optimal_thresholds(costs)
        losses = ranking.losses(costs, thresholds)
        metrics = {"wauc": ranking.wauc(thresholds), "cost": float(losses.mean()), "auc": ranking.auc()}
        if rows.amounts is not None:
            rule = DecisionRule.fit(rows, scores, "fixed" if self.fixed_thresholds else "calibrated")
            metrics["money_lost"] = float(rule.losses(rows, scores).mean())
        elif rows.costs.in_money:
            metrics["money_lost"] = float(np.mean(losses * rows.stakes))
        least = metrics.get("money_lost", metrics["cost"]) if self.select_by == "cost" else -metrics[self.select_by]
        return metrics | {"objective": least}
