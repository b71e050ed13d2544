"""What a model saved on the test rows, for `monitor` to compare with."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ..comparison.comparison import Comparison
from ..comparison.intervals import Interval, interval, share_saved
from ..comparison.resampler import Resampler
from ..comparison.result import Result
from ..decisions.cost_sets import CostSet
from ..decisions.pricing import PricedRows

# The multiples of the study's capacity at which the saving is measured too.
_MULTIPLES = (0, *2 ** np.arange(-8, 8.5, 0.5), np.inf)
# The fields that have another name in model.json.
_STORED_NAMES = {"capacity_share": "room", "capacity_curve": "by_room"}
# Where each figure lies in a point of the capacity curve.
_CAPACITY_SHARE = 0
_FLAGGED = 1
_SAVED = slice(2, 5)
_SHARE_SAVED = slice(5, 8)
_LOSS = slice(8, 11)


@dataclass(frozen=True)
class Promise:
    """What the test rows saved over the best constant decision. An interval is a list of its value, low and high."""

    # The constant decision's action.
    constant: int
    # The intervals of the saving per row, and as a share of the cost.
    saved: list[float]
    share_saved: list[float]
    # The share of the rows that were flagged.
    flagged: float
    # The mean fn, fp, tp and tn, unless each row has its own.
    prices: list[float]
    in_money: bool
    # The interval of what was still lost per row. Models of format 4 did not keep it.
    loss: list[float] | None = None
    # Under one limit: the capacity, as a share of the test rows.
    capacity_share: float | None = None
    # Under one limit: a point for each of many capacities, with that share, `flagged`, `saved`, `share_saved` and
    # any `loss`.
    capacity_curve: list[list[float]] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, comparison: Comparison, winner: Result) -> "Promise":
        """The promise of a measured comparison's winner."""
        costs = comparison.costs
        (tn, fp), (fn, tp) = costs.cost_set.matrix.tolist()
        resample = Resampler.of(comparison)
        losses = [
            winner.rule.losses(comparison.validation, winner.scores["val"]),
            winner.rule.losses(comparison.test, winner.scores["test"]),
        ]
        promise = cls(
            constant=comparison.test.best_constant(),
            saved=_as_list(winner.intervals["deployed_gain"]),
            share_saved=_as_list(winner.intervals["deployed_saved"]),
            flagged=winner.row["flagged"],
            prices=[fn, fp, tp, tn],
            in_money=costs.in_money,
            loss=_as_list(interval(resample({0: losses}))),
        )
        if len(costs.limits) != 1 or costs.live:
            return promise
        curve = _capacity_curve(comparison, winner, promise.constant, resample)
        return replace(promise, capacity_share=_capacity_share(comparison.test), capacity_curve=curve)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Promise":
        """The promise of an entry of model.json."""
        field_names = {stored_name: name for name, stored_name in _STORED_NAMES.items()}
        return cls(**{field_names.get(key, key): value for key, value in stored.items()})

    def to_json(self) -> dict[str, Any]:
        """The promise's entry in model.json."""
        return {_STORED_NAMES.get(name, name): value for name, value in asdict(self).items()}

    @property
    def cost_set(self) -> CostSet:
        """The mean prices, as a cost set of one value."""
        fn, fp, tp, tn = self.prices
        stake = fn - tp + fp - tn
        return CostSet(np.array([(fn - tp) / stake]), "", np.array([stake]), (tp, tn))

    def at_capacity(self, share: float) -> "Promise | None":
        """What the test rows saved with a capacity of this share of them. None if that was not measured."""
        if not self.capacity_curve:
            return None
        by_figure = np.array(self.capacity_curve).T
        with np.errstate(invalid="ignore"):
            point = [float(np.interp(share, by_figure[_CAPACITY_SHARE], values)) for values in by_figure]
        return replace(
            self,
            capacity_share=share,
            flagged=point[_FLAGGED],
            saved=point[_SAVED],
            share_saved=point[_SHARE_SAVED],
            loss=point[_LOSS] or None,
        )


def _as_list(figure: Interval) -> list[float]:
    return [figure.value, figure.low, figure.high]


def _capacity_curve(comparison: Comparison, winner: Result, constant: int, resample: Resampler) -> list[list[float]]:
    """The winner's figures under multiples of the study's capacity, from the least to the most."""
    validation = comparison.validation
    test = comparison.test
    without_model = resample({0: [validation.losses_always(constant), test.losses_always(constant)]})
    validation_preferences = winner.rule.preferences_of(validation, winner.scores["val"])
    test_preferences = winner.rule.preferences_of(test, winner.scores["test"])
    points: dict[float, list[float]] = {}
    for multiple in _MULTIPLES:
        scaled_test = _with_capacity_times(multiple, test)
        share = _capacity_share(scaled_test)
        if share in points:
            continue
        validation_decisions = _with_capacity_times(multiple, validation).allot(validation_preferences)
        test_decisions = scaled_test.allot(test_preferences)
        with_model = resample({0: [validation.losses(validation_decisions), test.losses(test_decisions)]})
        points[share] = [
            share,
            test.workload(test_decisions, constant)["flagged"],
            *_as_list(interval(without_model, with_model)),
            *_as_list(share_saved(with_model, without_model)),
            *_as_list(interval(with_model)),
        ]
    return [points[share] for share in sorted(points)]


def _capacity_share(rows: PricedRows) -> float:
    """The share of these rows that their one limit admits."""
    (queues,) = rows.queues
    return queues.quota_share(rows.places)


def _with_capacity_times(multiple: float, rows: PricedRows) -> PricedRows:
    """The same rows, under a multiple of their one limit."""
    (queues,) = rows.queues
    capacities = np.full(len(queues.portions), np.inf) if np.isinf(multiple) else queues.whole_quotas * multiple
    if len(capacities) == 1:
        # Many days may each have a capacity of half a row on average, but one file has whole rows.
        capacities = np.floor(capacities + 1e-9)
    return replace(rows, queues=(replace(queues, whole_quotas=capacities),))
