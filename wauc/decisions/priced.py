"""Labelled rows with their costs, and what decisions on them lose: in money, if the costs are."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..capacity import Limit
from ..cost_matrix import Columns
from ..data.costs import FROM_DATA, RETURN, Costs
from ..data.dataset import Dataset
from ..metrics import Ranking, WeightedRanking
from ..thresholds import Calibration

# What each row's miss and false alarm cost, beyond the right decision.
Amounts = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Priced:
    """A row's loss is its own, whatever it weighs. `mean` and `total` apply the weights."""

    costs: Costs
    labels: np.ndarray
    amounts: Amounts | None = None
    # What flagging each row would have gained, where that is known only afterwards.
    gains: np.ndarray | None = None
    weights: np.ndarray | None = None
    # Under per-row costs, each row's loss if it is decided rightly.
    right_losses: np.ndarray | None = None
    limit: Limit | None = None

    @classmethod
    def of(cls, data: Dataset, split: str, costs: Costs) -> "Priced":
        gains = data.amount(split, RETURN) if costs.spec == FROM_DATA else None
        rows = cls.with_columns(costs, data.array(split, "y"), partial(data.amount, split), data.weights(split))
        if not (capacity := costs.capacity):
            return replace(rows, gains=gains)
        queues, portions = data.queues(split, capacity.per) if capacity.per else (None, None)
        return replace(rows, gains=gains, limit=capacity.limit(len(rows.labels), queues, rows.weights, portions))

    @classmethod
    def with_columns(
        cls, costs: Costs, labels: np.ndarray, columns: Columns, weights: np.ndarray | None = None
    ) -> "Priced":
        if not costs.per_row:
            return cls(costs, labels, weights=weights)
        fn, fp, tp, tn = costs.per_row.of(columns, len(labels))
        right, wrong = np.where(labels == 1, tp, tn), np.where(labels == 1, fn, fp)
        # Where an outcome is a gain, the loss counts from that gain, or a share of the loss would mean nothing.
        right_losses = right - np.minimum(np.minimum(right, wrong), 0)
        return cls(costs, labels, (fn - tp, fp - tn), weights=weights, right_losses=right_losses)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def total(self, values: np.ndarray) -> float:
        return float(values.sum() if self.weights is None else self.weights @ values)

    def ranking(self, scores: np.ndarray) -> Ranking:
        if self.weights is None:
            return Ranking(self.labels, scores)
        return WeightedRanking(self.labels, scores, self.weights)

    def calibration(self, scores: np.ndarray) -> Calibration:
        return Calibration.fit(self.labels, scores, self.weights)

    @property
    def known_amounts(self) -> Amounts | None:
        return self.amounts if self.costs.per_row and self.costs.per_row.known else None

    @property
    def stakes(self) -> np.ndarray:
        return np.ones(len(self.costs.values)) if self.costs.stakes is None else self.costs.stakes

    @property
    def hindsight(self) -> np.ndarray | None:
        """The gains to which one threshold is fitted, when no decision can know the amounts."""
        if self.amounts is not None and self.costs.per_row and not self.costs.per_row.known:
            return np.where(self.labels == 1, self.amounts[0], -self.amounts[1])
        return self.gains

    def losses_of(self, flagged: np.ndarray) -> np.ndarray:
        """Each row's loss under one decision, whatever the cost turns out to be."""
        miss, alarm = self.amounts or (self.stakes.mean() * np.array([self.costs.mean, 1 - self.costs.mean]))
        return self._right() + np.where(self.labels == 1, miss * ~flagged, alarm * flagged)

    def losses_at(self, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Each row's mean loss over the cost set, with a threshold for each cost."""
        costs, order = self.costs.values, np.argsort(thresholds)
        flagging = np.searchsorted(thresholds[order], scores, side="left")
        misses, alarms = (np.cumsum([0, *(self.stakes * it)[order]]) / len(costs) for it in (costs, 1 - costs))
        return self._right() + np.where(self.labels == 1, misses[-1] - misses[flagging], alarms[flagging])

    def losses_always(self, flags: bool) -> np.ndarray:
        return self.losses_of(np.full(len(self.labels), flags))

    def best_constant(self) -> bool:
        """Whether flagging every row loses less than flagging none. A capacity rules it out."""
        none, every = (self.total(self.losses_always(it)) for it in (False, True))
        return every < none and not self.costs.capacity

    def constant_losses(self) -> np.ndarray:
        """Each row's loss under the better of flagging all and flagging none, chosen anew for each cost."""
        if self.amounts is not None or self.costs.capacity:
            return self.losses_always(self.best_constant())
        costs, share = self.costs.values, self.mean(self.labels)
        return self.losses_at(
            np.zeros(len(self.labels)), np.where(costs * share > (1 - costs) * (1 - share), -np.inf, np.inf)
        )

    def saving(self, losses: np.ndarray) -> float:
        """The share of a constant decision's loss that is saved. NaN if that decision is free."""
        constant = self.total(self.constant_losses())
        return 1 - self.total(losses) / constant if constant else np.nan

    def _right(self) -> np.ndarray:
        if self.right_losses is not None:
            return self.right_losses
        catch, passing = np.maximum(self.costs.cost_set.correct, 0)
        return np.where(self.labels == 1, catch, passing)
