"""A limit over some rows. The rows that share its room, such as those of one day, are a queue."""

from dataclasses import dataclass, replace

import numpy as np

from .capacity import Limit

_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Queues:
    """The queues for one limited action."""

    action: int
    # The number of each row's queue.
    of_row: np.ndarray
    # How many real rows of each whole queue may get the action.
    whole_room: np.ndarray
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
        """Without `portions`, the rows are whole queues."""
        sizes = np.bincount(of_row, weights)
        portions = np.ones(len(sizes)) if portions is None else portions
        room = limit.room(sizes / portions.clip(_TINY))
        # Weights below 1 count no real rows, so there is no whole row to round down to.
        if weights is None or not ((weights > 0) & (weights < 1)).any():
            room = np.floor(room + 1e-9)
        return cls(action, of_row, room, portions)

    @property
    def room(self) -> np.ndarray:
        """How much weight of these rows each queue has room for."""
        return self.whole_room * self.portions

    def sizes(self, weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.of_row, weights, len(self.portions))

    def room_share(self, weights: np.ndarray | None) -> float:
        """The share of all the rows that there is room for."""
        sizes = self.sizes(weights)
        return float(np.minimum(self.room, sizes).sum() / sizes.sum())

    def among(self, rows: np.ndarray, weights: np.ndarray | None) -> "Queues":
        """The queues of some of the rows, which are a smaller portion of each. `weights` are those of all."""
        some = replace(self, of_row=self.of_row[rows])
        kept = some.sizes(None if weights is None else weights[rows]) / self.sizes(weights).clip(_TINY)
        return replace(some, portions=self.portions * kept)

    def in_turn(self, gains: np.ndarray) -> np.ndarray:
        """The rows by queue, and in each by falling gain. Those with a gain of -inf are left out."""
        # Shuffled, so that a tie does not favour the top of a sorted file.
        rows = np.random.default_rng(0).permutation(np.flatnonzero(gains > -np.inf))
        return rows[np.lexsort((-gains[rows], self.of_row[rows]))]

    def ahead(self, turns: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """For the rows `in_turn`: the sum of the amounts of those before each in its queue."""
        queues, sums = self.of_row[turns], np.append(0, np.cumsum(amounts[turns]))
        return sums[:-1] - sums[np.searchsorted(queues, queues)]

    def fill(self, gains: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The part of each row that fits, if rows enter their queue by falling gain. The last may fit in part."""
        turns, parts = self.in_turn(gains), np.zeros(len(gains))
        room_left, needed = self.room[self.of_row[turns]] - self.ahead(turns, weights), weights[turns]
        fitting = np.where(room_left > 1e-9, room_left / needed.clip(_TINY), 0)
        parts[turns] = np.where(room_left >= needed - 1e-9, 1, fitting)
        return parts
