"""What decisions on labelled rows lose: in money, if the costs are."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .actions import FLAG, PASS, Decisions, cheapest, realised_losses
from .calibration import Calibration
from .costs import Costs
from .queues import Queues
from .ranking import Ranking, WeightedRanking
from .sampled_queues import allot_sample


@dataclass(frozen=True, eq=False)
class PricedRows:
    """Labelled rows with their costs. A row's loss is its own, whatever it weighs: `mean` and `total` apply weights."""

    costs: Costs
    labels: np.ndarray
    # Under per-row costs, as (rows, outcomes, actions).
    row_costs: np.ndarray | None = None
    weights: np.ndarray | None = None
    # For trades: what taking each would have earned, which is known only afterwards.
    returns: np.ndarray | None = None
    # For rows in time: each one's period, numbered in order.
    periods: np.ndarray | None = None
    # For each of the limits of the costs.
    queues: tuple[Queues, ...] = ()
    # Whether the rows are known to be a table of counts, so that a weight of n is n observations.
    are_counts: bool = False
    # Where decisions hid labels: how many real rows each is, which the `queues` go by. A row with no label then has
    # the weight 0 and still takes a place, and an explored row weighs much and takes only its own.
    sizes: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def places(self) -> np.ndarray | None:
        """How much of a capacity each row takes up. None if that is one place each."""
        return self.weights if self.sizes is None else self.sizes

    def sample(self, rows: np.ndarray, weights: np.ndarray | None) -> "PricedRows":
        """Some of the rows, with weights that make them stand for all. They keep the room of all."""
        by_row = {name: getattr(self, name) for name in ("labels", "row_costs", "returns", "periods")}
        some = {name: values[rows] for name, values in by_row.items() if values is not None}
        queues = tuple(replace(queues, of_row=queues.of_row[rows]) for queues in self.queues)
        return replace(self, weights=weights, sizes=None if self.sizes is None else weights, queues=queues, **some)

    def first(self, count: int) -> "PricedRows":
        """The first so many rows, with their share of each queue's room."""
        if count >= len(self):
            return self
        return self.among(np.arange(count))

    def among(self, rows: np.ndarray) -> "PricedRows":
        """These rows, with their share of each queue's room."""
        some = self.sample(rows, None if self.weights is None else self.weights[rows])
        queues = tuple(queues.among(rows, self.places) for queues in self.queues)
        return replace(some, queues=queues, sizes=None if self.sizes is None else self.sizes[rows])

    def labelled(self) -> np.ndarray | slice:
        """An index of the rows whose labels no decision hid."""
        return slice(None) if self.sizes is None or self.weights is None else self.weights > 0

    @property
    def classes(self) -> int:
        return 2 if self.costs.by_class is None else len(self.costs.by_class)

    def class_shares(self) -> np.ndarray:
        return np.bincount(self.labels, self.shares(), self.classes)

    def blank_scores(self) -> np.ndarray:
        """Scores that say nothing."""
        return np.full(len(self), 0.5) if self.classes == 2 else np.full((len(self), self.classes), 1 / self.classes)

    def shares(self) -> np.ndarray:
        """Each row's part in a mean."""
        return np.full(len(self), 1 / len(self)) if self.weights is None else self.weights / self.weights.sum()

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def share_of_rows(self, parts: np.ndarray) -> float:
        """The mean of something that is known of every row, such as its action, with a label or without."""
        return float(np.average(parts, weights=self.places))

    def total(self, values: np.ndarray) -> float:
        return float(values.sum() if self.weights is None else self.weights @ values)

    def ranking(self, scores: np.ndarray, label: int = 1) -> Ranking:
        """Of one class against the rest."""
        labels = self.labels if self.classes == 2 else self.labels == label
        return Ranking(labels, scores) if self.weights is None else WeightedRanking(labels, scores, self.weights)

    def mean_over_classes(self, chances: np.ndarray) -> dict[str, float]:
        """WAUC and AUC of each class that these rows have against the rest, at the thresholds of its own costs."""
        assert self.costs.by_class is not None
        figures = []
        for label in np.flatnonzero(self.class_shares()).tolist():
            ranking = self.ranking(chances[:, label], label)
            figures.append((ranking.wauc(1 - self.costs.by_class[label]), ranking.auc()))
        return dict(zip(("wauc", "auc"), np.mean(figures, axis=0).tolist(), strict=True))

    def calibration(self, scores: np.ndarray) -> Calibration:
        rows = self.labelled()
        return Calibration.fit(self.labels[rows], scores[rows], None if self.weights is None else self.weights[rows])

    def allot(self, expected: np.ndarray) -> Decisions:
        """The decisions of least expected cost within the capacity, as they would fall among all the real rows."""
        return allot_sample(expected, self.queues, self.places)

    @property
    def hindsight(self) -> np.ndarray | None:
        """What flagging each row would have gained, where no decision can know the amounts."""
        if self.row_costs is None or self.costs.known_by_row:
            return self.returns
        return self.losses_always(PASS) - self.losses_always(FLAG)

    def forgone_profit(self, taken: np.ndarray | bool) -> np.ndarray:
        """What each trade earns less than with hindsight: its stake if it is decided wrongly, and else 0."""
        assert self.returns is not None
        returns = self.returns.astype(float)
        return np.maximum(returns, 0) - returns * taken

    def losses(self, decisions: Decisions) -> np.ndarray:
        """Each row's loss under its decision, whatever the cost turns out to be."""
        return decisions.average(self.losses_under)

    def losses_under(self, actions: np.ndarray) -> np.ndarray:
        costs = self.costs.matrix if self.row_costs is None else self.row_costs
        return realised_losses(self.labels, actions, costs)

    def losses_always(self, action: int) -> np.ndarray:
        return self.losses_under(np.full(len(self), action))

    def losses_at(self, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Each row's mean loss over the cost set, with a threshold for each cost."""
        order, values = np.argsort(thresholds), self.costs.values
        stakes = self.costs.cost_set.stakes_or_ones
        misses, alarms = (np.cumsum([0, *(stakes * share)[order]]) / len(values) for share in (values, 1 - values))
        thresholds_passed = np.searchsorted(thresholds[order], scores, side="left")
        errors = np.where(self.labels == 1, misses[-1] - misses[thresholds_passed], alarms[thresholds_passed])
        return self.losses_under(self.labels) + errors

    def best_constant(self) -> int:
        """The action that loses least if every row gets it. A capacity rules its action out."""
        if self.costs.for_profit:
            means = np.array([self.mean(self.forgone_profit(action == FLAG)) for action in (PASS, FLAG)])
        elif self.row_costs is None:
            means = self.class_shares() @ self.costs.matrix
        else:
            means = self.shares() @ self.row_costs[np.arange(len(self)), self.labels]
        means[self.costs.limited] = np.inf
        return int(cheapest(means[None])[0])

    def constant_losses(self) -> np.ndarray:
        """Each row's loss under the best constant action, which is chosen anew for each cost that has a threshold."""
        if self.costs.limits or not self.costs.has_thresholds:
            return self.losses_always(self.best_constant())
        values, share = self.costs.values, self.mean(self.labels)
        flags_all = values * share > (1 - values) * (1 - share)
        return self.losses_at(np.zeros(len(self)), np.where(flags_all, -np.inf, np.inf))

    def action_shares(self, decisions: Decisions) -> dict[str, float]:
        """The share of the rows that gets each action that the user named."""
        return {
            name: self.share_of_rows(decisions.part(action)) for action, name in enumerate(self.costs.actions.reported)
        }

    def flagged(self, decisions: Decisions, constant: int | None = None) -> np.ndarray:
        """The part of each row that is flagged: among more actions, that does not get the `constant` or best one."""
        unflagged = self.costs.actions.unflagged(self.best_constant() if constant is None else constant)
        return decisions.average(lambda actions: actions != unflagged)

    def workload(self, decisions: Decisions, constant: int | None = None) -> dict[str, float]:
        """The share of the rows that is flagged. Its precision and recall are NaN unless the costs are binary."""
        flagged, positive = self.flagged(decisions, constant), (self.labels == 1) * 1.0
        precision = recall = math.nan
        if self.costs.is_binary:
            caught = self.total(flagged * positive)
            precision, recall = (
                caught / whole if whole else math.nan for whole in map(self.total, (flagged, positive))
            )
        return {"flagged": self.share_of_rows(flagged), "precision": precision, "recall": recall}


def profit_and_utility(returns: np.ndarray, days: np.ndarray, taken: np.ndarray) -> dict[str, float]:
    """What the trades taken earn, and their utility in Jane Street's 2020-21 competition."""
    daily = np.bincount(np.unique(days, return_inverse=True)[1], returns * taken)
    profit, norm = float(daily.sum()), float(np.linalg.norm(daily))
    sharpe = profit / norm * math.sqrt(250 / len(daily)) if norm else 0.0
    return {"profit": profit, "utility": min(sharpe, 6) * profit if sharpe > 0 else 0.0}
