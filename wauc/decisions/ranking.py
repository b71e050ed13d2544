"""What any threshold on some scores loses, exactly. A row is flagged when its score is above the threshold."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

# One bandwidth for every method and trial, or their WAUCs could not be compared.
BANDWIDTH = 0.2
# The false positive rate up to which the partial AUC is taken, unless another is given.
MAX_FPR = 0.3
# A second-order expansion in bins this narrow is within 1e-10 of the row-by-row sum.
_DENSITY_BINS = 8192
# Losses within this factor of each other differ by rounding alone, and are a tie.
TIE = 1 + 1e-13
# Up to this many pairs of a threshold and a cost are all tried at once.
_MOST_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Metrics:
    """The metrics of some scores under a cost set, as `wauc.metrics.evaluate` returns them.

    Attributes:
        wauc: The weighted AUC: the mean over the costs of the true positive rate at the cost's threshold, times the
            density of the negatives' scores there. Higher is better, but it depends on the scale of the scores.
            NaN for scores outside [0, 1].
        cost: The mean loss of a row at the thresholds, averaged over the costs. Lower is better.
        auc: The probability that a positive outranks a negative. A tie counts half.
        cost_oracle: `cost` at the thresholds that are best on these very rows, which is optimistic.
        savings: The share of the loss that the scores save, against the better of flagging all and flagging none at
            each cost. NaN if that constant decision loses nothing.

    Example:
        >>> from wauc.metrics import evaluate
        >>> metrics = evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], costs=0.5)
        >>> metrics.auc, metrics.cost, metrics.savings
        (0.75, 0.125, 0.5)
    """

    wauc: float
    cost: float
    auc: float
    cost_oracle: float
    savings: float


def constant_losses(costs: np.ndarray, positive_share: float) -> np.ndarray:
    """For each cost, the loss of the better of flagging all and flagging none."""
    return np.minimum(costs * positive_share, (1 - costs) * (1 - positive_share))


def losses_at(costs: np.ndarray, positive_share: float, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
    """For each cost, the mean loss of a row at these true and false positive rates."""
    return costs * positive_share * (1 - tpr) + (1 - costs) * (1 - positive_share) * fpr


def thresholds_between(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The thresholds that flag each `upper` score and pass each `lower` one: halfway between them."""
    middles = lower / 2 + upper / 2
    # Between neighbouring floats the midpoint can round up to the score that it must flag.
    return np.where(middles < upper, middles, lower)


class Ranking:
    """The scores of the positives and of the negatives, sorted once for every metric and cost."""

    def __init__(self, y_true: ArrayLike, y_score: ArrayLike) -> None:
        is_positive, scores = _checked(y_true, y_score)
        self.positives = scores.compress(is_positive)
        self.negatives = scores.compress(~is_positive)
        self.positives.sort()
        self.negatives.sort()
        # Sorting puts NaN and the infinities at the ends.
        ends = [self.positives[0], self.positives[-1], self.negatives[0], self.negatives[-1]]
        if not np.isfinite(ends).all():
            row = int(np.argmin(np.isfinite(scores)))
            raise InputError(f"y_score must be finite, got {scores[row]} at index {row}")
        self.lowest = min(ends)
        self.highest = max(ends)
        self.positive_share = len(self.positives) / len(scores)
        # For each positive, how many negatives have a lower score.
        self._negatives_below = np.searchsorted(self.negatives, self.positives, side="left")

    def auc(self) -> float:
        """The probability that a positive outranks a negative. A tie counts half."""
        below = self._negatives_below
        is_tied = self.negatives.take(below, mode="clip") == self.positives
        ties = np.searchsorted(self.negatives, self.positives[is_tied], side="right") - below[is_tied]
        pairs = len(self.positives) * len(self.negatives)
        return (int(below.sum()) + int(ties.sum()) / 2) / pairs

    def pauc(self, max_fpr: float) -> float:
        """The area under the ROC curve up to this false positive rate, divided by that rate."""
        positives, negatives_above, negatives_tied = self._positives_by_score()
        _, all_negatives = self._class_weights()
        below_bound = max_fpr * all_negatives - negatives_above
        # Over tied rows the curve rises in a straight line, of which the bound may cut off a part.
        within_tie = np.clip(below_bound, 0, negatives_tied)
        under_slope = np.divide(
            within_tie**2, 2 * negatives_tied, out=np.zeros(len(below_bound)), where=negatives_tied > 0
        )
        outranked = under_slope + np.maximum(below_bound - negatives_tied, 0)
        return float(positives @ outranked / (positives.sum() * max_fpr * all_negatives))

    def average_precision(self) -> float:
        """The mean over the positives of the precision among the rows that score at least as high."""
        positives, negatives_above, negatives_tied = self._positives_by_score()
        found = np.cumsum(positives)
        flagged = found + negatives_above + negatives_tied
        precisions = np.divide(found, flagged, out=np.zeros(len(found)), where=flagged > 0)
        return float(positives @ precisions / found[-1])

    def _positives_by_score(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By score of a positive, highest first: the weight of its positives, and of negatives above and at it."""
        starts = np.flatnonzero(np.diff(self.positives, prepend=-np.inf))[::-1]
        at_or_above = len(self.negatives) - self._negatives_below[starts]
        above = len(self.negatives) - np.searchsorted(self.negatives, self.positives[starts], side="right")
        positives_below, negatives_at_or_above = self._weigh_errors(starts, at_or_above)
        _, negatives_above = self._weigh_errors(starts, above)
        all_positives, _ = self._class_weights()
        positives = -np.diff(positives_below, prepend=all_positives)
        return positives, negatives_above, negatives_at_or_above - negatives_above

    def _class_weights(self) -> tuple[float, float]:
        """The weight of all positives, and of all negatives."""
        positives, negatives = self._weigh_errors(np.array(len(self.positives)), np.array(len(self.negatives)))
        return float(positives), float(negatives)

    def rates(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true and false positive rates at each threshold."""
        missed = np.searchsorted(self.positives, thresholds, side="right")
        rightly_passed = np.searchsorted(self.negatives, thresholds, side="right")
        return 1 - missed / len(self.positives), 1 - rightly_passed / len(self.negatives)

    def losses(self, costs: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """For each cost, the mean loss of a row at that cost's threshold."""
        tpr, fpr = self.rates(thresholds)
        return losses_at(costs, self.positive_share, tpr, fpr)

    def optimal_thresholds(self, costs: np.ndarray) -> np.ndarray:
        """The threshold of least loss for each cost: the highest one on a tie, and -inf at cost 1."""
        # Only a threshold just under a run of positives can be best: a corner of the ROC curve. The last flags none.
        corners = np.flatnonzero(np.diff(self._negatives_below, prepend=-1))
        misses = np.append(corners, len(self.positives))
        alarms = np.append(len(self.negatives) - self._negatives_below[corners], 0)

        distinct_costs, cost_numbers = np.unique(costs, return_inverse=True)
        miss_weights, alarm_weights = self._weigh_errors(misses, alarms)
        best_misses = misses[_best_corners(miss_weights, alarm_weights, distinct_costs)]

        thresholds = self._thresholds_missing(best_misses)
        thresholds[distinct_costs == 1] = -np.inf
        return thresholds[cost_numbers]

    def _thresholds_missing(self, misses: np.ndarray) -> np.ndarray:
        """The thresholds that miss so many positives, with the fewest false alarms."""
        first_flagged = np.minimum(misses, len(self.positives) - 1)
        below = self._negatives_below[first_flagged]
        highest_passed_negatives = np.where(below > 0, self.negatives[below - 1], -np.inf)
        thresholds = thresholds_between(highest_passed_negatives, self.positives[first_flagged])
        thresholds[misses == len(self.positives)] = np.inf
        return thresholds

    def wauc(self, thresholds: np.ndarray) -> float:
        """The mean over the thresholds of the true positive rate times the negatives' density. NaN outside [0, 1]."""
        if self.lowest < 0 or self.highest > 1:
            return math.nan
        points, point_numbers = np.unique(np.clip(thresholds, self.lowest, self.highest), return_inverse=True)
        densities = self._density_of_negatives(points)[point_numbers]
        tpr, _ = self.rates(thresholds)
        return float(np.mean(tpr * densities))

    def evaluate(self, costs: np.ndarray, thresholds: ArrayLike | None = None) -> Metrics:
        """All metrics at a threshold for each cost: by default, the best on these rows."""
        best = self.optimal_thresholds(costs)
        cost_oracle = float(self.losses(costs, best).mean())
        if thresholds is None:
            used = best
            cost = cost_oracle
        else:
            used = np.atleast_1d(np.asarray(thresholds, dtype=np.float64))
            if used.shape != costs.shape or np.isnan(used).any():
                raise InputError(f"thresholds must be {len(costs)} numbers, one per cost, and none NaN")
            cost = float(self.losses(costs, used).mean())
        constant_cost = float(constant_losses(costs, self.positive_share).mean())
        savings = 1 - cost / constant_cost if constant_cost > 0 else math.nan
        return Metrics(wauc=self.wauc(used), cost=cost, auc=self.auc(), cost_oracle=cost_oracle, savings=savings)

    def _weigh_errors(self, misses: np.ndarray, alarms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weight of so many of the lowest positives, and of so many of the highest negatives."""
        return misses.astype(float), alarms.astype(float)

    def _density_of_negatives(self, points: np.ndarray) -> np.ndarray:
        """The Gaussian kernel density of the negatives' scores, at each point."""
        scale = 1 / (BANDWIDTH * math.sqrt(2 * math.pi) * len(self.negatives))
        if len(self.negatives) <= 2 * _DENSITY_BINS:
            return scale * _kernel_sums(self.negatives, points)
        return scale * _binned_kernel_sums(self.negatives, points)


class WeightedRanking(Ranking):
    """A ranking in which a row counts as often as it weighs."""

    def __init__(self, y_true: np.ndarray, y_score: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(y_true, y_score)
        order = np.argsort(y_score)
        sorted_weights = weights[order]
        sorted_labels = y_true[order]
        # The weight of the lowest 0, 1, 2, ... rows of each class. The last is the weight of the whole class.
        self._positive_sums = np.append(0, np.cumsum(sorted_weights[sorted_labels == 1]))
        self._negative_sums = np.append(0, np.cumsum(sorted_weights[sorted_labels == 0]))
        self._positive_total = self._positive_sums[-1]
        self._negative_total = self._negative_sums[-1]
        self.positive_share = float(self._positive_total / weights.sum())

    def auc(self) -> float:
        below = self._negative_sums[self._negatives_below]
        below_or_tied = self._negative_sums[np.searchsorted(self.negatives, self.positives, "right")]
        outranked = (below + below_or_tied) / 2
        positive_weights = np.diff(self._positive_sums)
        return float(positive_weights @ outranked / (self._positive_total * self._negative_total))

    def rates(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        missed = self._positive_sums[np.searchsorted(self.positives, thresholds, "right")]
        rightly_passed = self._negative_sums[np.searchsorted(self.negatives, thresholds, "right")]
        return 1 - missed / self._positive_total, 1 - rightly_passed / self._negative_total

    def _weigh_errors(self, misses: np.ndarray, alarms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rightly_passed = len(self.negatives) - alarms
        return self._positive_sums[misses], self._negative_total - self._negative_sums[rightly_passed]

    def _density_of_negatives(self, points: np.ndarray) -> np.ndarray:
        heights = np.diff(self._negative_sums) / (self._negative_total * BANDWIDTH * math.sqrt(2 * math.pi))
        return np.array([heights @ np.exp(-np.square((self.negatives - point) / BANDWIDTH) / 2) for point in points])


def ranking_of(y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None) -> Ranking:
    """The ranking of a user's rows, with their weights checked if there are any."""
    if sample_weight is None:
        return Ranking(y_true, y_score)
    is_positive, scores = _checked(y_true, y_score)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != scores.shape:
        raise InputError(f"sample_weight must hold one weight for each of {len(scores)} rows, got {weights.shape}")
    is_usable = np.isfinite(weights) & (weights >= 0)
    if not is_usable.all():
        row = int(np.argmin(is_usable))
        raise InputError(f"sample_weight must be finite and at least 0, got {weights[row]} at index {row}")
    if not weights[is_positive].any() or not weights[~is_positive].any():
        raise InputError("sample_weight must be above 0 for some row of each class")
    return WeightedRanking(is_positive, scores, weights)


def _checked(y_true: ArrayLike, y_score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the positives, and the scores as float64. Refuses labels that are not both 0 and 1."""
    labels = np.asarray(y_true)
    scores = np.asarray(y_score, dtype=np.float64)
    if labels.ndim != 1 or labels.shape != scores.shape:
        raise InputError(f"y_true and y_score must be vectors of one length, got {labels.shape} and {scores.shape}")
    is_positive = labels == 1
    positives = np.count_nonzero(is_positive)
    negatives = np.count_nonzero(labels == 0)
    if positives + negatives != len(labels):
        other_labels = labels[~is_positive & (labels != 0)]
        raise InputError(f"y_true must hold only 0 and 1, got {other_labels[0]}")
    if not positives or not negatives:
        raise InputError(f"y_true needs both classes, got {positives} positives in {len(labels)} rows")
    return is_positive, scores


def _best_corners(misses: np.ndarray, alarms: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """For each of the ascending costs c, the last index at which c * misses + (1 - c) * alarms is least."""
    if len(misses) * len(costs) <= _MOST_PAIRS_AT_ONCE or len(costs) == 1:
        losses = costs[:, None] * misses + (1 - costs[:, None]) * alarms
        is_best = losses <= losses.min(axis=1, keepdims=True) * TIE
        from_the_end = is_best[:, ::-1].argmax(axis=1)
        return len(misses) - 1 - from_the_end
    # The best corner falls as the cost rises, so the middle cost's corner splits the corners between the other costs.
    middle = len(costs) // 2
    corner = _best_corners(misses, alarms, costs[middle : middle + 1]).item()
    of_lower_costs = corner + _best_corners(misses[corner:], alarms[corner:], costs[:middle])
    of_higher_costs = _best_corners(misses[: corner + 1], alarms[: corner + 1], costs[middle + 1 :])
    return np.concatenate([of_lower_costs, [corner], of_higher_costs])


def _kernel_sums(scores: np.ndarray, points: np.ndarray) -> np.ndarray:
    """At each point, the sum over the scores of a Gaussian kernel of height 1."""
    width = BANDWIDTH * math.sqrt(2)
    scaled_scores = scores / width
    return np.array([np.exp(-np.square(scaled_scores - point)).sum() for point in points / width])


def _binned_kernel_sums(sorted_scores: np.ndarray, points: np.ndarray) -> np.ndarray:
    """As `_kernel_sums`, for scores in [0, 1], from a second-order expansion around the mean of each bin."""
    bin_edges = np.arange(_DENSITY_BINS) / _DENSITY_BINS
    starts = np.unique(np.searchsorted(sorted_scores, bin_edges))
    starts = starts[starts < len(sorted_scores)]
    counts = np.diff(starts, append=len(sorted_scores))
    means = np.add.reduceat(sorted_scores, starts) / counts
    spreads = (np.add.reduceat(np.square(sorted_scores), starts) - counts * means**2) / BANDWIDTH**2
    sums = []
    for point in points:
        squared_distances = np.square((means - point) / BANDWIDTH)
        corrected_counts = counts + (squared_distances - 1) * spreads / 2
        sums.append((np.exp(-squared_distances / 2) * corrected_counts).sum())
    return np.array(sums)
