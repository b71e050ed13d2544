"""Learns from validation scores what a score means: its chance, and the threshold for any cost."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit, softmax

from .ranking import Ranking

Rule = Literal["empirical", "calibrated", "auto"]
_FOLDS = 5
_REPEATS = 4
# What a period may count against the next, and the share of the loss that this must save.
_DECAYS, _CLEAR_GAIN = (0.5, 0.2), 0.005
# Beyond this logit a float64 score has no digits left.
_LOGIT_LIMIT = 36.0


def to_scores(logits: np.ndarray) -> np.ndarray:
    """Scores in float64, as a float32 sigmoid saturates into false ties. With more than two classes, one for each."""
    logits = np.asarray(logits, dtype=np.float64)
    return expit(logits) if logits.ndim < 2 else softmax(logits, axis=1)


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the chance of a positive is sigmoid(slope * logit + offset).

    With more than two classes each has an offset, and the chances are softmax(slope * log(scores) + offset).
    """

    slope: float = 1.0
    offset: Any = 0.0

    @classmethod
    def fit(cls, labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
        if scores.ndim == 2:
            return cls(*_softmax_fit(_logs(scores), labels, np.ones(len(labels)) if weights is None else weights))
        shift = 0.0
        if weights is not None:
            # What the classes weigh only shifts the odds. Left in the fit, it would let a few rows decide the slope.
            positive, negative = (weights[labels == label].mean() for label in (1, 0))
            shift, weights = float(np.log(positive / negative)), weights / np.where(labels == 1, positive, negative)
        logits = _logits(scores)
        centre, scale = logits.mean(), logits.std()
        positives, negatives = np.count_nonzero(labels), np.count_nonzero(labels == 0)
        # Platt's softened targets keep the fit finite when the classes separate.
        targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        base_rate = float(logit(np.average(targets, weights=weights)))
        slope, offset = _logistic_fit((logits - centre) / scale, targets, weights) if scale > 1e-12 else (0.0, 0.0)
        if slope <= 0:
            # Thresholds flag high scores, so a useless or reversed ranking gets the base rate.
            return cls(0.0, base_rate + shift)
        return cls(float(slope / scale), float(offset - slope * centre / scale + shift))

    def chances(self, scores: np.ndarray) -> np.ndarray:
        if np.ndim(scores) == 2:
            return softmax(self.slope * _logs(scores) + self.offset, axis=1)
        return expit(self.slope * _logits(scores) + self.offset)

    def thresholds(self, costs: np.ndarray) -> np.ndarray:
        """The raw scores at which the calibrated chance is 1 - c."""
        needed = logit(1 - costs) - self.offset
        if self.slope == 0:
            return np.where(needed < 0, -np.inf, np.inf)
        return np.where(np.isinf(needed), needed, expit(needed / self.slope))


def recent_calibration(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, periods: np.ndarray
) -> Calibration:
    """A calibration in which recent periods count more, if that would clearly have served each next period better."""
    weights, count = np.ones(len(labels)) if weights is None else weights, int(periods.max()) + 1

    def before(period: int, decay: float) -> Calibration:
        rows = periods < period
        return Calibration.fit(labels[rows], scores[rows], weights[rows] * decay ** (period - 1.0 - periods[rows]))

    def forward_losses(decay: float) -> np.ndarray:
        losses = []
        for period in range(2, count):
            calibration, rows = before(period, decay), periods == period
            logits = calibration.slope * _logits(scores[rows]) + calibration.offset
            losses.append(weights[rows] @ np.logaddexp(0, np.where(labels[rows] == 1, -logits, logits)))
        return np.array(losses)

    chosen = 1.0
    if count > 3 and len(np.unique(labels[periods < 2])) == 2:
        best = forward_losses(chosen)
        for decay in _DECAYS:
            losses = forward_losses(decay)
            if np.mean(losses < best) >= 0.75 and losses.sum() < (1 - _CLEAR_GAIN) * best.sum():
                chosen, best = decay, losses
    return before(count, chosen)


def fit_thresholds(labels: np.ndarray, scores: np.ndarray, costs: np.ndarray, rule: str) -> np.ndarray:
    """One threshold per cost. The rule `fixed` takes the scores as calibrated already."""
    if rule == "empirical":
        return Ranking(labels, scores).optimal_thresholds(costs)
    return (Calibration() if rule == "fixed" else Calibration.fit(labels, scores)).thresholds(costs)


def choose_rule(labels: np.ndarray, scores: np.ndarray, costs: np.ndarray, stakes: np.ndarray | None = None) -> str:
    """`calibrated` or `empirical`: whichever loses less in stratified cross-validation on these rows."""
    classes = [np.flatnonzero(labels == label) for label in (0, 1)]
    if min(map(len, classes)) < _FOLDS:
        return "calibrated"
    random = np.random.default_rng(0)
    totals = {"calibrated": 0.0, "empirical": 0.0}
    folds = np.empty(len(labels), dtype=np.int8)
    # Repeats average out the luck of the folds, which matters only in a small sample.
    for _ in range(_REPEATS if len(labels) < 5_000 else 1):
        for rows in classes:
            folds[random.permutation(rows)] = np.arange(len(rows)) % _FOLDS
        for fold in range(_FOLDS):
            held = folds == fold
            held_out = Ranking(labels[held], scores[held])
            for rule in totals:
                losses = held_out.losses(costs, fit_thresholds(labels[~held], scores[~held], costs, rule))
                totals[rule] += float(np.average(losses, weights=stakes))
    return min(totals, key=totals.__getitem__)


def _logits(scores: np.ndarray) -> np.ndarray:
    return np.clip(logit(scores), -_LOGIT_LIMIT, _LOGIT_LIMIT)


def _logs(scores: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(scores, np.exp(-2 * _LOGIT_LIMIT)))


def _softmax_fit(logs: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, list[float]]:
    """The slope and the offsets. One more row of no known class keeps them finite, as Platt's targets do for two."""
    from scipy.optimize import minimize

    rows, classes = logs.shape
    logs = logs - logs.mean(axis=1, keepdims=True)
    centres = logs.mean(axis=0)
    scale = float((logs - centres).std()) or 1.0
    features, shares = (logs - centres) / scale, weights / weights.sum()
    targets = np.full((rows, classes), 1 / (classes * (rows + 1)))
    targets[np.arange(rows), labels] += rows / (rows + 1)
    frequencies = shares @ targets
    # In these units each offset's curvature is about 1, however rare its class.
    units = 1 / np.sqrt(frequencies)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        margins = point[0] * features + point[1:] * units
        margins -= margins.max(axis=1, keepdims=True)
        chances = np.exp(margins)
        totals = chances.sum(axis=1)
        errors = (chances / totals[:, None] - targets) * shares[:, None]
        value = shares @ (np.log(totals) - (targets * margins).sum(axis=1))
        return value, np.append((errors * features).sum(), errors.sum(axis=0) * units)

    start, bounds = np.append(1.0, np.log(frequencies) / units), [(0, None)] + [(None, None)] * classes
    point = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-10}).x
    slope = float(point[0] / scale)
    return slope, (point[1:] * units - slope * centres).tolist()


def _logistic_fit(feature: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """The slope and offset, by Newton's method. It runs for every epoch and fold, so a general solver is too slow."""
    design = np.stack([feature, np.ones_like(feature)])
    weighted = design if weights is None else design * weights

    def loss(at: np.ndarray) -> float:
        margins = at @ design
        return float(np.average(np.logaddexp(0, margins) - targets * margins, weights=weights))

    point = np.array([0.0, logit(targets.mean())])
    current = loss(point)
    for _ in range(100):
        chances = expit(point @ design)
        hessian = (weighted * (chances * (1 - chances))) @ design.T + 1e-12 * np.eye(2)
        step = np.linalg.solve(hessian, weighted @ (chances - targets))
        while np.abs(step).max() > 1e-7 and (lower := loss(point - step)) > current:
            step /= 2
        point -= step
        if np.abs(step).max() <= 1e-7:
            break
        current = lower
    return float(point[0]), float(point[1])
