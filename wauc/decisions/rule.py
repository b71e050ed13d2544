"""The one place where scores become decisions."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logit

from ..capacity import Limit
from ..metrics import TIE
from ..thresholds import Calibration, choose_rule

if TYPE_CHECKING:
    from .priced import Amounts, Priced


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """Fitted on validation scores, for one set of costs; `at_cost` and `by_row` give the rule for others."""

    # `empirical`, `calibrated` or `fixed`; or `given`, for scores that are decisions already.
    kind: str
    calibration: Calibration
    # For `empirical`: the corners of the ROC curve's hull, as threshold, misses and false alarms, highest first.
    hull: tuple[tuple[float, float, float], ...] = ()
    # None where each row is decided by its own amounts.
    threshold: float | None = None

    @classmethod
    def fit(cls, validation: "Priced", scores: np.ndarray, kind: str) -> "DecisionRule":
        labels, costs = validation.labels, validation.costs
        weights = np.ones(len(labels)) if validation.weights is None else validation.weights
        if kind in ("auto", "fixed") and validation.weights is not None:
            # Heavy rows make counting noisier, and no method's own scale knows of them.
            kind = "calibrated"
        if kind == "auto":
            kind = choose_rule(labels, scores, costs.values, costs.stakes)
        calibration = Calibration() if kind == "fixed" else validation.calibration(scores)
        rule = cls(kind, calibration, _hull(labels, scores, weights) if kind == "empirical" else ())
        if kind == "given":
            return rule.at_cost(costs.mean)
        if (gains := validation.hindsight) is not None:
            return replace(rule, threshold=most_gainful_cut(scores, weights * gains))
        return rule if costs.per_row else rule.at_cost(costs.mean)

    @classmethod
    def without_model(cls, validation: "Priced") -> "DecisionRule":
        """The best rule for one who knows the share of positives and the costs, and has no scores: give it zeros."""
        rule = cls("calibrated", Calibration(0.0, float(logit(validation.mean(validation.labels)))))
        if validation.costs.per_row and validation.costs.per_row.known:
            return rule
        return replace(rule, threshold=-np.inf if validation.best_constant() else np.inf)

    def at_cost(self, cost: float) -> "DecisionRule":
        return replace(self, threshold=float(self.thresholds(np.array([cost]))[0]))

    def by_row(self) -> "DecisionRule":
        return replace(self, threshold=None)

    def thresholds(self, costs: np.ndarray) -> np.ndarray:
        if self.kind == "given":
            return np.full(len(costs), 0.5)
        if self.kind != "empirical":
            return self.calibration.thresholds(costs)
        cuts, misses, alarms = np.array(self.hull).T
        losses = np.outer(costs, misses) + np.outer(1 - costs, alarms)
        best = np.argmax(losses <= losses.min(axis=1, keepdims=True) * TIE, axis=1)
        return np.where(costs == 1, -np.inf, cuts[best])

    def priorities(self, scores: np.ndarray, amounts: "Amounts | None" = None) -> np.ndarray:
        """What flagging a row is expected to save, or without amounts its score; and -inf if it is not worth it."""
        if amounts is None:
            assert self.threshold is not None
            return np.where(scores > self.threshold, scores, -np.inf)
        chances = self.calibration.chances(scores)
        savings = chances * amounts[0] - (1 - chances) * amounts[1]
        return np.where(savings > 0 if self.threshold is None else scores > self.threshold, savings, -np.inf)

    def decide(self, scores: np.ndarray, amounts: "Amounts | None" = None, limit: Limit | None = None) -> np.ndarray:
        """True for the rows to flag."""
        return flagged(self.priorities(scores, amounts), limit)

    def flags(self, rows: "Priced", scores: np.ndarray) -> np.ndarray:
        return self.decide(scores, rows.known_amounts, rows.limit)

    def losses(self, rows: "Priced", scores: np.ndarray) -> np.ndarray:
        """Each row's loss under `decide`."""
        return rows.losses_of(self.flags(rows, scores))

    def informed_losses(self, rows: "Priced", scores: np.ndarray) -> np.ndarray:
        """Each row's loss if told which cost of the set holds, before deciding."""
        if rows.amounts is not None:
            return self.losses(rows, scores)
        within = scores if rows.limit is None else np.where(rows.limit.admit(scores), scores, -np.inf)
        return rows.losses_at(within, self.thresholds(rows.costs.values))

    def to_json(self) -> dict[str, Any]:
        """Thresholds are text, because JSON has no infinity."""
        hull = [[repr(cut), misses, alarms] for cut, misses, alarms in self.hull]
        return asdict(self) | {"hull": hull, "threshold": None if self.threshold is None else repr(self.threshold)}

    @classmethod
    def from_json(
        cls, kind: str, calibration: dict[str, float], hull: list[Any], threshold: str | None
    ) -> "DecisionRule":
        corners = tuple((float(cut), misses, alarms) for cut, misses, alarms in hull)
        return cls(kind, Calibration(**calibration), corners, None if threshold is None else float(threshold))


def flagged(priorities: np.ndarray, limit: Limit | None) -> np.ndarray:
    return priorities > -np.inf if limit is None else limit.admit(priorities)


def most_gainful_cut(scores: np.ndarray, gains: np.ndarray) -> float:
    """The threshold at which the flagged rows' gains have the greatest sum; the highest one on a tie."""
    distinct, inverse = np.unique(scores, return_inverse=True)
    return float(_cuts(distinct)[np.argmax(np.append(0, np.cumsum(np.bincount(inverse, gains)[::-1])))])


def _cuts(distinct: np.ndarray) -> np.ndarray:
    """The thresholds that flag none, one, two and so on to all of these ascending scores."""
    lower, upper = distinct[:-1], distinct[1:]
    middles = lower / 2 + upper / 2
    # Between neighbouring floats the midpoint can round up to the score that it must flag.
    return np.concatenate([[np.inf], np.where(middles < upper, middles, lower)[::-1], [-np.inf]])


def _hull(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[tuple[float, float, float], ...]:
    """Isotonic regression pools the scores between two corners of the hull into one block."""
    from scipy.optimize import isotonic_regression

    counts = weights > 0
    distinct, inverse = np.unique(scores[counts], return_inverse=True)
    sizes, positives = np.bincount(inverse, weights[counts]), np.bincount(inverse, (weights * labels)[counts])
    corners = (len(distinct) - isotonic_regression(positives / sizes, weights=sizes).blocks)[::-1]
    hits, alarms = (np.append(0, np.cumsum(it[::-1]))[corners] for it in (positives, sizes - positives))
    return tuple(zip(_cuts(distinct)[corners].tolist(), (hits[-1] - hits).tolist(), alarms.tolist(), strict=True))
