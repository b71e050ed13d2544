"""The rows for which several limited actions compete."""

from dataclasses import dataclass, replace

import numpy as np

from .queues import Queues

# Gains that differ by less than this share of a row's greatest are a tie, as rounding alone could order them.
_TIE = 1e-10


@dataclass(frozen=True, eq=False)
class Contest:
    """The rows that are still undecided, and the quotas that are left for them."""

    # The number of each of these rows among all the rows.
    rows: np.ndarray
    weights: np.ndarray
    # As (limited actions, rows): what an action gains over the row's fallback, or -inf if it is ruled out.
    gains: np.ndarray
    limited: tuple[Queues, ...]

    @property
    def open_choices(self) -> int:
        """How many pairs of a row and a limited action are not ruled out."""
        return int(np.count_nonzero(self.gains > -np.inf))

    def net_gains(self, prices: list[np.ndarray]) -> np.ndarray:
        """The gains, less the price of each row's queue. `prices` holds an array for each limited action."""
        paid = [by_queue[queues.of_row] for by_queue, queues in zip(prices, self.limited, strict=True)]
        return self.gains - paid

    def may_be_best(self, lower: list[np.ndarray], upper: list[np.ndarray]) -> np.ndarray:
        """A mask of the choices that may be best at prices within these bounds. Its last line is for the fallback."""
        assured_gains = self.net_gains(upper).max(axis=0, initial=0)
        gains_to_match = assured_gains - _TIE * self.gains.max(axis=0, initial=0)
        return np.vstack([self.net_gains(lower) >= gains_to_match, gains_to_match <= 0])

    def preferred(self, prices: list[np.ndarray]) -> np.ndarray:
        """The number of the first of each row's best choices at these prices."""
        return self.may_be_best(prices, prices).argmax(axis=0)

    def narrowed(self, is_open: np.ndarray, is_given: np.ndarray) -> "Contest":
        """The contest once some choices are made. Both masks are shaped as `gains`, and a row with none open leaves."""
        kept = np.flatnonzero(is_open.any(axis=0))
        limited = []
        for queues, gets_action in zip(self.limited, is_given, strict=True):
            quotas_left = (queues.quotas - queues.sizes(self.weights * gets_action)).clip(0)
            limited.append(Queues.whole(queues.action, queues.of_row[kept], quotas_left))
        gains = np.where(is_open.take(kept, axis=1), self.gains.take(kept, axis=1), -np.inf)
        return Contest(self.rows[kept], self.weights[kept], gains, tuple(limited))

    def renumbered(self) -> "Contest":
        """The contest with its queues in the order of their first rows, so that no tie goes by their former numbers."""
        limited = []
        for queues in self.limited:
            _, first_rows, codes = np.unique(queues.of_row, return_index=True, return_inverse=True)
            first_rows, of_row = np.unique(first_rows[codes], return_inverse=True)
            limited.append(Queues.whole(queues.action, of_row, queues.quotas[queues.of_row[first_rows]]))
        return replace(self, limited=tuple(limited))
