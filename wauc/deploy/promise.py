"""What a model saved on the test rows, for `monitor` to compare with."""

from dataclasses import astuple, dataclass, field, replace

import numpy as np

from ..comparison.comparison import Comparison
from ..comparison.intervals import Resampler, interval, share_saved
from ..comparison.result import Result
from ..decisions.actions import FLAG, PASS
from ..decisions.capacity import carry_fractions, room_share
from ..decisions.cost_sets import CostSet

# The multiples of the study's capacity at which the saving is measured too.
_MULTIPLES = 2 ** np.arange(-8, 8.5, 0.5)


@dataclass(frozen=True)
class Promise:
    """The saving over the best constant decision."""

    flags_all: bool
    # Per row, and as a share; each with the ends of its interval.
    saved: list[float]
    share_saved: list[float]
    flagged: float
    # The mean fn, fp, tp and tn, unless each row has its own.
    prices: list[float]
    in_money: bool
    # Under a capacity: the share of the test rows that it had room for.
    room: float | None = None
    # Under a capacity, for more and less room: that share, then `flagged`, `saved` and `share_saved`.
    by_room: list[list[float]] | None = field(default=None, repr=False)
    # Under a cost table: the action that the saving is over.
    constant: int | None = None

    @classmethod
    def of(cls, comparison: Comparison, winner: Result) -> "Promise":
        test = comparison.test
        (tn, fp), (fn, tp) = comparison.costs.cost_set.matrix.tolist()
        saved, share = (list(astuple(winner.intervals[name])) for name in ("deployed_gain", "deployed_saved"))
        flags_all = test.best_constant() == FLAG
        promise = cls(flags_all, saved, share, winner.row["flagged"], [fn, fp, tp, tn], comparison.costs.in_money)
        if comparison.costs.table:
            return replace(promise, flags_all=False, constant=test.best_constant())
        if test.queues is None or test.room is None or comparison.costs.live:
            return promise
        sizes = np.bincount(test.queues, test.weights)
        return replace(promise, room=room_share(test.room, sizes), by_room=_by_room(comparison, winner, sizes))

    @property
    def cost_set(self) -> CostSet:
        fn, fp, tp, tn = self.prices
        stake = fn - tp + fp - tn
        return CostSet(np.array([(fn - tp) / stake]), "", np.array([stake]), (tp, tn))

    def with_room(self, share: float) -> "Promise | None":
        """What the test rows saved with room for this share of them. None if that was not measured."""
        if not self.by_room:
            return None
        shares, *figures = np.array(self.by_room).T
        with np.errstate(invalid="ignore"):
            flagged, *savings = (float(np.interp(share, shares, figure)) for figure in figures)
        return replace(self, room=share, flagged=flagged, saved=savings[:3], share_saved=savings[3:])


def _by_room(comparison: Comparison, winner: Result, sizes: np.ndarray) -> list[list[float]]:
    resample, splits = Resampler.of(comparison), {"val": comparison.validation, "test": comparison.test}
    passing = resample({0: [rows.losses_always(PASS) for rows in splits.values()]})
    priorities = {split: winner.rule.priorities_of(rows, winner.scores[split]) for split, rows in splits.items()}
    curve = {0.0: [0.0] * 7}
    for multiple in (*_MULTIPLES, np.inf):
        rooms = {split: _scaled(rows.room, multiple) for split, rows in splits.items()}
        share = room_share(rooms["test"], sizes)
        if share not in curve:
            flagged = {
                split: replace(rows, room=rooms[split]).admit(priorities[split]) for split, rows in splits.items()
            }
            lost = resample({0: [rows.losses(flagged[split]) for split, rows in splits.items()]})
            savings = *astuple(interval(passing, lost)), *astuple(share_saved(lost, passing))
            curve[share] = [comparison.test.mean(flagged["test"]), *savings]
    return [[share, *curve[share]] for share in sorted(curve)]


def _scaled(room: np.ndarray | None, multiple: float) -> np.ndarray:
    assert room is not None
    return np.full(len(room), np.inf) if np.isinf(multiple) else carry_fractions(room * multiple)
