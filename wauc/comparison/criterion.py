"""Validation metrics, and the objective by which epochs, trials, members and methods are chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ..data.costs import priced_rows
from ..data.dataset import Dataset
from ..decisions.calibration import Calibration
from ..decisions.costs import Costs
from ..decisions.pricing import PricedRows
from ..decisions.rule import DecisionRule, most_gainful_cut

# The criteria of which more is better. Their objective is the negative.
MAXIMISED = ("wauc", "auc", "profit")
_SUREST = 1e-7
_CUTS = np.linspace(-14, 14, 561)
# The standard deviation, in logits, by which each of the user's costs is spread.
_BLUR = 1.0


def log_losses(labels: np.ndarray, chances: np.ndarray) -> np.ndarray:
    if chances.ndim == 2:
        return -np.log(chances[np.arange(len(labels)), labels].clip(_SUREST))
    chances = chances.clip(_SUREST, 1 - _SUREST)
    return -np.log(np.where(labels == 1, chances, 1 - chances))


@dataclass(frozen=True, eq=False)
class Criterion:
    validation: PricedRows
    select_by: str
    fixed_thresholds: bool = False

    @classmethod
    def of(cls, data: Dataset, costs: Costs, select_by: str, fixed_thresholds: bool = False) -> "Criterion":
        """The criterion of a dataset's validation rows. It ignores a capacity, so that changing one trains nothing."""
        # Nor does it look for a recent calibration, which would be too slow after every epoch.
        unlimited = replace(costs, limits=(), live=False, for_profit=select_by == "profit")
        validation = replace(priced_rows(data, "val", unlimited), periods=None)
        return cls(validation, select_by, fixed_thresholds and validation.weights is None)

    def on_first(self, rows: int) -> "Criterion":
        return replace(self, validation=self.validation.first(rows))

    def __call__(self, scores: np.ndarray) -> dict[str, float]:
        if not self.validation.costs.is_binary:
            return self._without_thresholds(scores)
        rows, costs = self.validation, self.validation.costs.values
        ranking = rows.ranking(scores)
        thresholds = Calibration().thresholds(costs) if self.fixed_thresholds else ranking.optimal_thresholds(costs)
        losses = ranking.losses(costs, thresholds)
        metrics = {"wauc": ranking.wauc(thresholds), "cost": float(losses.mean()), "auc": ranking.auc()}
        if rows.row_costs is not None:
            rule = DecisionRule.fit(rows, scores, "fixed" if self.fixed_thresholds else "calibrated")
            metrics["money_lost"] = rows.mean(rule.losses(rows, scores))
        elif rows.costs.in_money:
            metrics["money_lost"] = float(np.mean(losses * rows.costs.cost_set.stakes))
        if self.select_by == "profit":
            metrics["profit"] = self._profit(scores)
        if self.is_smooth:
            calibration = Calibration() if self.fixed_thresholds else rows.calibration(scores)
            metrics[self.select_by] = self.objective(calibration.chances(scores))
            return metrics | {"objective": metrics[self.select_by]}
        least = metrics.get("money_lost", metrics["cost"]) if self.select_by == "cost" else -metrics[self.select_by]
        return metrics | {"objective": least}

    def _without_thresholds(self, scores: np.ndarray) -> dict[str, float]:
        """For more than two actions or classes."""
        rule = DecisionRule.fit(self.validation, scores, "fixed" if self.fixed_thresholds else "calibrated")
        measured = rule.metrics(self.validation, scores)
        metrics = {name: measured[name] for name in ("wauc", "cost", "auc")}
        if self.is_smooth:
            metrics[self.select_by] = self.objective(rule.chances(scores))
        elif self.select_by == "profit":
            metrics["profit"] = self._profit(scores)
        return metrics | {"objective": metrics[self.select_by] * (-1 if self.select_by in MAXIMISED else 1)}

    def _profit(self, scores: np.ndarray) -> float:
        """What the validation trades earn in all, at the threshold that the decision rule would take."""
        returns = self.validation.returns
        assert returns is not None
        return float(returns[scores > most_gainful_cut(scores, returns)].sum(dtype=float))

    @property
    def is_smooth(self) -> bool:
        """Whether the objective moves with every score, and not only when rows change places."""
        return self.select_by in ("log-loss", "weighted-log-loss")

    @property
    def scale(self) -> float:
        """What makes objectives comparable between datasets: that of scores which say nothing, or all the stakes."""
        if self.select_by == "profit" and self.validation.returns is not None:
            return float(np.abs(self.validation.returns).sum(dtype=float)) or 1.0
        if self.select_by in ("auc", "wauc"):
            return 1.0
        return self(self.validation.blank_scores())["objective"] or 1.0

    def objective(self, chances: np.ndarray) -> float:
        """The objective of scores that are calibrated already."""
        if self.select_by == "profit":
            return -self._profit(chances)
        if not self.is_smooth:
            return self(chances)["objective"]
        if self.select_by == "log-loss":
            return self.validation.mean(log_losses(self.validation.labels, chances))
        positive, chances = self.validation.labels == 1, chances.clip(_SUREST, 1 - _SUREST)
        misses, alarms = (np.interp(logit(chances), _CUTS, losses) for losses in self._weighted_losses)
        return self.validation.mean(np.where(positive, misses, alarms))

    @cached_property
    def _weighted_losses(self) -> tuple[np.ndarray, np.ndarray]:
        """The loss of a positive and that of a negative, by their logit.

        Log-loss is the cost of deciding, summed evenly over the logits of all costs. This sum leans to the user's.
        """
        own = logit((1 - self.validation.costs.values).clip(1e-4, 1 - 1e-4))
        weights = self.validation.costs.cost_set.stakes_or_ones @ np.exp(-np.square((_CUTS - own[:, None]) / _BLUR) / 2)
        weights /= weights.sum()
        return np.cumsum((weights * expit(-_CUTS))[::-1])[::-1], np.cumsum(weights * expit(_CUTS))
