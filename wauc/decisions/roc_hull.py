"""The convex hull of the ROC curve, from which an empirical rule counts its thresholds and chances."""

import numpy as np

from .ranking import TIE, thresholds_between

# The hull's corners, from flagging none to flagging all. Each is a threshold, with its misses and false alarms.
Hull = tuple[tuple[float, float, float], ...]

# Counted chances stay this far from 0 and 1, so that an error that costs nothing is always the one to risk.
_LEAST_CHANCE = 1e-12


def fit_hull(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Hull:
    """The hull of these rows. Isotonic regression finds it, as it pools the scores between two corners into a block."""
    from scipy.optimize import isotonic_regression

    has_weight = weights > 0
    distinct_scores, score_numbers = np.unique(scores[has_weight], return_inverse=True)
    sizes = np.bincount(score_numbers, weights[has_weight])
    positives = np.bincount(score_numbers, (weights * labels)[has_weight])
    block_starts = isotonic_regression(positives / sizes, weights=sizes).blocks
    # How many of the distinct scores each corner flags.
    flagged = (len(distinct_scores) - block_starts)[::-1]

    thresholds = all_thresholds(distinct_scores)[flagged]
    hits = sums_from_the_top(positives)[flagged]
    misses = hits[-1] - hits
    alarms = sums_from_the_top(sizes - positives)[flagged]
    return tuple(zip(thresholds.tolist(), misses.tolist(), alarms.tolist(), strict=True))


def hull_chances(hull: Hull, scores: np.ndarray) -> np.ndarray:
    """Each score's chance: the share of positives on its segment of the hull."""
    thresholds, misses, alarms = np.array(hull).T
    positives = -np.diff(misses)
    negatives = np.diff(alarms)
    chances = (positives / (positives + negatives)).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    segments = np.searchsorted(-thresholds[1:-1], -scores, side="right")
    return chances[segments]


def hull_thresholds(hull: Hull, costs: np.ndarray) -> np.ndarray:
    """The threshold of least loss for each cost: the highest one on a tie, and -inf at cost 1."""
    thresholds, misses, alarms = np.array(hull).T
    losses = np.outer(costs, misses) + np.outer(1 - costs, alarms)
    best = np.argmax(losses <= losses.min(axis=1, keepdims=True) * TIE, axis=1)
    return np.where(costs == 1, -np.inf, thresholds[best])


def all_thresholds(distinct_scores: np.ndarray) -> np.ndarray:
    """The thresholds that flag none, one, two and so on to all of these ascending scores."""
    between = thresholds_between(distinct_scores[:-1], distinct_scores[1:])
    return np.concatenate([[np.inf], between[::-1], [-np.inf]])


def sums_from_the_top(amounts: np.ndarray) -> np.ndarray:
    """The sums of the last none, one, two and so on to all of the amounts: what each of `all_thresholds` flags."""
    return np.append(0, np.cumsum(amounts[::-1]))
