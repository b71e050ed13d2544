"""What a model saved on the test rows, for `monitor` to compare with."""

from dataclasses import astuple, dataclass, field, replace

import numpy as np

from ..comparison.comparison import Comparison
from ..comparison.intervals import Resampler, interval, share_saved
from ..comparison.result import Result
from ..decisions.cost_sets import CostSet
from ..decisions.pricing import PricedRows

# The multiples of the study's capacity at which the saving is measured too.
_MULTIPLES = 2 ** np.arange(-8, 8.5, 0.5)


@dataclass(frozen=True)
class Promise:
    """The saving over the best constant decision."""

    # The action that the saving is over.
    constant: int
    # Per row, and as a share; each with the ends of its interval.
    saved: list[float]
    share_saved: list[float]
    flagged: float
    # The mean fn, fp, tp and tn, unless each row has its own.
    prices: list[float]
    in_money: bool
    # What was still lost per row, with the ends of its interval. Models of format 4 did not keep it.
    loss: list[float] | None = None
    # Under one limit: the share of the test rows that it had room for.
    room: float | None = None
    # Under one limit, for more and less room: that share, then `flagged`, `saved`, `share_saved` and any `loss`.
    by_room: list[list[float]] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, comparison: Comparison, winner: Result) -> "Promise":
        test = comparison.test
        (tn, fp), (fn, tp) = comparison.costs.cost_set.matrix.tolist()
        saved, share = (list(astuple(winner.intervals[name])) for name in ("deployed_gain", "deployed_saved"))
        constant, costs = test.best_constant(), comparison.costs
        resample = Resampler.of(comparison)
        scores = winner.scores["val"], winner.scores["test"]
        losses = list(map(winner.rule.losses, (comparison.validation, test), scores))
        loss = list(astuple(interval(resample({0: losses}))))
        promise = cls(constant, saved, share, winner.row["flagged"], [fn, fp, tp, tn], costs.in_money, loss)
        if len(costs.limits) != 1 or costs.live:
            return promise
        return replace(promise, room=_room_share(test), by_room=_by_room(comparison, winner, constant, resample))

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
        saved, share_of_cost, loss = savings[:3], savings[3:6], savings[6:]
        return replace(self, room=share, flagged=flagged, saved=saved, share_saved=share_of_cost, loss=loss or None)


def _by_room(comparison: Comparison, winner: Result, constant: int, resample: Resampler) -> list[list[float]]:
    splits = comparison.validation, comparison.test
    without = resample({0: [rows.losses_always(constant) for rows in splits]})
    scores = winner.scores["val"], winner.scores["test"]
    preferences = list(map(winner.rule.preferences_of, splits, scores))
    curve: dict[float, list[float]] = {}
    for multiple in (0, *_MULTIPLES, np.inf):
        scaled = [_with_room_times(multiple, rows) for rows in splits]
        if (share := _room_share(scaled[-1])) not in curve:
            decisions = list(map(PricedRows.allot, scaled, preferences))
            lost = resample({0: list(map(PricedRows.losses, splits, decisions))})
            savings = *astuple(interval(without, lost)), *astuple(share_saved(lost, without)), *astuple(interval(lost))
            curve[share] = [comparison.test.workload(decisions[-1], constant)["flagged"], *savings]
    return [[share, *curve[share]] for share in sorted(curve)]


def _room_share(rows: PricedRows) -> float:
    return rows.queues[0].room_share(rows.places)


def _with_room_times(multiple: float, rows: PricedRows) -> PricedRows:
    (queues,) = rows.queues
    room = np.full(len(queues.portions), np.inf) if np.isinf(multiple) else queues.whole_room * multiple
    if len(room) == 1:
        # Many days may have half a row of room on average, but one file has whole rows.
        room = np.floor(room + 1e-9)
    return replace(rows, queues=(replace(queues, whole_room=room),))
