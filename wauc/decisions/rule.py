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
from .roc_hull import Hull, all_thresholds, fit_hull, hull_chances, hull_thresholds, sums_from_the_top

# Scores that are decisions already are 0 or 1.
_GIVEN_THRESHOLD = 0.5
# Keeps the logarithm of a class's share finite where the class has no rows.
_LEAST_SHARE = 1e-12
# These keep the odds of a score, and their inverse, above 0 and finite.
_LEAST_SCORE = 1e-280
_LEAST_GAP_TO_ONE = 1e-17


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """Turns scores into chances (probabilities), as validation rows taught it, and gives each row its cheapest action.

    A rule decides by one of three things: a fixed `threshold` on the scores, one matrix of `costs` or, if it has
    neither, each row's own costs.
    """

    # `empirical`, `calibrated` or `fixed`; or `given`, for scores that are decisions already.
    kind: str
    calibration: Calibration
    # Only an `empirical` rule has one.
    hull: Hull = ()
    # Decides in place of the costs: where those are not known when deciding, and in the models of earlier releases.
    threshold: float | None = None
    # As (outcomes, actions).
    costs: list[list[float]] | None = None
    # To decide rows one at a time under the study's capacity: what is added to each action's column of `preferences`.
    action_prices: list[float] | None = None

    # Making a rule

    @classmethod
    def fit(cls, validation: PricedRows, scores: np.ndarray, kind: str) -> "DecisionRule":
        """The rule that validation rows teach. `kind` may also be `auto`, and gives way where it cannot work."""
        costs = validation.costs
        if kind == "given":
            if not costs.is_binary:
                return cls(kind, Calibration())
            return cls(kind, validation.calibration(scores), threshold=_GIVEN_THRESHOLD)

        kind = _usable_kind(kind, validation, scores)
        weights = np.ones(len(validation)) if validation.weights is None else validation.weights
        calibration = _fit_calibration(kind, validation, scores, weights)
        hull = fit_hull(validation.labels, scores, weights) if kind == "empirical" else ()
        rule = cls(kind, calibration, hull)

        gains = validation.hindsight
        if gains is not None:
            rule = replace(rule, threshold=most_gainful_cut(scores, weights * gains))
        elif not costs.per_row:
            rule = rule.under(costs)
        return rule.priced(validation, scores)

    @classmethod
    def without_model(cls, validation: PricedRows) -> "DecisionRule":
        """The best rule that knows only the costs and the classes' shares. Give it the rows' `uninformative_scores`."""
        if validation.classes > 2:
            offset = np.log(validation.class_shares() + _LEAST_SHARE).tolist()
        else:
            offset = float(logit(validation.mean(validation.labels)))
        rule = cls("calibrated", Calibration(0.0, offset))
        if validation.costs.known_by_row:
            return rule
        if not validation.costs.is_binary:
            return rule.under(validation.costs)
        flags_all = validation.best_constant() == FLAG
        return replace(rule, threshold=-np.inf if flags_all else np.inf)

    def under(self, costs: Costs | CostSet | CostTable | None) -> "DecisionRule":
        """The rule for the mean of these costs or, given None, for each row's own."""
        matrix = None if costs is None else costs.matrix.tolist()
        return replace(self, threshold=None, action_prices=None, costs=matrix)

    def priced(self, rows: PricedRows, scores: np.ndarray) -> "DecisionRule":
        """The rule with the prices that fill these rows' capacity on average."""
        if not rows.queues:
            return self
        prices = filling_prices(self.preferences_of(rows, scores), rows.queues, rows.places)
        return replace(self, action_prices=prices.tolist())

    # Chances and thresholds

    @property
    def by_row(self) -> bool:
        """Whether each row brings its own costs."""
        return self.threshold is None and self.costs is None

    @property
    def has_cut(self) -> bool:
        """Whether one threshold on the score decides every row."""
        return self.threshold is not None or np.array(self.costs).shape == (2, 2)

    @property
    def cut(self) -> float:
        """The score above which a row is flagged, for a rule that `has_cut`."""
        if self.threshold is not None:
            return self.threshold
        (tn, fp), (fn, tp) = np.array(self.costs)
        cost = (fn - tp) / (fn - tp + fp - tn)
        return self.thresholds(np.array([cost])).item()

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """Each row's chance of being positive, or of each class. An empirical rule counts it from the hull."""
        if self.kind == "empirical" and not self.by_row:
            return hull_chances(self.hull, scores)
        return self.calibration.chances(scores)

    def thresholds(self, costs: np.ndarray) -> np.ndarray:
        """For each cost c, the score above which flagging is the cheaper action."""
        if self.kind == "given":
            return np.full(len(costs), _GIVEN_THRESHOLD)
        if self.kind == "empirical":
            return hull_thresholds(self.hull, costs)
        return self.calibration.thresholds(costs)

    # Deciding

    def expected_costs(self, scores: np.ndarray, row_costs: np.ndarray | None = None) -> np.ndarray:
        """What each action is expected to cost, as (rows, actions)."""
        costs = np.array(self.costs) if row_costs is None else row_costs
        return expected_costs(self._chances_by_outcome(scores), costs)

    def _chances_by_outcome(self, scores: np.ndarray) -> np.ndarray:
        chances = self.chances(scores)
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])

    def priorities(self, scores: np.ndarray) -> np.ndarray:
        """The score of each row that is worth flagging, and -inf for the other rows, for a rule that `has_cut`."""
        if self.threshold is None:
            is_worth_flagging = best_actions(self._chances_by_outcome(scores), np.array(self.costs)) == FLAG
        else:
            is_worth_flagging = scores > self.threshold
        return np.where(is_worth_flagging, scores, -np.inf)

    def preferences(self, scores: np.ndarray, row_costs: np.ndarray | None = None) -> np.ndarray:
        """What actions are chosen by, as (rows, actions), where less is better. Mostly these are the expected costs.

        Where one threshold decides, the score's odds stand in for what a flag saves. They order the rows as the saving
        does, and also the rows to which calibration gives the same chance.
        """
        row_costs_decide = row_costs is not None and self.threshold is None
        if row_costs_decide or not self.has_cut:
            return self.expected_costs(scores, row_costs)
        if row_costs is None:
            urgency = odds(scores)
        else:
            # A user's own rule says which rows to flag, and their amounts say which come first.
            expected = self.expected_costs(scores, row_costs)
            savings = expected[:, PASS] - expected[:, FLAG]
            # Above 0, as odds are, and in the order of the savings.
            urgency = np.exp(np.arcsinh(savings))
        is_worth_flagging = self.priorities(scores) > -np.inf
        return _against_passing(np.where(is_worth_flagging, -urgency, 1 / urgency))

    def preferences_of(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """The `preferences` of labelled rows, from what was known of the rows when deciding."""
        return self.preferences(scores, rows.row_costs if rows.costs.known_by_row else None)

    def one_at_a_time(self, preferences: np.ndarray) -> np.ndarray:
        """Each row's action at the rule's prices."""
        assert self.action_prices is not None
        return priced_actions(preferences, self.action_prices)

    def decide(self, rows: PricedRows, scores: np.ndarray) -> Decisions:
        """The rows' actions, within any capacity."""
        if self.kind == "given" and not rows.costs.is_binary:
            return Decisions(scores.astype(np.intp))
        preferences = self.preferences_of(rows, scores)
        if rows.costs.live and self.action_prices is not None:
            return Decisions(self.one_at_a_time(preferences))
        return rows.allot(preferences)

    def worth_acting(self, rows: PricedRows, scores: np.ndarray, constant: int) -> np.ndarray:
        """A mask of the rows that would count as flagged with no capacity."""
        return cheapest(self.preferences_of(rows, scores)) != rows.costs.actions.unflagged(constant)

    # Measuring

    def losses(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """Each row's loss under `decide`."""
        return rows.losses(self.decide(rows, scores))

    def informed_losses(self, rows: PricedRows, scores: np.ndarray) -> np.ndarray:
        """Each row's loss if the rule is told, before deciding, which cost of the set holds."""
        if not rows.costs.has_thresholds or rows.costs.live or PASS in rows.costs.limited:
            return self.losses(rows, scores)
        thresholds = self.thresholds(rows.costs.values)

        def losses_if_only_these_fit(actions: np.ndarray) -> np.ndarray:
            return rows.losses_at(np.where(actions == FLAG, scores, -np.inf), thresholds)

        # Whatever the cost, the capacity goes to the highest scores.
        within_capacity = rows.allot(_against_passing(-odds(scores)))
        return within_capacity.average(losses_if_only_these_fit)

    def metrics(self, rows: PricedRows, scores: np.ndarray) -> dict[str, float]:
        """The `Metrics` at this rule's thresholds. With amounts or a capacity, the saving is that of its decisions."""
        costs = rows.costs
        metrics = self._ranking_metrics(rows, scores)
        if costs.is_binary and not costs.has_amounts and not costs.limits:
            return metrics
        loss = rows.mean(self.informed_losses(rows, scores))
        constant_loss = rows.mean(rows.constant_losses())
        metrics["savings"] = 1 - loss / constant_loss if constant_loss else np.nan
        # With binary amounts, `cost` stays on the scale of c.
        if not (costs.is_binary and costs.has_amounts):
            metrics["cost"] = loss
        return metrics

    def _ranking_metrics(self, rows: PricedRows, scores: np.ndarray) -> dict[str, float]:
        costs = rows.costs.values
        if rows.costs.is_binary:
            return asdict(rows.ranking(scores).evaluate(costs, self.thresholds(costs)))
        metrics = dict.fromkeys(("wauc", "auc", "cost_oracle", "cost"), np.nan)
        if scores.ndim == 2:
            metrics |= rows.mean_over_classes(self.chances(scores))
        elif self.kind != "given":
            ranking = rows.ranking(scores)
            metrics |= {"wauc": ranking.wauc(self.thresholds(costs)), "auc": ranking.auc()}
        return metrics

    # Storing

    def to_json(self) -> dict[str, Any]:
        """The rule's fields, with thresholds as text, because JSON has no infinity."""
        hull = [[repr(threshold), misses, alarms] for threshold, misses, alarms in self.hull]
        threshold = None if self.threshold is None else repr(self.threshold)
        return asdict(self) | {"hull": hull, "threshold": threshold}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "DecisionRule":
        """The rule that `to_json` stored."""
        return cls(
            kind=stored["kind"],
            calibration=Calibration(**stored["calibration"]),
            hull=tuple((float(threshold), misses, alarms) for threshold, misses, alarms in stored["hull"]),
            threshold=None if stored["threshold"] is None else float(stored["threshold"]),
            costs=stored.get("costs"),
            action_prices=stored.get("action_prices"),
        )


def odds(scores: np.ndarray) -> np.ndarray:
    """The odds of scores in [0, 1], kept above 0 and finite."""
    return np.maximum(scores, _LEAST_SCORE) / np.maximum(1 - scores, _LEAST_GAP_TO_ONE)


def most_gainful_cut(scores: np.ndarray, gains: np.ndarray) -> float:
    """The threshold at which the flagged rows' gains have the greatest sum; the highest one on a tie."""
    distinct_scores, score_numbers = np.unique(scores, return_inverse=True)
    total_gains = sums_from_the_top(np.bincount(score_numbers, gains))
    return float(all_thresholds(distinct_scores)[np.argmax(total_gains)])


def _usable_kind(kind: str, validation: PricedRows, scores: np.ndarray) -> str:
    """The kind of rule to fit, with `auto` resolved: the one asked for, or `calibrated` where that cannot work."""
    costs = validation.costs
    # Thresholds on one score can be counted, but more actions or classes need the chances themselves.
    if kind == "auto" and not costs.is_binary:
        return "calibrated"
    if kind == "empirical" and scores.ndim == 2:
        return "calibrated"
    # Heavy rows make counting noisier, and no method's own scale knows of them.
    if kind in ("auto", "fixed") and validation.weights is not None:
        return "calibrated"
    if kind == "auto":
        return choose_rule(validation.labels, scores, costs.values, costs.cost_set.stakes)
    return kind


def _fit_calibration(kind: str, validation: PricedRows, scores: np.ndarray, weights: np.ndarray) -> Calibration:
    if kind == "fixed":
        return Calibration()
    if kind == "calibrated" and validation.periods is not None and scores.ndim == 1:
        rows = validation.labelled()
        return recent_calibration(validation.labels[rows], scores[rows], weights[rows], validation.periods[rows])
    return validation.calibration(scores)


def _against_passing(flagging: np.ndarray) -> np.ndarray:
    """Preferences as (rows, 2), in which passing counts as 0."""
    return np.column_stack([np.zeros(len(flagging)), flagging])
