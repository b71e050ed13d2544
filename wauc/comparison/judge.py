"""Validation metrics, and the objective by which epochs, trials, members and methods are chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ..data.costs import Costs
from ..data.dataset import Dataset
from ..decisions.priced import Priced
from ..decisions.rule import DecisionRule
from ..thresholds import Calibration

_SUREST = 1e-7
_CUTS = np.linspace(-14, 14, 561)
# The standard deviation, in logits, by which each of the user's costs is spread.
_BLUR = 1.0


@dataclass(frozen=True, eq=False)
class Judge:
    validation: Priced
    select_by: str
    fixed_thresholds: bool = False

    @classmethod
    def of(cls, data: Dataset, costs: Costs, select_by: str, fixed_thresholds: bool = False) -> "Judge":
        """Blind to a capacity, so that changing it trains nothing."""
        validation = Priced.of(data, "val", replace(costs, capacity=None))
        return cls(validation, select_by, fixed_thresholds and validation.weights is None)

    def __call__(self, scores: np.ndarray) -> dict[str, float]:
        rows, costs = self.validation, self.validation.costs.values
        ranking = rows.ranking(scores)
        thresholds = Calibration().thresholds(costs) if self.fixed_thresholds else ranking.optimal_thresholds(costs)
        losses = ranking.losses(costs, thresholds)
        metrics = {"wauc": ranking.wauc(thresholds), "cost": float(losses.mean()), "auc": ranking.auc()}
        if rows.amounts is not None:
            rule = DecisionRule.fit(rows, scores, "fixed" if self.fixed_thresholds else "calibrated")
            metrics["money_lost"] = rows.mean(rule.losses(rows, scores))
        elif rows.costs.in_money:
            metrics["money_lost"] = float(np.mean(losses * rows.stakes))
        if self.is_smooth:
            calibration = Calibration() if self.fixed_thresholds else rows.calibration(scores)
            metrics[self.select_by] = self.objective(calibration.chances(scores))
            return metrics | {"objective": metrics[self.select_by]}
        least = metrics.get("money_lost", metrics["cost"]) if self.select_by == "cost" else -metrics[self.select_by]
        return metrics | {"objective": least}

    @property
    def is_smooth(self) -> bool:
        """A proper loss moves with every score, where the others move only when rows change places."""
        return self.select_by in ("log-loss", "weighted-log-loss")

    def objective(self, chances: np.ndarray) -> float:
        """Of scores that are calibrated already."""
        if not self.is_smooth:
            return self(chances)["objective"]
        positive, chances = self.validation.labels == 1, chances.clip(_SUREST, 1 - _SUREST)
        if self.select_by == "log-loss":
            return self.validation.mean(-np.log(np.where(positive, chances, 1 - chances)))
        misses, alarms = (np.interp(logit(chances), _CUTS, losses) for losses in self._weighted_losses)
        return self.validation.mean(np.where(positive, misses, alarms))

    @cached_property
    def _weighted_losses(self) -> tuple[np.ndarray, np.ndarray]:
        """Of a positive and of a negative, by their logit.

        Log-loss is the cost of deciding, summed evenly over the logits of all costs. This sum leans to the user's.
        """
        own = logit((1 - self.validation.costs.values).clip(1e-4, 1 - 1e-4))
        weights = self.validation.stakes @ np.exp(-np.square((_CUTS - own[:, None]) / _BLUR) / 2)
        weights /= weights.sum()
        return np.cumsum((weights * expit(-_CUTS))[::-1])[::-1], np.cumsum(weights * expit(_CUTS))
