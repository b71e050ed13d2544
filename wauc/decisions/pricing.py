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

# Jane Street's utility takes a year to have this many days,
_TRADING_DAYS = 250
# and rewards no higher Sharpe ratio than this.
_MOST_SHARPE = 6


@dataclass(frozen=True, eq=False)
class PricedRows:
    """Labelled rows with their costs, weights and capacity.

    A row's loss is its own, whatever the row weighs: `mean` and `total` apply the weights.
    """

    costs: Costs
    labels: np.ndarray
    # Under per-row costs, as (rows, outcomes, actions).
    row_costs: np.ndarray | None = None
    weights: np.ndarray | None = None
    # For trades: what taking each would have earned, which is known only afterwards.
    returns: np.ndarray | None = None
    # For rows in time: each one's period, numbered in order.
    periods: np.ndarray | None = None
    # The rows' queues under each of `costs.limits`.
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
        """How much of a capacity each row takes up, or None if each takes one place."""
        return self.weights if self.sizes is None else self.sizes

    @property
    def classes(self) -> int:
        """The number of classes."""
        return 2 if self.costs.by_class is None else len(self.costs.by_class)

    # Subsets of the rows

    def sample(self, rows: np.ndarray, weights: np.ndarray | None) -> "PricedRows":
        """Some of the rows, with weights that make them stand for all. They keep the quotas of all."""
        return replace(
            self,
            labels=self.labels[rows],
            row_costs=_select(self.row_costs, rows),
            weights=weights,
            returns=_select(self.returns, rows),
            periods=_select(self.periods, rows),
            queues=tuple(replace(queues, of_row=queues.of_row[rows]) for queues in self.queues),
            sizes=None if self.sizes is None else weights,
        )

    def among(self, rows: np.ndarray) -> "PricedRows":
        """Some of the rows, with their own weights and their share of each quota."""
        subset = self.sample(rows, _select(self.weights, rows))
        queues = tuple(queues.among(rows, self.places) for queues in self.queues)
        return replace(subset, queues=queues, sizes=_select(self.sizes, rows))

    def first(self, count: int) -> "PricedRows":
        """The first so many rows, with their share of each quota."""
        if count >= len(self):
            return self
        return self.among(np.arange(count))

    def labelled(self) -> np.ndarray | slice:
        """An index of the rows whose labels no decision hid."""
        if self.sizes is None or self.weights is None:
            return slice(None)
        return self.weights > 0

    # Sums and means over the rows

    def shares(self) -> np.ndarray:
        """Each row's share of the total weight."""
        if self.weights is None:
            return np.full(len(self), 1 / len(self))
        return self.weights / self.weights.sum()

    def class_shares(self) -> np.ndarray:
        """Each class's share of the total weight."""
        return np.bincount(self.labels, self.shares(), self.classes)

    def mean(self, values: np.ndarray) -> float:
        """The weighted mean of a value for each row."""
        return float(np.average(values, weights=self.weights))

    def total(self, values: np.ndarray) -> float:
        """The weighted sum of a value for each row."""
        return float(values.sum() if self.weights is None else self.weights @ values)

    def share_of_rows(self, parts: np.ndarray) -> float:
        """The mean of something that is known of every row, with a label or without, such as its action."""
        return float(np.average(parts, weights=self.places))

    # Scores of the rows

    def uninformative_scores(self) -> np.ndarray:
        """Scores that are the same for every row and class."""
        shape = (len(self),) if self.classes == 2 else (len(self), self.classes)
        return np.full(shape, 1 / self.classes)

    def ranking(self, scores: np.ndarray, label: int = 1) -> Ranking:
        """The ranking of the positives or, with more than two classes, of one class against the rest."""
        labels = self.labels if self.classes == 2 else self.labels == label
        if self.weights is None:
            return Ranking(labels, scores)
        return WeightedRanking(labels, scores, self.weights)

    def mean_over_classes(self, chances: np.ndarray) -> dict[str, float]:
        """The mean `wauc` and `auc` of the classes that these rows have, each against the rest at its own costs."""
        assert self.costs.by_class is not None
        by_class = []
        for label in np.flatnonzero(self.class_shares()).tolist():
            ranking = self.ranking(chances[:, label], label)
            thresholds = 1 - self.costs.by_class[label]
            by_class.append((ranking.wauc(thresholds), ranking.auc()))
        wauc, auc = np.mean(by_class, axis=0).tolist()
        return {"wauc": wauc, "auc": auc}

    def calibration(self, scores: np.ndarray) -> Calibration:
        """The calibration of the scores, fitted on the rows that have labels."""
        rows = self.labelled()
        return Calibration.fit(self.labels[rows], scores[rows], _select(self.weights, rows))

    def allot(self, expected: np.ndarray) -> Decisions:
        """The decisions of least expected cost within the capacity, as they would fall among all the real rows."""
        return allot_sample(expected, self.queues, self.places)

    # What decisions lose

    def losses(self, decisions: Decisions) -> np.ndarray:
        """Each row's loss under its decision, whatever the cost turns out to be."""
        return decisions.average(self.losses_under)

    def losses_under(self, actions: np.ndarray) -> np.ndarray:
        """Each row's loss under an action for each row."""
        costs = self.costs.matrix if self.row_costs is None else self.row_costs
        return realised_losses(self.labels, actions, costs)

    def losses_always(self, action: int) -> np.ndarray:
        """Each row's loss if all rows get this action."""
        return self.losses_under(np.full(len(self), action))

    def losses_at(self, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Each row's mean loss over the cost set, with a threshold for each cost."""
        costs = self.costs.values
        stakes = self.costs.cost_set.stakes_or_ones
        order = np.argsort(thresholds)
        # What the errors cost at the lowest 0, 1, 2, ... thresholds, as parts of the mean over all costs.
        miss_sums = np.cumsum([0, *(stakes * costs)[order]]) / len(costs)
        alarm_sums = np.cumsum([0, *(stakes * (1 - costs))[order]]) / len(costs)

        thresholds_passed = np.searchsorted(thresholds[order], scores, side="left")
        if_positive = miss_sums[-1] - miss_sums[thresholds_passed]
        if_negative = alarm_sums[thresholds_passed]
        if_right = self.losses_under(self.labels)
        return if_right + np.where(self.labels == 1, if_positive, if_negative)

    @property
    def hindsight(self) -> np.ndarray | None:
        """What flagging each row would have gained, where no decision can know the amounts. Otherwise None."""
        if self.row_costs is None or self.costs.known_by_row:
            return self.returns
        return self.losses_always(PASS) - self.losses_always(FLAG)

    def forgone_profit(self, taken: np.ndarray | bool) -> np.ndarray:
        """What each trade earns less than with hindsight: its stake if it is decided wrongly, and else 0."""
        assert self.returns is not None
        returns = self.returns.astype(float)
        return np.maximum(returns, 0) - returns * taken

    def best_constant(self) -> int:
        """The action that loses least if every row gets it, among the actions that have no limit."""
        if self.costs.for_profit:
            passing_all = self.mean(self.forgone_profit(taken=False))
            taking_all = self.mean(self.forgone_profit(taken=True))
            mean_losses = np.array([passing_all, taking_all])
        elif self.row_costs is None:
            mean_losses = self.class_shares() @ self.costs.matrix
        else:
            mean_losses = self.shares() @ self.row_costs[np.arange(len(self)), self.labels]
        mean_losses[self.costs.limited] = np.inf
        return cheapest(mean_losses[None]).item()

    def constant_losses(self) -> np.ndarray:
        """Each row's loss under the best constant action, which is chosen anew for each cost that has a threshold."""
        if self.costs.limits or not self.costs.has_thresholds:
            return self.losses_always(self.best_constant())
        costs = self.costs.values
        positive_share = self.mean(self.labels)
        flags_all = costs * positive_share > (1 - costs) * (1 - positive_share)
        return self.losses_at(np.zeros(len(self)), np.where(flags_all, -np.inf, np.inf))

    # How much work decisions make

    def action_shares(self, decisions: Decisions) -> dict[str, float]:
        """The share of the rows that gets each action that the user named."""
        names = self.costs.actions.reported
        return {name: self.share_of_rows(decisions.part(action)) for action, name in enumerate(names)}

    def flagged(self, decisions: Decisions, constant: int | None = None) -> np.ndarray:
        """The part of each row that is flagged.

        Among more than two actions, that is the part that does not get `constant`: by default, the best constant.
        """
        if constant is None:
            constant = self.best_constant()
        unflagged = self.costs.actions.unflagged(constant)
        return decisions.average(lambda actions: actions != unflagged)

    def workload(self, decisions: Decisions, constant: int | None = None) -> dict[str, float]:
        """The share of the rows that is `flagged`, and the `precision` and `recall`, which need binary costs."""
        flagged = self.flagged(decisions, constant)
        precision = recall = math.nan
        if self.costs.is_binary:
            positive = (self.labels == 1).astype(float)
            caught = self.total(flagged * positive)
            precision = _ratio(caught, self.total(flagged))
            recall = _ratio(caught, self.total(positive))
        return {"flagged": self.share_of_rows(flagged), "precision": precision, "recall": recall}


def profit_and_utility(returns: np.ndarray, days: np.ndarray, taken: np.ndarray) -> dict[str, float]:
    """What the trades taken earn, and their utility in Jane Street's 2020-21 competition."""
    _, day_numbers = np.unique(days, return_inverse=True)
    daily_profits = np.bincount(day_numbers, returns * taken)
    profit = float(daily_profits.sum())
    norm = float(np.linalg.norm(daily_profits))
    sharpe = profit / norm * math.sqrt(_TRADING_DAYS / len(daily_profits)) if norm else 0.0
    utility = min(sharpe, _MOST_SHARPE) * profit if sharpe > 0 else 0.0
    return {"profit": profit, "utility": utility}


def _select(values: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if values is None else values[rows]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
