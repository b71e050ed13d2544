"""Learns from validation scores what a score means: its chance (probability), and the threshold for any cost."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit, softmax

from .logistic_fits import fit_logistic, fit_softmax
from .ranking import Ranking

# How thresholds are found. docs/reports.md describes each rule.
Rule = Literal["empirical", "calibrated", "auto"]

# The folds of the cross-validation that chooses a rule.
_FOLDS = 5
# Repeats average out the luck of the folds, which matters only in a small sample.
_REPEATS = 4
_SMALL_SAMPLE = 5_000

# What a period may count against the next, mildest first.
_DECAYS = (0.5, 0.2)
# A decay is taken only if it wins in this share of the periods,
_LEAST_WINS = 0.75
# and saves this share of the loss.
_CLEAR_GAIN = 0.005
# The earliest periods are only calibrated on, and never tested on.
_FIRST_TESTED_PERIOD = 2
# One tested period could not show a clear gain.
_LEAST_TESTED_PERIODS = 2

# Beyond this logit a float64 score has no digits left.
_LOGIT_LIMIT = 36.0
# Logits with a smaller standard deviation are all equal, but for rounding.
_LEAST_SPREAD = 1e-12


def to_scores(logits: np.ndarray) -> np.ndarray:
    """The scores of logits: one for each row or, with more than two classes, one for each row and class.

    They are float64, as a float32 sigmoid saturates into false ties.
    """
    logits = np.asarray(logits, dtype=np.float64)
    return expit(logits) if logits.ndim < 2 else softmax(logits, axis=1)


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the chance of a positive is sigmoid(slope * logit + offset).

    With more than two classes each has an offset, and the chances are softmax(slope * log(scores) + offset).
    """

    slope: float = 1.0
    offset: float | list[float] = 0.0

    @classmethod
    def fit(cls, labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
        """The calibration that fits these rows best. `scores` is (rows,), or (rows, classes) for more than two."""
        if scores.ndim == 2:
            row_weights = np.ones(len(labels)) if weights is None else weights
            slope, offsets = fit_softmax(_log_scores(scores), labels, row_weights)
            return cls(slope, offsets)
        if weights is None:
            return cls._fit_two_classes(labels, scores, None, shift=0.0)
        # What the classes weigh only shifts the odds. Left in the fit, it would let a few rows decide the slope.
        positive_weight = weights[labels == 1].mean()
        negative_weight = weights[labels == 0].mean()
        within_class = weights / np.where(labels == 1, positive_weight, negative_weight)
        shift = float(np.log(positive_weight / negative_weight))
        return cls._fit_two_classes(labels, scores, within_class, shift)

    @classmethod
    def _fit_two_classes(
        cls, labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, shift: float
    ) -> "Calibration":
        """Platt's fit, with `shift` added to its offset."""
        # Platt's softened targets keep the fit finite when the classes separate.
        positives = np.count_nonzero(labels)
        negatives = np.count_nonzero(labels == 0)
        targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))

        logits = _logits(scores)
        centre = logits.mean()
        scale = logits.std()
        slope = offset = 0.0
        if scale > _LEAST_SPREAD:
            slope, offset = fit_logistic((logits - centre) / scale, targets, weights)
        if slope <= 0:
            # Thresholds flag high scores, so a useless or reversed ranking gets the base rate.
            base_rate = np.average(targets, weights=weights)
            return cls(0.0, float(logit(base_rate)) + shift)
        return cls(float(slope / scale), float(offset - slope * centre / scale + shift))

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """Each row's chance of being positive or, with more than two classes, of each class."""
        if np.ndim(scores) == 2:
            return softmax(self.slope * _log_scores(scores) + self.offset, axis=1)
        return expit(self.slope * _logits(scores) + self.offset)

    def thresholds(self, costs: np.ndarray) -> np.ndarray:
        """For each cost c, the raw score at which the calibrated chance is 1 - c."""
        scaled_logits = logit(1 - costs) - self.offset
        if self.slope == 0:
            return np.where(scaled_logits < 0, -np.inf, np.inf)
        return np.where(np.isinf(scaled_logits), scaled_logits, expit(scaled_logits / self.slope))


def recent_calibration(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, periods: np.ndarray
) -> Calibration:
    """A calibration in which recent periods count more, if that would clearly have served each next period better."""
    row_weights = np.ones(len(labels)) if weights is None else weights
    period_count = int(periods.max()) + 1
    tested_periods = range(_FIRST_TESTED_PERIOD, period_count)

    def fit_before(period: int, decay: float) -> Calibration:
        rows = periods < period
        ages = period - 1.0 - periods[rows]
        return Calibration.fit(labels[rows], scores[rows], row_weights[rows] * decay**ages)

    def forward_losses(decay: float) -> np.ndarray:
        """The log loss of each tested period, under the calibration of the periods before it."""
        losses = []
        for period in tested_periods:
            calibration = fit_before(period, decay)
            rows = periods == period
            logits = calibration.slope * _logits(scores[rows]) + calibration.offset
            log_losses = np.logaddexp(0, np.where(labels[rows] == 1, -logits, logits))
            losses.append(row_weights[rows] @ log_losses)
        return np.array(losses)

    best_decay = 1.0
    starts_with_both_classes = len(np.unique(labels[periods < _FIRST_TESTED_PERIOD])) == 2
    if len(tested_periods) >= _LEAST_TESTED_PERIODS and starts_with_both_classes:
        best_losses = forward_losses(best_decay)
        for decay in _DECAYS:
            losses = forward_losses(decay)
            wins_often = np.mean(losses < best_losses) >= _LEAST_WINS
            saves_clearly = losses.sum() < (1 - _CLEAR_GAIN) * best_losses.sum()
            if wins_often and saves_clearly:
                best_decay = decay
                best_losses = losses
    return fit_before(period_count, best_decay)


def fit_thresholds(labels: np.ndarray, scores: np.ndarray, costs: np.ndarray, rule: str) -> np.ndarray:
    """One threshold for each cost, by the rule `empirical`, `calibrated` or `fixed`.

    The rule `fixed` takes the scores as calibrated already.
    """
    if rule == "empirical":
        return Ranking(labels, scores).optimal_thresholds(costs)
    calibration = Calibration() if rule == "fixed" else Calibration.fit(labels, scores)
    return calibration.thresholds(costs)


def choose_rule(labels: np.ndarray, scores: np.ndarray, costs: np.ndarray, stakes: np.ndarray | None = None) -> str:
    """`calibrated` or `empirical`: whichever loses less in stratified cross-validation on these rows."""
    rows_by_class = [np.flatnonzero(labels == label) for label in (0, 1)]
    if any(len(rows) < _FOLDS for rows in rows_by_class):
        return "calibrated"
    random = np.random.default_rng(0)
    total_losses = {"calibrated": 0.0, "empirical": 0.0}
    folds = np.empty(len(labels), dtype=np.int8)
    repeats = _REPEATS if len(labels) < _SMALL_SAMPLE else 1
    for _ in range(repeats):
        for rows in rows_by_class:
            folds[random.permutation(rows)] = np.arange(len(rows)) % _FOLDS
        for fold in range(_FOLDS):
            is_held_out = folds == fold
            held_out = Ranking(labels[is_held_out], scores[is_held_out])
            for rule in total_losses:
                thresholds = fit_thresholds(labels[~is_held_out], scores[~is_held_out], costs, rule)
                total_losses[rule] += float(np.average(held_out.losses(costs, thresholds), weights=stakes))
    return min(total_losses, key=lambda rule: total_losses[rule])


def _logits(scores: np.ndarray) -> np.ndarray:
    return np.clip(logit(scores), -_LOGIT_LIMIT, _LOGIT_LIMIT)


def _log_scores(scores: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(scores, np.exp(-2 * _LOGIT_LIMIT)))
