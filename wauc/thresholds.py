"""Rules that turn validation scores into a threshold for any cost."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from .metrics import Ranking

Rule = Literal["empirical", "calibrated", "auto"]
_FOLDS = 5
_REPEATS = 4
# Beyond this logit a float64 score has no digits left.
_LOGIT_LIMIT = 36.0


def to_scores(logits: np.ndarray) -> np.ndarray:
    """Scores in float64: a float32 sigmoid saturates into false ties."""
    return expit(np.asarray(logits, dtype=np.float64))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the chance of a positive is sigmoid(slope * logit + offset)."""

    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def fit(cls, labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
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
        return expit(self.slope * _logits(scores) + self.offset)

    def thresholds(self, costs: np.ndarray) -> np.ndarray:
        """The raw scores at which the calibrated chance is 1 - c."""
        needed = logit(1 - costs) - self.offset
        if self.slope == 0:
            return np.where(needed < 0, -np.inf, np.inf)
        return np.where(np.isinf(needed), needed, expit(needed / self.slope))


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


def _logistic_fit(feature: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """Newton's method with step halving. It runs for every epoch and fold, so a general solver is too slow."""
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
