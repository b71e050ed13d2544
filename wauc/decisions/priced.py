"""Labelled rows with their costs, and what decisions on them lose: in money, if the costs are."""

from dataclasses import dataclass

import numpy as np

from ..data.costs import FROM_DATA, RETURN, Costs
from ..data.dataset import Dataset

# Each row's cost of a miss and of a false alarm.
Amounts = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Priced:
    costs: Costs
    labels: np.ndarray
    amounts: Amounts | None = None
    # What flagging each row would have gained, where that is known only afterwards.
    gains: np.ndarray | None = None

    @classmethod
    def of(cls, data: Dataset, split: str, costs: Costs) -> "Priced":
        labels = data.array(split, "y")
        if costs.per_row:
            return cls(costs, labels, costs.per_row.amounts(lambda name: data.amount(split, name), len(labels)))
        return cls(costs, labels, gains=data.amount(split, RETURN) if costs.spec == FROM_DATA else None)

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
        return np.where(self.labels == 1, miss * ~flagged, alarm * flagged)

    def losses_at(self, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Each row's mean loss over the cost set, with a threshold for each cost."""
        costs, order = self.costs.values, np.argsort(thresholds)
        flagging = np.searchsorted(thresholds[order], scores, side="left")
        misses, alarms = (np.cumsum([0, *(self.stakes * it)[order]]) / len(costs) for it in (costs, 1 - costs))
        return np.where(self.labels == 1, misses[-1] - misses[flagging], alarms[flagging])

    def losses_always(self, flags: bool) -> np.ndarray:
        return self.losses_of(np.full(len(self.labels), flags))

    def best_constant(self) -> bool:
        """Whether flagging every row loses less than flagging none."""
        none, every = (self.losses_always(it).sum() for it in (False, True))
        return bool(every < none)

    def constant_losses(self) -> np.ndarray:
        """Each row's loss under the better of flagging all and flagging none, chosen anew for each cost."""
        if self.amounts is not None:
            return self.losses_always(self.best_constant())
        costs, share = self.costs.values, self.labels.mean()
        return self.losses_at(
            np.zeros(len(self.labels)), np.where(costs * share > (1 - costs) * (1 - share), -np.inf, np.inf)
        )


def saving(losses: np.ndarray, constant_losses: np.ndarray) -> float:
    """The share of a constant decision's loss that is saved. NaN if that decision is free."""
    return float(1 - losses.sum() / constant_losses.sum()) if constant_losses.any() else np.nan
