"""What any threshold on some scores loses, exactly. A row is flagged when its score is above the threshold."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

# One bandwidth for every method and trial, or their WAUCs could not be compared.
BANDWIDTH = 0.2
# A second-order expansion in bins this narrow is within 1e-10 of the row-by-row sum.
_DENSITY_BINS = 8192
# Losses that differ by rounding alone are a tie.
TIE = 1 + 1e-13


@dataclass(frozen=True)
class Metrics:
    """`wauc` is NaN for scores outside [0, 1]; `savings` is NaN when a constant decision is free."""

    wauc: float
    cost: float
    auc: float
    cost_oracle: float
    savings: float


def constant_losses(costs: np.ndarray, positive_share: float) -> np.ndarray:
    """For each cost, the loss of the better of flagging all and flagging none."""
    return np.minimum(costs * positive_share, (1 - costs) * (1 - positive_share))


def losses_at(costs: np.ndarray, positive_share: float, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
    return costs * positive_share * (1 - tpr) + (1 - costs) * (1 - positive_share) * fpr


class Ranking:
    """Each class's scores, sorted once for every metric and cost."""

    def __init__(self, y_true: ArrayLike, y_score: ArrayLike) -> None:
        is_positive, scores = _checked(y_true, y_score)
        self.positives, self.negatives = scores.compress(is_positive), scores.compress(~is_positive)
        self.positives.sort()
        self.negatives.sort()
        self.lowest = min(self.positives[0], self.negatives[0])
        self.highest = max(self.positives[-1], self.negatives[-1])
        if not (np.isfinite(self.positives[[0, -1]]).all() and np.isfinite(self.negatives[[0, -1]]).all()):
            row = int(np.argmin(np.isfinite(scores)))
            raise InputError(f"y_score must be finite, got {scores[row]} at index {row}")
        self.positive_share = len(self.positives) / len(scores)
        self._below = np.searchsorted(self.negatives, self.positives, side="left")

    def auc(self) -> float:
        tied = self.negatives.take(self._below, mode="clip") == self.positives
        ties = np.searchsorted(self.negatives, self.positives[tied], side="right") - self._below[tied]
        return (int(self._below.sum()) + int(ties.sum()) / 2) / (len(self.positives) * len(self.negatives))

    def rates(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true and false positive rates at each threshold."""
        classes = self.positives, self.negatives
        tpr, fpr = (1 - np.searchsorted(scores, thresholds, side="right") / len(scores) for scores in classes)
        return tpr, fpr

    def losses(self, costs: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return losses_at(costs, self.positive_share, *self.rates(thresholds))

    def optimal_thresholds(self, costs: np.ndarray) -> np.ndarray:
        # Only a cut just under a run of positives can be best: a corner of the ROC curve.
        corners = np.flatnonzero(np.diff(self._below, prepend=-1))
        misses = np.append(corners, len(self.positives))
        alarms = np.append(len(self.negatives) - self._below[corners], 0)
        distinct, inverse = np.unique(costs, return_inverse=True)
        missed = misses[_cheapest(*self._weighed(misses, alarms), distinct)]

        first_flagged = np.minimum(missed, len(self.positives) - 1)
        upper, below = self.positives[first_flagged], self._below[first_flagged]
        lower = np.where(below > 0, self.negatives[below - 1], -np.inf)
        middle = lower / 2 + upper / 2
        # Between neighbouring floats the midpoint can round up to the score that it must flag.
        thresholds = np.where(middle < upper, middle, lower)
        thresholds[missed == len(self.positives)] = np.inf
        thresholds[distinct == 1] = -np.inf
        return thresholds[inverse]

    def wauc(self, thresholds: np.ndarray) -> float:
        if self.lowest < 0 or self.highest > 1:
            return math.nan
        points, inverse = np.unique(np.clip(thresholds, self.lowest, self.highest), return_inverse=True)
        return float(np.mean(self.rates(thresholds)[0] * self._density(points)[inverse]))

    def evaluate(self, costs: np.ndarray, thresholds: ArrayLike | None = None) -> Metrics:
        oracle = self.optimal_thresholds(costs)
        cuts = oracle if thresholds is None else np.atleast_1d(np.asarray(thresholds, dtype=np.float64))
        if cuts.shape != costs.shape or np.isnan(cuts).any():
            raise InputError(f"thresholds must be {len(costs)} numbers, one per cost, and none NaN")
        cost_oracle = float(self.losses(costs, oracle).mean())
        cost = cost_oracle if thresholds is None else float(self.losses(costs, cuts).mean())
        constant = float(constant_losses(costs, self.positive_share).mean())
        savings = 1 - cost / constant if constant > 0 else math.nan
        return Metrics(self.wauc(cuts), cost, self.auc(), cost_oracle, savings)

    def _weighed(self, misses: np.ndarray, alarms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weight of so many of the lowest positives, and of so many of the highest negatives."""
        return misses.astype(float), alarms.astype(float)

    def _density(self, points: np.ndarray) -> np.ndarray:
        return _density(self.negatives, points)


class WeightedRanking(Ranking):
    """A ranking in which a row counts as often as it weighs."""

    def __init__(self, y_true: np.ndarray, y_score: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(y_true, y_score)
        order = np.argsort(y_score)
        # For each class, the weight of its lowest 0, 1, 2, ... rows.
        self._sums = [np.append(0, np.cumsum(weights[order][y_true[order] == label])) for label in (1, 0)]
        self.positive_share = float(self._sums[0][-1] / weights.sum())

    def auc(self) -> float:
        positives, negatives = self._sums
        below = (negatives[self._below] + negatives[np.searchsorted(self.negatives, self.positives, "right")]) / 2
        return float(np.diff(positives) @ below / (positives[-1] * negatives[-1]))

    def rates(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        classes = zip((self.positives, self.negatives), self._sums, strict=True)
        tpr, fpr = (1 - sums[np.searchsorted(scores, thresholds, "right")] / sums[-1] for scores, sums in classes)
        return tpr, fpr

    def _weighed(self, misses: np.ndarray, alarms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positives, negatives = self._sums
        return positives[misses], negatives[-1] - negatives[-1 - alarms]

    def _density(self, points: np.ndarray) -> np.ndarray:
        shares = np.diff(self._sums[1]) / (self._sums[1][-1] * BANDWIDTH * math.sqrt(2 * math.pi))
        return np.array([shares @ np.exp(-np.square((self.negatives - at) / BANDWIDTH) / 2) for at in points])


def _checked(y_true: ArrayLike, y_score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    labels, scores = np.asarray(y_true), np.asarray(y_score, dtype=np.float64)
    if labels.ndim != 1 or labels.shape != scores.shape:
        raise InputError(f"y_true and y_score must be vectors of one length, got {labels.shape} and {scores.shape}")
    is_positive = labels == 1
    positives = np.count_nonzero(is_positive)
    if positives + np.count_nonzero(labels == 0) != len(labels):
        raise InputError(f"y_true must hold only 0 and 1, got {labels[~is_positive & (labels != 0)][0]}")
    if positives in (0, len(labels)):
        raise InputError(f"y_true needs both classes, got {positives} positives in {len(labels)} rows")
    return is_positive, scores


def _cheapest(misses: np.ndarray, alarms: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """For ascending costs, the last index of least c * misses + (1 - c) * alarms."""
    if len(misses) * len(costs) <= 100_000 or len(costs) == 1:
        losses = costs[:, None] * misses + (1 - costs[:, None]) * alarms
        best = losses <= losses.min(axis=1, keepdims=True) * TIE
        return len(misses) - 1 - best[:, ::-1].argmax(axis=1)
    # The best cut falls as the cost rises, so the middle cost splits the cuts between the others.
    half = len(costs) // 2
    at = _cheapest(misses, alarms, costs[half : half + 1])[0]
    cheaper = at + _cheapest(misses[at:], alarms[at:], costs[:half])
    dearer = _cheapest(misses[: at + 1], alarms[: at + 1], costs[half + 1 :])
    return np.concatenate([cheaper, [at], dearer])


def _density(sorted_scores: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The Gaussian kernel density of scores in [0, 1], at each point."""
    peak = 1 / (BANDWIDTH * math.sqrt(2 * math.pi) * len(sorted_scores))
    if len(sorted_scores) <= 2 * _DENSITY_BINS:
        scaled = sorted_scores / (BANDWIDTH * math.sqrt(2))
        return peak * np.array([np.exp(-np.square(scaled - at)).sum() for at in points / (BANDWIDTH * math.sqrt(2))])
    starts = np.unique(np.searchsorted(sorted_scores, np.arange(_DENSITY_BINS) / _DENSITY_BINS))
    starts = starts[starts < len(sorted_scores)]
    counts = np.diff(starts, append=len(sorted_scores))
    means = np.add.reduceat(sorted_scores, starts) / counts
    spreads = (np.add.reduceat(np.square(sorted_scores), starts) - counts * means**2) / BANDWIDTH**2
    squares = (np.square((means - at) / BANDWIDTH) for at in points)
    return peak * np.array([(np.exp(-z2 / 2) * (counts + (z2 - 1) * spreads / 2)).sum() for z2 in squares])
