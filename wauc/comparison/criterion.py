"""Validation metrics, and the objective by which epochs, trials, members and methods are chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..data.costs import priced_rows
from ..data.dataset import Dataset
from ..decisions.calibration import Calibration
from ..decisions.costs import Costs
from ..decisions.metrics import Metric
from ..decisions.pricing import PricedRows
from ..decisions.rule import DecisionRule, most_gainful_cut

# Chances stay this far from 0 and 1, so that no loss is infinite.
_SUREST = 1e-7
# The logits at which the weighted log-loss is tabulated.
_LOGITS = np.linspace(-14, 14, 561)
# The standard deviation, in logits, by which each of the user's costs is spread.
_BLUR = 1.0


def log_losses(labels: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Each row's log-loss, from its chance of being positive or, as (rows, classes), of each class."""
    if chances.ndim == 2:
        chance_of_label = chances[np.arange(len(labels)), labels]
        return -np.log(chance_of_label.clip(_SUREST))
    chances = chances.clip(_SUREST, 1 - _SUREST)
    return -np.log(np.where(labels == 1, chances, 1 - chances))


class _LossCurves(NamedTuple):
    """A row's loss at each of `_LOGITS`, by its label."""

    positive: np.ndarray
    negative: np.ndarray


@dataclass(frozen=True, eq=False)
class Criterion:
    """Turns validation scores into metrics, and into the objective that every choice minimises."""

    validation: PricedRows
    # The metric behind the objective.
    metric: Metric
    # Whether the scores are taken as chances as they are, with no calibration or threshold fitted to them.
    fixed_thresholds: bool = False

    @classmethod
    def of(cls, data: Dataset, costs: Costs, select_by: Metric, fixed_thresholds: bool = False) -> "Criterion":
        """The criterion of a dataset's validation rows. It ignores a capacity, so that changing one trains nothing."""
        unlimited = replace(costs, limits=(), live=False, for_profit=select_by.name == "profit")
        # Without periods, no recent calibration is looked for. That would be too slow after every epoch.
        validation = replace(priced_rows(data, "val", unlimited), periods=None)
        return cls(validation, select_by, fixed_thresholds and validation.weights is None)

    def on_first(self, rows: int) -> "Criterion":
        """The same criterion on the first so many validation rows."""
        return replace(self, validation=self.validation.first(rows))

    @property
    def is_smooth(self) -> bool:
        """Whether the objective is known to move with every score, and not only when rows change places."""
        return self.metric.name in ("log-loss", "weighted-log-loss")

    @property
    def scale(self) -> float:
        """The unit that makes objectives comparable between datasets: that of constant scores, or all the stakes."""
        returns = self.validation.returns
        if self.metric.name == "profit" and returns is not None:
            return float(np.abs(returns).sum(dtype=float)) or 1.0
        if self.metric.ranks_methods or self.metric.name == "wauc":
            return 1.0
        return self(self.validation.uninformative_scores())["objective"] or 1.0

    def __call__(self, scores: np.ndarray) -> dict[str, float]:
        """The metrics of validation scores: `wauc`, `cost`, `auc`, the one to select by, and the `objective`."""
        if self.validation.costs.is_binary:
            metrics = self._binary_metrics(scores)
        else:
            metrics = self._metrics_of_many_actions(scores)
        objective = self.metric.sign * metrics[self.metric.name]
        if self.metric.name == "cost" and "money_lost" in metrics:
            objective = metrics["money_lost"]
        return metrics | {"objective": objective}

    def objective(self, chances: np.ndarray) -> float:
        """The objective of scores that are calibrated already."""
        metric = self.metric
        if metric.function:
            return metric.sign * metric.function(self.validation, chances)
        if metric.name == "profit":
            return -self._profit(chances)
        if metric.name == "log-loss":
            return self.validation.mean(log_losses(self.validation.labels, chances))
        if metric.name == "weighted-log-loss":
            return self.validation.mean(self._weighted_log_losses(chances))
        return self(chances)["objective"]

    def _binary_metrics(self, scores: np.ndarray) -> dict[str, float]:
        """The metrics of flagging or passing, with a threshold for each cost."""
        rows = self.validation
        costs = rows.costs.values
        ranking = rows.ranking(scores)
        thresholds = Calibration().thresholds(costs) if self.fixed_thresholds else ranking.optimal_thresholds(costs)
        losses = ranking.losses(costs, thresholds)
        metrics = {"wauc": ranking.wauc(thresholds), "cost": float(losses.mean()), "auc": ranking.auc()}
        if rows.row_costs is not None:
            metrics["money_lost"] = rows.mean(self._rule(scores).losses(rows, scores))
        elif rows.costs.in_money:
            metrics["money_lost"] = float(np.mean(losses * rows.costs.cost_set.stakes))
        return metrics | self._further_metric(scores, partial(self._calibration, scores))

    def _metrics_of_many_actions(self, scores: np.ndarray) -> dict[str, float]:
        """The metrics for more than two actions or classes, which no threshold can decide."""
        rule = self._rule(scores)
        all_metrics = rule.metrics(self.validation, scores)
        metrics = {name: all_metrics[name] for name in ("wauc", "cost", "auc")}
        return metrics | self._further_metric(scores, lambda: rule.calibration)

    def _further_metric(self, scores: np.ndarray, calibration: Callable[[], Calibration]) -> dict[str, float]:
        """The metric to select by, unless every epoch has that anyway. No other is computed, as each takes time."""
        metric = self.metric
        if metric.function:
            return {metric.name: metric.measure(self.validation, scores, calibration)}
        if metric.name == "profit":
            return {metric.name: self._profit(scores)}
        if self.is_smooth:
            return {metric.name: self.objective(calibration().chances(scores))}
        return {}

    def _calibration(self, scores: np.ndarray) -> Calibration:
        return Calibration() if self.fixed_thresholds else self.validation.calibration(scores)

    def _rule(self, scores: np.ndarray) -> DecisionRule:
        return DecisionRule.fit(self.validation, scores, "fixed" if self.fixed_thresholds else "calibrated")

    def _profit(self, scores: np.ndarray) -> float:
        """What the validation trades earn in all, at the threshold that the decision rule would take."""
        returns = self.validation.returns
        assert returns is not None
        taken = scores > most_gainful_cut(scores, returns)
        return float(returns[taken].sum(dtype=float))

    def _weighted_log_losses(self, chances: np.ndarray) -> np.ndarray:
        logits = logit(chances.clip(_SUREST, 1 - _SUREST))
        if_positive = np.interp(logits, _LOGITS, self._loss_curves.positive)
        if_negative = np.interp(logits, _LOGITS, self._loss_curves.negative)
        return np.where(self.validation.labels == 1, if_positive, if_negative)

    @cached_property
    def _loss_curves(self) -> _LossCurves:
        """The weighted log-loss of a positive and of a negative.

        Log-loss is the cost of deciding, summed evenly over the logits of all costs. This sum leans to the user's.
        """
        costs = self.validation.costs
        break_evens = logit((1 - costs.values).clip(1e-4, 1 - 1e-4))
        # As (costs, logits): a bell around the logit at which each cost starts to flag.
        bells = np.exp(-np.square((_LOGITS - break_evens[:, None]) / _BLUR) / 2)
        weights = costs.cost_set.stakes_or_ones @ bells
        weights /= weights.sum()
        # A positive is missed at every threshold above its logit, and a negative is flagged at every one below.
        misses = weights * expit(-_LOGITS)
        false_alarms = weights * expit(_LOGITS)
        return _LossCurves(positive=np.cumsum(misses[::-1])[::-1], negative=np.cumsum(false_alarms))
