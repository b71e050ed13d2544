"""Finds the values of a column of numbers that have a risk of their own, unlike that of the values beside them.

A *code*, such as -9 or 999, stands for something other than an amount. A *spike*, such as the 0 of all who have no
debt, is an amount that far more rows have than its neighbours.
"""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, xlogy

from ..precision import as_written
from ..weights import capped, relative_weights

# A column with no more distinct values than this has no spikes, as each of its values is common.
FEW_VALUES = 12
# A larger table is sampled.
_MOST_ROWS = 100_000
# A special value has at least so many rows, and this share of the rows.
_LEAST_ROWS = 10
_LEAST_SHARE = 0.002
# The most of each kind that a column gets.
_MOST_CODES = 8
_MOST_SPIKES = 3
# A spike has this many times the rows of the usual value among so many on each side. One that is no code also has
# this share of the rows.
_SPIKE_HEIGHT = 4
_NEIGHBOURING_VALUES = 5
_LEAST_SHARE_OF_A_SPIKE = 0.02
# Values lie apart from the others beyond a gap of this many usual steps, which is also this share of the others' range.
_GAP_IN_STEPS = 3
_GAP_IN_RANGES = 0.03
# A value is compared with this share of the rows, which are those nearest to it.
_NEAREST_SHARE = 1 / 8
# A value has its own risk if chance gives such a difference this rarely. One outside the amounts needs less evidence.
_BY_CHANCE = 0.002
_BY_CHANCE_OUTSIDE = 0.05
# Negative numbers are codes only if there are this many times as many values that are not negative.
_AMOUNTS_FOR_A_NEGATIVE = 5
# How codes are written: 97, 999, 9998, 999.9, 88 and 777, with either sign; and -1 and -9.
_FORM_OF_A_CODE = re.compile(r"-?(9[5-9]|99+\d|999+\.9+|88+|77+)|-(1|9|99\.9+)")


@dataclass(frozen=True)
class _Tally:
    """A column's distinct values in order, with the rows that have each."""

    values: np.ndarray
    # As (values, classes).
    by_class: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> "_Tally":
        step = len(values) // _MOST_ROWS + 1
        values = values[::step]
        labels = labels[::step].astype(np.intp)
        weights = np.ones(len(values)) if weights is None else weights[::step]
        counts = ~np.isnan(values) & (weights > 0)
        distinct, places = np.unique(values[counts], return_inverse=True)
        classes = int(labels.max(initial=0)) + 1
        by_class = np.bincount(places * classes + labels[counts], weights[counts], len(distinct) * classes)
        return cls(distinct, by_class.reshape(-1, classes))

    @property
    def sizes(self) -> np.ndarray:
        return self.by_class.sum(axis=1)

    def common(self, least_share: float) -> np.ndarray:
        """The places of the values that have enough rows, the commonest first."""
        sizes = self.sizes
        places = np.flatnonzero(sizes >= max(_LEAST_ROWS, least_share * sizes.sum()))
        return places[np.argsort(-sizes[places], kind="stable")]

    def is_spike(self, place: int) -> bool:
        """Whether far more rows have a value than have those beside it."""
        if len(self.values) <= FEW_VALUES:
            return False
        below = self.by_class[max(place - _NEIGHBOURING_VALUES, 0) : place]
        above = self.by_class[place + 1 : place + 1 + _NEIGHBOURING_VALUES]
        usual_size = max(np.median(side.sum(axis=1)) for side in (below, above) if len(side))
        return bool(self.by_class[place].sum() >= _SPIKE_HEIGHT * usual_size)

    def with_own_risk(self, by_chance: dict[int, float]) -> list[float]:
        """Those of some values whose classes differ from the classes of the nearest rows with none of these values.

        `by_chance` has each value's place, with the p-value that the difference must be below.
        """
        places = list(by_chance)
        others = np.delete(np.arange(len(self.values)), places)
        if not places or not len(others):
            return []
        sizes = self.sizes[others]
        special = []
        for place in places:
            nearest_first = np.argsort(np.abs(others - place), kind="stable")
            enough = np.searchsorted(np.cumsum(sizes[nearest_first]), _NEAREST_SHARE * sizes.sum()) + 1
            nearest = self.by_class[others[nearest_first[:enough]]].sum(axis=0)
            if _chance_of_difference(np.stack([self.by_class[place], nearest])) < by_chance[place]:
                special.append(float(self.values[place]))
        return special


def find_codes(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, is_monotone: bool = False
) -> list[float]:
    """The codes among a column's values that have enough rows and a risk of their own, in order.

    A code stands outside a monotone column's order. So there, a value that may be a real amount is never taken for one.
    """
    weights = relative_weights(weights, labels)
    tally = _Tally.of(values, labels, None if weights is None else capped(weights, labels))
    common = tally.common(_LEAST_SHARE)
    if not len(common):
        return []
    written = as_written(tally.values[common])
    has_form = np.zeros(len(tally.values), bool)
    has_form[common] = [bool(_FORM_OF_A_CODE.fullmatch(f"{value:.15g}")) for value in written]
    is_common = np.zeros(len(tally.values), bool)
    is_common[common] = True
    is_outside = _outside_the_amounts(tally.values, is_common, has_form)
    by_chance = {}
    for place in common.tolist():
        if is_monotone and not (is_outside[place] and (has_form[place] or tally.values[place] < 0)):
            continue
        if is_outside[place]:
            by_chance[place] = _BY_CHANCE_OUTSIDE
        elif has_form[place] and tally.is_spike(place):
            by_chance[place] = _BY_CHANCE
    return sorted(tally.with_own_risk(by_chance)[:_MOST_CODES])


def find_spikes(values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> list[float]:
    """The spikes among a column's values that have a risk of their own. A usual row's weight is about 1.

    A common 0 counts as a spike however common 1 is, as it often means "none".
    """
    tally = _Tally.of(values, labels, weights)
    common = tally.common(_LEAST_SHARE_OF_A_SPIKE).tolist()
    places = [place for place in common if tally.values[place] == 0 or tally.is_spike(place)]
    return tally.with_own_risk(dict.fromkeys(places, _BY_CHANCE))[:_MOST_SPIKES]


def _outside_the_amounts(distinct: np.ndarray, is_common: np.ndarray, has_form: np.ndarray) -> np.ndarray:
    """A mask of the few lowest and highest values that cannot be amounts, by their sign or their distance."""
    is_outside = np.zeros(len(distinct), bool)
    amounts = distinct[~has_form]
    if len(amounts) < 2:
        return is_outside
    has_many_values = len(amounts) > FEW_VALUES
    step = np.median(np.diff(amounts))
    # The range of the usual amounts, whatever few values lie at either end.
    ends = min(_MOST_CODES, len(amounts) // 4)
    usual_range = amounts[-1 - ends] - amounts[ends]
    least_gap = max(_GAP_IN_STEPS * step, _GAP_IN_RANGES * usual_range)
    gaps = np.diff(distinct)
    is_low_code = has_form | (distinct == 0) | ((distinct < 0) & (distinct == distinct.round()))

    for count in range(1, min(_MOST_CODES, len(distinct) - 2) + 1):
        lowest = slice(None, count)
        highest = slice(-count, None)
        for outer, gap, may_be_code in ((lowest, gaps[count - 1], is_low_code), (highest, gaps[-count], has_form)):
            is_far = has_many_values and gap > 2 * usual_range and is_common[outer].all()
            if is_far or (gap >= least_gap and may_be_code[outer].all()):
                is_outside[outer] = True

    # Below many amounts, a few negative whole numbers are codes even with no gap.
    negatives = np.count_nonzero(distinct < 0)
    are_few = negatives <= min(_MOST_CODES, (len(distinct) - negatives) / _AMOUNTS_FOR_A_NEGATIVE)
    if are_few and is_low_code[:negatives].all() and is_common[:negatives].all():
        is_outside[:negatives] = True
    return is_outside


def _chance_of_difference(counts: np.ndarray) -> float:
    """The p-value of the G-test that two sets of rows have the same classes, from their counts as (2, classes)."""
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = 2 * xlogy(counts, counts / expected).sum()
    return float(chdtrc(max(counts.shape[1] - 1, 1), max(statistic, 0)))
