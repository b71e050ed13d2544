"""The one place where scores become decisions."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from .actions import FLAG, PASS, best_actions, cheapest, expected_costs
from .allotment import allot
from .calibration import Calibration, choose_rule, recent_calibration
from .cost_sets import CostSet
from .cost_table import CostTable
from .prices import filling_cut, filling_prices, priced_actions
from .pricing import PricedRows
from .ranking import TIE

# Counted chances stay this far from 0 and 1, so that an error that costs nothing is always the one to risk.
_SUREST = 1e-12


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """Turns scores into chances, as validation rows taught it, and gives each row its cheapest action."""

    # `empirical`, `calibrated` or `fixed`; or `given`, for scores that are decisions already.
    kind: str
    calibration: Calibration
    # For `empirical`: the corners of the ROC curve's hull, as threshold, misses and false alarms, highest first.
    hull: tuple[tuple[float, float, float], ...] = ()
    # A cut on the scores that decides in place of the costs: where those are not known when deciding, and in the
    # models of earlier releases.
    threshold: float | None = None
    # As (outcomes, actions). With neither these nor a threshold, each row brings its own.
    costs: list[list[float]] | None = None
    # To decide rows one at a time under the study's capacity: the priority above which one is flagged, if any is
    # needed; or under a cost table each action's price.
    prices: list[float] | None = None

    @classmethod
    def fit(cls, validation: PricedRows, scores: np.ndarray, kind: str) -> "DecisionRule":
        labels, costs = validation.labels, validation.costs
        weights = np.ones(len(labels)) if validation.weights is None else validation.weights
        if costs.table and kind == "given":
            return cls(kind, Calibration())
        if (costs.table and kind == "auto") or (scores.ndim == 2 and kind == "empirical"):
            # Thresholds on one score can be counted, but a table needs the chances themselves.
            kind = "calibrated"
        if kind in ("auto", "fixed") and validation.weights is not None:
            # Heavy rows make counting noisier, and no method's own scale knows of them.
            kind = "calibrated"
        if kind == "auto":
            kind = choose_rule(labels, scores, costs.values, costs.cost_set.stakes)
        if kind == "calibrated" and validation.periods is not None and scores.ndim == 1:
            calibration = recent_calibration(labels, scores, validation.weights, validation.periods)
        else:
            calibration = Calibration() if kind == "fixed" else validation.calibration(scores)
        rule = cls(kind, calibration, _hull(labels, scores, weights) if kind == "empirical" else ())
        if kind == "given":
            return replace(rule, threshold=0.5)
        gains = validation.hindsight
        if gains is not None:
            rule = replace(rule, threshold=most_gainful_cut(scores, weights * gains))
        else:
            rule = rule.under(None if costs.per_row else costs.table or costs.cost_set)
        return rule.priced(validation, scores)

    def priced(self, rows: PricedRows, scores: np.ndarray) -> "DecisionRule":
        """The rule with the prices that fill these rows' capacity on average."""
        if rows.limits:
            prices = filling_prices(self.expected_costs(scores, rows.row_costs), rows.limits, rows.weights)
            return replace(self, prices=prices.tolist())
        if rows.room is None:
            return self
        cut = filling_cut(self.priorities_of(rows, scores), rows.room, rows.weights)
        return replace(self, prices=[cut] if cut > -np.inf else [])

    def one_at_a_time(self, priorities: np.ndarray) -> np.ndarray:
        """The decisions by `prices`: from priorities or, under a cost table, from expected costs."""
        assert self.prices is not None
        return (
            priced_actions(priorities, self.prices)
            if priorities.ndim == 2
            else priorities > max(self.prices, default=-np.inf)
        )

    @classmethod
    def without_model(cls, validation: PricedRows) -> "DecisionRule":
        """The best rule for one who knows only the costs and the classes' shares. Give it blank scores."""
        shares = validation.class_shares()
        offset = (
            np.log(shares + 1e-12).tolist() if len(shares) > 2 else float(logit(validation.mean(validation.labels)))
        )
        rule = cls("calibrated", Calibration(0.0, offset))
        if validation.costs.known_by_row:
            return rule
        if validation.costs.table:
            return rule.under(validation.costs.table)
        return replace(rule, threshold=-np.inf if validation.best_constant() == FLAG else np.inf)

    def under(self, costs: CostSet | CostTable | None) -> "DecisionRule":
        """The rule for the mean of these costs or, given None, for each row's own."""
        return replace(self, threshold=None, prices=None, costs=None if costs is None else costs.matrix.tolist())

    @property
    def by_row(self) -> bool:
        return self.threshold is None and self.costs is None

    @property
    def cut(self) -> float:
        """The score above which it flags, unless it decides by row."""
        if self.threshold is not None:
            return self.threshold
        (tn, fp), (fn, tp) = np.array(self.costs)
        return float(self.thresholds(np.array([(fn - tp) / (fn - tp + fp - tn)]))[0])

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """Each row's chance of being positive, or of each class. An empirical rule counts it from the hull."""
        if self.kind != "empirical" or self.by_row:
            return self.calibration.chances(scores)
        cuts, misses, alarms = np.array(self.hull).T
        positives, negatives = -np.diff(misses), np.diff(alarms)
        segments = np.searchsorted(-cuts[1:-1], -scores, side="right")
        return (positives / (positives + negatives)).clip(_SUREST, 1 - _SUREST)[segments]

    def thresholds(self, costs: np.ndarray) -> np.ndarray:
        """For each c, the score above which flagging is the cheaper action."""
        if self.kind == "given":
            return np.full(len(costs), 0.5)
        if self.kind != "empirical":
            return self.calibration.thresholds(costs)
        cuts, misses, alarms = np.array(self.hull).T
        losses = np.outer(costs, misses) + np.outer(1 - costs, alarms)
        best = np.argmax(losses <= losses.min(axis=1, keepdims=True) * TIE, axis=1)
        return np.where(costs == 1, -np.inf, cuts[best])

    def expected_costs(self, scores: np.ndarray, row_costs: np.ndarray | None = None) -> np.ndarray:
        """What each action is expected to cost, as (rows, actions)."""
        return expected_costs(self._by_outcome(scores), np.array(self.costs) if row_costs is None else row_costs)

    def _by_outcome(self, scores: np.ndarray) -> np.ndarray:
        chances = self.chances(scores)
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])

    def priorities(self, scores: np.ndarray, row_costs: np.ndarray | None = None) -> np.ndarray:
        """Each row's claim to a flag: its expected saving, or with no costs of its own its score; -inf to pass it."""
        chances = self._by_outcome(scores)
        if self.threshold is None:
            worth_it = best_actions(chances, np.array(self.costs) if row_costs is None else row_costs) == FLAG
        else:
            worth_it = scores > self.threshold
        if row_costs is None:
            return np.where(worth_it, scores, -np.inf)
        expected = expected_costs(chances, row_costs)
        return np.where(worth_it, expected[:, PASS] - expected[:, FLAG], -np.inf)

    def priorities_of(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """The priorities of labelled rows, from what was known of them when deciding."""
        return self.priorities(scores, rows.row_costs if rows.costs.known_by_row else None)

    def decide(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """True for the rows to flag or, under a cost table, each row's action; within any capacity."""
        if rows.costs.table and self.kind == "given":
            return scores.astype(np.intp)
        priorities = (
            self.expected_costs(scores, rows.row_costs) if rows.costs.table else self.priorities_of(rows, scores)
        )
        if rows.costs.live and self.prices is not None:
            return self.one_at_a_time(priorities)
        return allot(priorities, rows.limits, rows.weights) if rows.costs.table else rows.admit(priorities)

    def worth_acting(self, rows: PricedRows, scores: np.ndarray, constant: int) -> np.ndarray:
        """True for the rows that would be flagged with no capacity, or get another action than a table's `constant`."""
        if rows.costs.table:
            return cheapest(self.expected_costs(scores, rows.row_costs)) != constant
        return self.priorities_of(rows, scores) > -np.inf

    def losses(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """Each row's loss under `decide`."""
        return rows.losses(self.decide(rows, scores))

    def informed_losses(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """Each row's loss for one who is told which cost of the set holds, before deciding."""
        if rows.row_costs is not None or rows.costs.table or rows.costs.live:
            return self.losses(rows, scores)
        return rows.losses_at(np.where(rows.admit(scores), scores, -np.inf), self.thresholds(rows.costs.values))

    def metrics(self, rows: PricedRows, scores: np.ndarray) -> dict[str, float]:
        """The metrics at this rule's thresholds. Under money or a capacity, the saving is that of its decisions."""
        if rows.costs.table:
            return self._table_metrics(rows, scores)
        values = rows.costs.values
        metrics = asdict(rows.ranking(scores).evaluate(values, self.thresholds(values)))
        if rows.costs.in_money or rows.costs.capacity:
            lost, constant = rows.mean(self.informed_losses(rows, scores)), rows.mean(rows.constant_losses())
            metrics["savings"] = 1 - lost / constant if constant else np.nan
            if not rows.costs.in_money:
                metrics["cost"] = lost
        return metrics

    def _table_metrics(self, rows: PricedRows, scores: np.ndarray) -> dict[str, float]:
        lost, constant = rows.mean(self.losses(rows, scores)), rows.mean(rows.constant_losses())
        metrics = dict.fromkeys(("wauc", "auc", "cost_oracle"), np.nan)
        if scores.ndim == 2:
            metrics |= rows.mean_over_classes(self.chances(scores))
        elif self.kind != "given":
            ranking = rows.ranking(scores)
            metrics |= {"wauc": ranking.wauc(self.thresholds(rows.costs.values)), "auc": ranking.auc()}
        return metrics | {"cost": lost, "savings": 1 - lost / constant if constant else np.nan}

    def to_json(self) -> dict[str, Any]:
        """The rule's fields, with thresholds as text, because JSON has no infinity."""
        hull = [[repr(cut), misses, alarms] for cut, misses, alarms in self.hull]
        return asdict(self) | {"hull": hull, "threshold": None if self.threshold is None else repr(self.threshold)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "DecisionRule":
        hull = tuple((float(cut), misses, alarms) for cut, misses, alarms in stored["hull"])
        threshold = None if stored["threshold"] is None else float(stored["threshold"])
        return cls(
            stored["kind"],
            Calibration(**stored["calibration"]),
            hull,
            threshold,
            stored.get("costs"),
            stored.get("prices"),
        )


def most_gainful_cut(scores: np.ndarray, gains: np.ndarray) -> float:
    """The threshold at which the flagged rows' gains have the greatest sum; the highest one on a tie."""
    distinct, inverse = np.unique(scores, return_inverse=True)
    gained = np.append(0, np.cumsum(np.bincount(inverse, gains)[::-1]))
    return float(_cuts(distinct)[np.argmax(gained)])


def _cuts(distinct: np.ndarray) -> np.ndarray:
    """The thresholds that flag none, one, two and so on to all of these ascending scores."""
    lower, upper = distinct[:-1], distinct[1:]
    middles = lower / 2 + upper / 2
    # Between neighbouring floats the midpoint can round up to the score that it must flag.
    return np.concatenate([[np.inf], np.where(middles < upper, middles, lower)[::-1], [-np.inf]])


def _hull(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[tuple[float, float, float], ...]:
    """The corners of the ROC curve's hull. Isotonic regression pools the scores between two into one block."""
    from scipy.optimize import isotonic_regression

    counts = weights > 0
    distinct, inverse = np.unique(scores[counts], return_inverse=True)
    sizes, positives = np.bincount(inverse, weights[counts]), np.bincount(inverse, (weights * labels)[counts])
    corners = (len(distinct) - isotonic_regression(positives / sizes, weights=sizes).blocks)[::-1]
    hits, alarms = (np.append(0, np.cumsum(rows[::-1]))[corners] for rows in (positives, sizes - positives))
    return tuple(zip(_cuts(distinct)[corners].tolist(), (hits[-1] - hits).tolist(), alarms.tolist(), strict=True))
