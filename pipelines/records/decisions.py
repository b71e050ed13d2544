"""From scores to decisions, and what those lose. All fitting is on validation rows."""

from dataclasses import dataclass

import numpy as np

from wauc.metrics import Ranking
from wauc.thresholds import Calibration, choose_rule, fit_thresholds

from ..data.costing import Costing
from ..data.prepared import Prepared


@dataclass(frozen=True, eq=False)
class Priced:
    """One split's labels, under one cost distribution."""

    costing: Costing
    labels: np.ndarray
    # Each row's cost of a miss and of a false alarm, where the costs are per row.
    amounts: tuple[np.ndarray, np.ndarray] | None

    @classmethod
    def of(cls, data: Prepared, split: str, costing: Costing) -> "Priced":
        labels, per_row = data.array(split, "y"), costing.per_row
        return cls(
            costing, labels, per_row.amounts(lambda it: data.amount(split, it), len(labels)) if per_row else None
        )

    @property
    def stakes(self) -> np.ndarray:
        costs = self.costing.costs
        return np.ones(len(costs)) if costs.stakes is None else costs.stakes

    def constant_losses(self) -> np.ndarray:
        """Each row's loss under the better of flagging all and flagging none."""
        if self.amounts is not None:
            return min((self.losses_of(np.full(len(self.labels), it)) for it in (False, True)), key=np.sum)
        costs, share = self.costing.costs.values, self.labels.mean()
        thresholds = np.where(costs * share > (1 - costs) * (1 - share), -np.inf, np.inf)
        return losses_over_set(self.labels, np.zeros(len(self.labels)), thresholds, costs, self.stakes)

    def losses_of(self, flagged: np.ndarray) -> np.ndarray:
        assert self.amounts is not None
        return np.where(self.labels == 1, self.amounts[0] * ~flagged, self.amounts[1] * flagged)


@dataclass(frozen=True, eq=False)
class Policy:
    rule: str
    calibration: Calibration
    # One for each cost of the set.
    thresholds: np.ndarray
    # The one threshold for per-row amounts that are known only afterwards.
    cut: float | None

    @classmethod
    def fit(cls, validation: Priced, scores: np.ndarray, rule: str) -> "Policy":
        labels, costing = validation.labels, validation.costing
        if rule == "auto":
            rule = choose_rule(labels, scores, costing.costs.values, costing.costs.stakes)
        cut = None
        if validation.amounts is not None and costing.per_row and not costing.per_row.known:
            cut = most_gainful_cut(scores, np.where(labels == 1, validation.amounts[0], -validation.amounts[1]))
        calibration = Calibration() if rule == "fixed" else Calibration.fit(labels, scores)
        return cls(rule, calibration, fit_thresholds(labels, scores, costing.costs.values, rule), cut)

    def row_losses(self, rows: Priced, scores: np.ndarray) -> np.ndarray:
        """In money if the costs are; their mean is otherwise the metric `cost`."""
        if rows.amounts is None:
            return losses_over_set(rows.labels, scores, self.thresholds, rows.costing.costs.values, rows.stakes)
        if self.cut is not None:
            return rows.losses_of(scores > self.cut)
        return rows.losses_of(worth_flagging(self.calibration.chances(scores), *rows.amounts))


def worth_flagging(chances: np.ndarray, miss: np.ndarray, alarm: np.ndarray) -> np.ndarray:
    return chances * miss > (1 - chances) * alarm


def losses_over_set(
    labels: np.ndarray, scores: np.ndarray, thresholds: np.ndarray, costs: np.ndarray, stakes: np.ndarray
) -> np.ndarray:
    order = np.argsort(thresholds)
    flagging = np.searchsorted(thresholds[order], scores, side="left")
    misses, alarms = (np.cumsum([0, *prices[order]]) / len(costs) for prices in (stakes * costs, stakes * (1 - costs)))
    return np.where(labels == 1, misses[-1] - misses[flagging], alarms[flagging])


def most_gainful_cut(scores: np.ndarray, gains: np.ndarray) -> float:
    """The threshold at which the flagged rows' gains have the greatest sum; the highest one on a tie."""
    distinct, inverse = np.unique(scores, return_inverse=True)
    flagged = int(np.argmax(np.append(0, np.cumsum(np.bincount(inverse, gains)[::-1]))))
    if flagged in (0, len(distinct)):
        return -np.inf if flagged else np.inf
    lower, upper = distinct[-flagged - 1], distinct[-flagged]
    return float(lower / 2 + upper / 2 if lower / 2 + upper / 2 < upper else lower)


@dataclass(frozen=True, eq=False)
class Judge:
    """Validation metrics, and the objective by which epochs, trials and methods are chosen."""

    validation: Priced
    select_by: str
    fixed_thresholds: bool = False

    def __call__(self, scores: np.ndarray) -> dict[str, float]:
        rows, costs = self.validation, self.validation.costing.costs.values
        ranking = Ranking(rows.labels, scores)
        thresholds = Calibration().thresholds(costs) if self.fixed_thresholds else ranking.optimal_thresholds(costs)
        losses = ranking.losses(costs, thresholds)
        metrics = {"wauc": ranking.wauc(thresholds), "cost": float(losses.mean()), "auc": ranking.auc()}
        if rows.amounts is not None:
            policy = Policy.fit(rows, scores, "fixed" if self.fixed_thresholds else "empirical")
            metrics["money_lost"] = float(policy.row_losses(rows, scores).mean())
        elif rows.costing.in_money:
            metrics["money_lost"] = float(np.mean(losses * rows.stakes))
        least = metrics.get("money_lost", metrics["cost"]) if self.select_by == "cost" else -metrics[self.select_by]
        return metrics | {"objective": least}
