"""A limit applied to rows. A queue is the rows that share one quota, such as the rows of one day."""

from dataclasses import dataclass, replace

import numpy as np

from .capacity import ROUNDING, Limit

# Keeps a divisor above 0.
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Queues:
    """The queues for one limited action."""

    action: int
    # The number of each row's queue.
    of_row: np.ndarray
    # How many real rows of each whole queue may get the action.
    whole_quotas: np.ndarray
    # The part of each queue's real rows that these rows, with their weights, stand for.
    portions: np.ndarray

    @classmethod
    def of(
        cls,
        limit: Limit,
        action: int,
        of_row: np.ndarray,
        weights: np.ndarray | None = None,
        portions: np.ndarray | None = None,
    ) -> "Queues":
        """The queues under a limit, from each row's queue number. Without `portions`, the rows are whole queues."""
        sizes = np.bincount(of_row, weights)
        if portions is None:
            portions = np.ones(len(sizes))
        quotas = limit.quotas(sizes / portions.clip(_TINY))
        # Weights below 1 count no real rows, so there is no whole row to round down to.
        has_fractional_rows = weights is not None and ((weights > 0) & (weights < 1)).any()
        if not has_fractional_rows:
            quotas = np.floor(quotas + ROUNDING)
        return cls(action, of_row, quotas, portions)

    @classmethod
    def whole(cls, action: int, of_row: np.ndarray, quotas: np.ndarray) -> "Queues":
        """Queues with these quotas, whose rows are all here."""
        return cls(action, of_row, quotas, np.ones(len(quotas)))

    @property
    def quotas(self) -> np.ndarray:
        """For each queue, how much weight of these rows may get the action."""
        return self.whole_quotas * self.portions

    def sizes(self, weights: np.ndarray | None) -> np.ndarray:
        """The total weight of each queue's rows, or their number if there are no weights."""
        return np.bincount(self.of_row, weights, len(self.portions))

    def quota_share(self, weights: np.ndarray | None) -> float:
        """The share of all the rows that the quotas can hold."""
        sizes = self.sizes(weights)
        return float(np.minimum(self.quotas, sizes).sum() / sizes.sum())

    def among(self, rows: np.ndarray, weights: np.ndarray | None) -> "Queues":
        """The queues of some of the rows, which are a smaller portion of each queue. `weights` covers all the rows."""
        subset = replace(self, of_row=self.of_row[rows])
        subset_weights = None if weights is None else weights[rows]
        kept_shares = subset.sizes(subset_weights) / self.sizes(weights).clip(_TINY)
        return replace(subset, portions=self.portions * kept_shares)

    def in_turn(self, gains: np.ndarray) -> np.ndarray:
        """The row numbers, sorted by queue and then by falling gain. Rows with a gain of -inf are left out."""
        # Shuffled, so that a tie does not favour the top of a sorted file.
        rows = np.random.default_rng(0).permutation(np.flatnonzero(gains > -np.inf))
        return rows[np.lexsort((-gains[rows], self.of_row[rows]))]

    def ahead(self, turns: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """For each row of `turns`, from `in_turn`: the sum of the amounts of the rows before it in its queue."""
        queue_numbers = self.of_row[turns]
        sums_before = np.append(0, np.cumsum(amounts[turns]))
        queue_starts = np.searchsorted(queue_numbers, queue_numbers)
        return sums_before[:-1] - sums_before[queue_starts]

    def fill(self, gains: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The part of each row that fits, if rows enter their queue by falling gain. The last may fit in part."""
        turns = self.in_turn(gains)
        quota_left = self.quotas[self.of_row[turns]] - self.ahead(turns, weights)
        needed = weights[turns]
        fits_whole = quota_left >= needed - ROUNDING
        partial_fits = np.where(quota_left > ROUNDING, quota_left / needed.clip(_TINY), 0)
        parts = np.zeros(len(gains))
        parts[turns] = np.where(fits_whole, 1, partial_fits)
        return parts
