"""The one place where scores become decisions."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from .actions import FLAG, PASS, Decisions, best_actions, cheapest, expected_costs
from .calibration import Calibration, choose_rule, recent_calibration
from .cost_sets import CostSet
from .cost_table import CostTable
from .costs import Costs
from .prices import filling_prices, priced_actions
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
    # To decide rows one at a time under the study's capacity: what is added to each action's column of `preferences`.
    action_prices: list[float] | None = None

    @classmethod
    def fit(cls, validation: PricedRows, scores: np.ndarray, kind: str) -> "DecisionRule":
        labels, costs = validation.labels, validation.costs
        weights = np.ones(len(labels)) if validation.weights is None else validation.weights
        if kind == "given" and not costs.is_binary:
            return cls(kind, Calibration())
        if (kind == "auto" and not costs.is_binary) or (scores.ndim == 2 and kind == "empirical"):
            # Thresholds on one score can be counted, but more actions need the chances themselves.
            kind = "calibrated"
        if kind in ("auto", "fixed") and validation.weights is not None:
            # Heavy rows make counting noisier, and no method's own scale knows of them.
            kind = "calibrated"
        if kind == "auto":
            kind = choose_rule(labels, scores, costs.values, costs.cost_set.stakes)
        if kind == "calibrated" and validation.periods is not None and scores.ndim == 1:
            known = validation.labelled()
            calibration = recent_calibration(labels[known], scores[known], weights[known], validation.periods[known])
        else:
            calibration = Calibration() if kind == "fixed" else validation.calibration(scores)
        rule = cls(kind, calibration, _hull(labels, scores, weights) if kind == "empirical" else ())
        if kind == "given":
            return replace(rule, threshold=0.5)
        gains = validation.hindsight
        if gains is not None:
            rule = replace(rule, threshold=most_gainful_cut(scores, weights * gains))
        else:
            rule = rule.under(None if costs.per_row else costs)
        return rule.priced(validation, scores)

    def priced(self, rows: PricedRows, scores: np.ndarray) -> "DecisionRule":
        """The rule with the prices that fill these rows' capacity on average."""
        if not rows.queues:
            return self
        prices = filling_prices(self.preferences_of(rows, scores), rows.queues, rows.places)
        return replace(self, action_prices=prices.tolist())

    def one_at_a_time(self, preferences: np.ndarray) -> np.ndarray:
        """Each row's action at the rule's prices."""
        assert self.action_prices is not None
        return priced_actions(preferences, self.action_prices)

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
        if not validation.costs.is_binary:
            return rule.under(validation.costs)
        return replace(rule, threshold=-np.inf if validation.best_constant() == FLAG else np.inf)

    def under(self, costs: Costs | CostSet | CostTable | None) -> "DecisionRule":
        """The rule for the mean of these costs or, given None, for each row's own."""
        return replace(self, threshold=None, action_prices=None, costs=None if costs is None else costs.matrix.tolist())

    @property
    def by_row(self) -> bool:
        return self.threshold is None and self.costs is None

    @property
    def has_cut(self) -> bool:
        """Whether one cut on the score decides every row."""
        return self.threshold is not None or np.array(self.costs).shape == (2, 2)

    @property
    def cut(self) -> float:
        """The score above which it flags, if it has one."""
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

    def priorities(self, scores: np.ndarray) -> np.ndarray:
        """Where one cut on the score decides: the score of each row above the cut, and -inf for the others."""
        if self.threshold is None:
            is_above = best_actions(self._by_outcome(scores), np.array(self.costs)) == FLAG
        else:
            is_above = scores > self.threshold
        return np.where(is_above, scores, -np.inf)

    def preferences(self, scores: np.ndarray, row_costs: np.ndarray | None = None) -> np.ndarray:
        """What actions are chosen by, as (rows, actions), where less is better: as a rule, their expected costs.

        Where one cut on the score decides, the score's odds stand in for what a flag saves. They order the rows as
        the saving does, and also those rows to which calibration gives the same chance.
        """
        if not self.has_cut or (self.threshold is None and row_costs is not None):
            return self.expected_costs(scores, row_costs)
        claims = odds(scores)
        if row_costs is not None:
            # A user's own rule says which rows to flag, and their amounts which come first.
            expected = self.expected_costs(scores, row_costs)
            claims = np.exp(np.arcsinh(expected[:, PASS] - expected[:, FLAG]))
        return _against_passing(np.where(self.priorities(scores) > -np.inf, -claims, 1 / claims))

    def preferences_of(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """The preferences of labelled rows, from what was known of them when deciding."""
        return self.preferences(scores, rows.row_costs if rows.costs.known_by_row else None)

    def decide(self, rows: PricedRows, scores: np.ndarray) -> Decisions:
        """The rows' actions, within any capacity."""
        if self.kind == "given" and not rows.costs.is_binary:
            return Decisions(scores.astype(np.intp))
        preferences = self.preferences_of(rows, scores)
        if rows.costs.live and self.action_prices is not None:
            return Decisions(self.one_at_a_time(preferences))
        return rows.allot(preferences)

    def worth_acting(self, rows: PricedRows, scores: np.ndarray, constant: int) -> np.ndarray:
        """True for the rows that would count as flagged with no capacity."""
        return cheapest(self.preferences_of(rows, scores)) != rows.costs.actions.unflagged(constant)

    def losses(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """Each row's loss under `decide`."""
        return rows.losses(self.decide(rows, scores))

    def informed_losses(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """Each row's loss for one who is told which cost of the set holds, before deciding."""
        if not rows.costs.has_thresholds or rows.costs.live or PASS in rows.costs.limited:
            return self.losses(rows, scores)
        thresholds = self.thresholds(rows.costs.values)
        # Whatever the cost, the highest scores have the room.
        with_room = rows.allot(_against_passing(-odds(scores)))
        return with_room.average(lambda actions: rows.losses_at(np.where(actions == FLAG, scores, -np.inf), thresholds))

    def metrics(self, rows: PricedRows, scores: np.ndarray) -> dict[str, float]:
        """The metrics at this rule's thresholds. With amounts or a capacity, the saving is that of its decisions."""
        costs, metrics = rows.costs, self._ranking_metrics(rows, scores)
        if costs.has_amounts or costs.limits or not costs.is_binary:
            lost, constant = rows.mean(self.informed_losses(rows, scores)), rows.mean(rows.constant_losses())
            metrics["savings"] = 1 - lost / constant if constant else np.nan
            if not (costs.is_binary and costs.has_amounts):
                metrics["cost"] = lost
        return metrics

    def _ranking_metrics(self, rows: PricedRows, scores: np.ndarray) -> dict[str, float]:
        values = rows.costs.values
        if rows.costs.is_binary:
            return asdict(rows.ranking(scores).evaluate(values, self.thresholds(values)))
        metrics = dict.fromkeys(("wauc", "auc", "cost_oracle", "cost"), np.nan)
        if scores.ndim == 2:
            metrics |= rows.mean_over_classes(self.chances(scores))
        elif self.kind != "given":
            ranking = rows.ranking(scores)
            metrics |= {"wauc": ranking.wauc(self.thresholds(values)), "auc": ranking.auc()}
        return metrics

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
            stored.get("action_prices"),
        )


def odds(scores: np.ndarray) -> np.ndarray:
    """The odds of scores in [0, 1], kept above 0 and finite."""
    return np.maximum(scores, 1e-280) / np.maximum(1 - scores, 1e-17)


def _against_passing(flagging: np.ndarray) -> np.ndarray:
    """Preferences in which passing counts as 0."""
    return np.column_stack([np.zeros(len(flagging)), flagging])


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
