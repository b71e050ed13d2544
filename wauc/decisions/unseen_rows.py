"""The probability that a sampled row fits its queue's quota, behind the rows that were seen and those that were not.

The number of unseen rows ahead of a row is negative binomial. All queues together give the rate, and the row's own
queue moves that rate as far as queues are found to differ (an empirical Bayes estimate).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from .queues import Queues

# Queues are compared on at least this many of the average queue's best rows.
_ROWS_COMPARED = 2
# Queues are taken to differ by at least this relative variance, which keeps the prior's shape finite.
_LEAST_VARIANCE = 1e-4
# Keeps a divisor above 0.
_TINY = 1e-12


def chances_of_fitting(queues: Queues, gains: np.ndarray, weights: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each row's probability of a place in its whole queue, where places go by falling gain.

    `weights` is how many real rows each row stands for, and `seen` is how many real rows it is itself.
    """
    model = _UnseenRows(queues, gains, weights, seen)
    # The model gives the quota that is used in all more surely than a sum over a few heavy rows does.
    return _scaled_to_use(model.quota_used(), model.chances(), weights, is_heavy=weights > seen)


def expected_quota_left(quota: np.ndarray, shape: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The mean of max(quota - count, 0), for a negative binomial count of this shape and mean."""
    success = shape / (shape + mean)

    def chance_of_at_most(count: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return np.where(count >= 0, betainc(shape, count.clip(0) + 1, success), 0)

    most = np.floor(quota)
    return quota * chance_of_at_most(most, shape) - mean * chance_of_at_most(most - 1, shape + 1)


class _Gamma(NamedTuple):
    """A gamma distribution of the amount of unseen rows."""

    shape: np.ndarray
    mean: np.ndarray


class _UnseenRows:
    """A model of the rows that a sample lacks. Amounts of rows are on the scale of the sample unless said otherwise."""

    def __init__(self, queues: Queues, gains: np.ndarray, weights: np.ndarray, seen: np.ndarray) -> None:
        self.queues = queues
        self.seen = seen
        self.portions = queues.portions.clip(_TINY)
        self.wants_place = (gains > 0) & (seen > 0)
        # How many unseen rows each row tells of.
        self.unseen = (weights - seen * self.portions[queues.of_row]).clip(0)
        self.total_unseen = max(self.unseen.sum(), _TINY)

        # Shuffled, so that a tie does not favour the top of a sorted file.
        shuffled = np.random.default_rng(0).permutation(len(gains))
        self.best_first = shuffled[np.argsort(-gains[shuffled], kind="stable")]
        self.ranks = np.argsort(self.best_first)

        best_rows = self._best_rows(weights)
        by_queue = self._real_unseen_by_queue(weights) * self.portions
        self.unseen_by_queue = self._follow_unthinned_rows(by_queue, best_rows, thinned=weights - seen)
        self.prior_shape = 1 / self._variance_between_queues(best_rows)

        # For each row, over the better rows of all queues: how many unseen rows there are,
        self.unseen_ahead = self._ahead_in_all_queues(self.unseen).clip(_TINY)
        # how many of them one row of the sample tells of,
        self.units = (self._ahead_in_all_queues(self.unseen**2) / self.unseen_ahead).clip(_TINY)
        # and how many of them come in one lump.
        self.lumps = (self._ahead_in_all_queues(self.unseen * seen) / self.unseen_ahead).clip(1)

    def chances(self) -> np.ndarray:
        """Each row's probability of a place: how much of the quota it is expected to use, for each real row in it."""
        queues = self.queues
        turns = queues.in_turn(np.where(self.wants_place, -self.ranks, -np.inf))
        quota_after_seen = queues.whole_quotas[queues.of_row[turns]] - queues.ahead(turns, self.seen)
        found_ahead = queues.ahead(turns, self.unseen) + self.unseen[turns]

        may_fit = quota_after_seen > 0
        rows = turns[may_fit]
        quota_left = quota_after_seen[may_fit]
        queue_numbers = queues.of_row[rows]
        lumps = self.lumps[rows]
        seen = self.seen[rows]

        usual_ahead = self.unseen_by_queue[queue_numbers] * self.unseen_ahead[rows] / self.total_unseen
        ahead = self._posterior(found_ahead[may_fit], usual_ahead, self.units[rows])
        real_lumps_ahead = ahead.mean / self.portions[queue_numbers] / lumps
        left_before = expected_quota_left(quota_left / lumps, ahead.shape, real_lumps_ahead)
        left_after = expected_quota_left((quota_left - seen) / lumps, ahead.shape, real_lumps_ahead)
        chances = np.zeros(len(self.seen))
        chances[rows] = ((left_before - left_after) * lumps / seen).clip(0, 1)
        return chances

    def quota_used(self) -> float:
        """How much of all the quotas is expected to be used."""
        queues = self.queues
        found = queues.sizes(self.unseen * self.wants_place)
        usual = self.unseen_by_queue * self.unseen[self.wants_place].sum() / self.total_unseen
        wanting = self._posterior(found, usual, self.units[self.wants_place].max(initial=_TINY))
        quota_after_seen = queues.whole_quotas - queues.sizes(self.seen * self.wants_place)
        unused = expected_quota_left(quota_after_seen, wanting.shape, wanting.mean / self.portions)
        return float(queues.portions @ (queues.whole_quotas - unused))

    def _posterior(self, found: np.ndarray, usual: np.ndarray, unit: np.ndarray) -> _Gamma:
        """A queue's amount of unseen rows, from a gamma prior around the `usual` amount, and the amount `found`."""
        shape = self.prior_shape + found / unit
        return _Gamma(shape, mean=usual * shape / (self.prior_shape + usual / unit))

    def _ahead_in_all_queues(self, amounts: np.ndarray) -> np.ndarray:
        """For each row, the sum of the amounts of all better rows. Half of the row's own amount is ahead of it too."""
        return np.cumsum(amounts[self.best_first])[self.ranks] - amounts / 2

    def _best_rows(self, weights: np.ndarray) -> np.ndarray:
        """The rows on which queues are compared: those that would fill the quotas, or enough to tell of unseen ones."""
        to_fill = np.searchsorted(np.cumsum(weights[self.best_first]), self.queues.quotas.sum())
        queue_count = np.count_nonzero(self.queues.sizes(weights))
        unseen_for_each_row = np.average(self.unseen, weights=self.unseen + _TINY)
        unseen_needed = _ROWS_COMPARED * queue_count * unseen_for_each_row
        to_tell = np.searchsorted(np.cumsum(self.unseen[self.best_first]), unseen_needed)
        return self.best_first[: max(to_fill, to_tell) + 1]

    def _real_unseen_by_queue(self, weights: np.ndarray) -> np.ndarray:
        """How many real rows each queue lacks, shrunk to the mean as far as luck in thinning explains the spread."""
        has_rows = self.queues.sizes(weights) > 0
        totals = self.queues.sizes(self.unseen) / self.portions
        mean = totals[has_rows].mean()
        variance = totals[has_rows].var()
        thinning_variances = self.queues.sizes(weights * (weights - self.seen)) / self.portions
        real_share = max(1 - thinning_variances[has_rows].mean() / variance, 0) if variance else 0
        return np.where(has_rows, mean + real_share * (totals - mean), 0)

    def _follow_unthinned_rows(self, totals: np.ndarray, best_rows: np.ndarray, thinned: np.ndarray) -> np.ndarray:
        """The totals, shifted to the queues with many good unthinned rows, as far as good thinned rows go with those.

        A day with many likely positives tends to have many likely negatives too, which thinning hides.
        """
        from scipy.optimize import nnls

        queue_numbers = self.queues.of_row[best_rows]
        good_unthinned = np.bincount(queue_numbers, thinned[best_rows] == 0, len(totals))
        good_thinned = np.bincount(queue_numbers, thinned[best_rows], len(totals))
        predictors = np.column_stack([totals, good_unthinned])
        coefficients, _ = nnls(predictors, good_thinned)
        fitted = predictors @ coefficients
        if not fitted.any():
            return totals
        return fitted * totals.sum() / fitted.sum()

    def _variance_between_queues(self, best_rows: np.ndarray) -> float:
        """The relative variance of the queues' rates of high gains, beyond chance, by the method of moments."""
        totals = self.unseen_by_queue
        found = np.bincount(self.queues.of_row[best_rows], self.unseen[best_rows], len(totals))
        usual = totals * found.sum() / max(totals.sum(), _TINY)
        beyond_chance = np.square(found - usual).sum() - np.square(self.unseen[best_rows]).sum()
        return max(beyond_chance / max(np.square(usual).sum(), _TINY), _LEAST_VARIANCE)


def _scaled_to_use(quota_used: float, chances: np.ndarray, weights: np.ndarray, is_heavy: np.ndarray) -> np.ndarray:
    """The chances, with those of heavy rows scaled to take what the other rows leave of the quota that is used."""
    used_by_light = weights[~is_heavy] @ chances[~is_heavy]
    used_by_heavy = weights[is_heavy] @ chances[is_heavy]
    if used_by_heavy > 0:
        left_for_heavy = max(quota_used - used_by_light, 0)
        chances = np.where(is_heavy, np.minimum(chances * left_for_heavy / used_by_heavy, 1), chances)
    # The light rows alone may use too much.
    shrinkage = min(max(quota_used, 0) / max(weights @ chances, _TINY), 1)
    return chances * shrinkage
