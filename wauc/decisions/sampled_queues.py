"""What whole queues would decide, estimated from rows that are only a sample of each.

Giving a sample its part of each queue's room is biased where that part is a few rows. The best of a tenth of a day is
worse than the best of the day, and a thinned class crowds a few days while it is missing from the rest. So each row
gets its probability of fitting, behind the rows of its queue that were seen and those that were not. The number of
unseen rows ahead of it is negative binomial: all queues together give the rate, and the row's own queue moves that
rate as far as queues are found to differ (an empirical Bayes estimate).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc

from .actions import Decisions
from .allotment import allot, free_actions
from .prices import filling_prices
from .queues import Queues

# With room for this many of its rows in the average queue, a sample's own part of the room is as good.
_ENOUGH_ROWS = 30
# Queues are compared on at least this many of the average queue's best rows.
_ROWS_COMPARED = 2
_LEAST_VARIANCE, _TINY = 1e-4, 1e-12


def allot_sample(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray | None) -> Decisions:
    """As `allot`, for rows that may stand for others: each row's part is what it would get among all the real rows."""
    if not limited:
        return allot(expected, limited)
    weights = np.ones(len(expected)) if weights is None else weights
    seen = weights if are_counts(weights) else np.minimum(weights, 1)
    if any(_is_sparse(queues, weights, seen) for queues in limited):
        decisions = _estimated(expected, limited, weights, seen)
    else:
        decisions = allot(expected, limited, weights)
    return _ties_shared(decisions, expected, limited, weights) if weights.max() > 1 else decisions


def _estimated(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray, seen: np.ndarray) -> Decisions:
    # The limits choose in turn. Each reckons with the later ones at their average prices.
    rivals, left, parts = expected + filling_prices(expected, limited, weights), np.ones(len(expected)), {}
    for queues in limited:
        rivals[:, queues.action] = np.inf
        gains = rivals.min(axis=1) - expected[:, queues.action]
        if _is_sparse(queues, weights * left, seen * left):
            fitting = _chances_of_fitting(queues, gains, weights * left, seen * left)
        else:
            fitting = queues.fill(np.where(gains > 0, gains, -np.inf), weights * left)
        parts[queues.action] = left * fitting
        left = left * (1 - fitting)
    return Decisions(free_actions(expected, limited), parts)


def _ties_shared(
    decisions: Decisions, expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray
) -> Decisions:
    """Gives rows that cannot be told apart the same part, as the real rows behind them would come mixed."""
    alike = np.zeros(len(expected), int)
    for column in (*expected.T, *(queues.of_row for queues in limited)):
        codes = np.unique(column, return_inverse=True)[1]
        alike = np.unique(alike * len(codes) + codes, return_inverse=True)[1]
        if alike.max() == len(alike) - 1:
            return decisions
    sizes = np.bincount(alike, weights).clip(_TINY)
    parts = {action: (np.bincount(alike, weights * part) / sizes)[alike] for action, part in decisions.parts.items()}
    return Decisions(decisions.actions, parts)


def are_counts(weights: np.ndarray) -> bool:
    """Whether weights count identical rows, and so leave none unseen.

    Counts are whole numbers that take neighbouring values. The weights of a sample come from a few rates.
    """
    whole = weights.round()
    return bool(np.allclose(weights, whole, 1e-12) and (np.diff(np.unique(whole[whole > 1])) == 1).any())


def _is_sparse(queues: Queues, weights: np.ndarray, seen: np.ndarray) -> bool:
    """Whether real rows are missing from several queues whose room holds only a few of the sample's."""
    present = queues.sizes(weights) > 0
    unseen = weights - seen * queues.portions[queues.of_row]
    if np.count_nonzero(present) < 2 or unseen.sum() <= 1e-9 * weights.sum():
        return False
    return bool(queues.room[present].mean() < _ENOUGH_ROWS * np.average(weights, weights=unseen.clip(0)))


def _chances_of_fitting(queues: Queues, gains: np.ndarray, weights: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each row's probability of a place in its whole queue. `seen` is how many real rows it is itself."""
    portions = queues.portions.clip(_TINY)
    # How many unseen rows each row tells of, on the scale of the sample.
    unseen = (weights - seen * portions[queues.of_row]).clip(0)

    best_first = np.random.default_rng(0).permutation(len(gains))
    best_first = best_first[np.argsort(-gains[best_first], kind="stable")]
    ranks, best = np.argsort(best_first), _best_rows(queues, best_first, unseen, weights)
    totals = _unseen_by_queue(queues, unseen, weights, seen) * portions
    totals = _following_whole_rows(queues, totals, best, weights - seen)

    def in_all_ahead(amounts: np.ndarray) -> np.ndarray:
        """Over all queues. Half of those that a row itself stands for are ahead of it."""
        return np.cumsum(amounts[best_first])[ranks] - amounts / 2

    ahead_anywhere = in_all_ahead(unseen).clip(_TINY)
    # What one row of the sample tells of, and how many unseen rows come in one lump.
    unit = (in_all_ahead(unseen**2) / ahead_anywhere).clip(_TINY)
    lump = (in_all_ahead(unseen * seen) / ahead_anywhere).clip(1)
    usual = totals[queues.of_row] * ahead_anywhere / max(unseen.sum(), _TINY)
    prior = 1 / _variance_between_queues(queues, totals, best, unseen)

    wanted = (gains > 0) & (seen > 0)
    turns = queues.in_turn(np.where(wanted, -ranks, -np.inf))
    room_left = queues.whole_room[queues.of_row[turns]] - queues.ahead(turns, seen)
    found = queues.ahead(turns, unseen) + unseen[turns]
    rows, found, room_left = turns[room_left > 0], found[room_left > 0], room_left[room_left > 0]
    shape, mean = _posterior(prior, found, usual[rows], unit[rows])
    lumps_ahead = mean / portions[queues.of_row[rows]] / lump[rows]
    before = _expected_room_left(room_left / lump[rows], shape, lumps_ahead)
    after = _expected_room_left((room_left - seen[rows]) / lump[rows], shape, lumps_ahead)
    chances = np.zeros(len(gains))
    chances[rows] = ((before - after) * lump[rows] / seen[rows]).clip(0, 1)

    # The same model gives the room that is used in all, and more surely than a sum over a few heavy rows does.
    usual_in_all = totals * unseen[wanted].sum() / max(unseen.sum(), _TINY)
    shape, mean = _posterior(prior, queues.sizes(unseen * wanted), usual_in_all, unit[wanted].max(initial=_TINY))
    unused = _expected_room_left(queues.whole_room - queues.sizes(seen * wanted), shape, mean / portions)
    return _summing_to(float(queues.portions @ (queues.whole_room - unused)), chances, weights, weights > seen)


def _posterior(prior: float, found: np.ndarray, usual: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shape and the mean of a queue's amount, from a gamma prior around the `usual` one and what was `found`."""
    shape = prior + found / unit
    return shape, usual * shape / (prior + usual / unit)


def _summing_to(used: float, chances: np.ndarray, weights: np.ndarray, is_heavy: np.ndarray) -> np.ndarray:
    """The chances, with those of heavy rows scaled to take what the others leave of the room that is used."""
    by_light, by_heavy = (weights[rows] @ chances[rows] for rows in (~is_heavy, is_heavy))
    if by_heavy > 0:
        chances = np.where(is_heavy, np.minimum(chances * max(used - by_light, 0) / by_heavy, 1), chances)
    return chances * min(max(used, 0) / max(weights @ chances, _TINY), 1)


def _unseen_by_queue(queues: Queues, unseen: np.ndarray, weights: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """How many real rows each queue lacks, drawn to the mean as far as the luck of thinning explains the spread."""
    portions, present = queues.portions.clip(_TINY), queues.sizes(weights) > 0
    totals = queues.sizes(unseen) / portions
    luck = (queues.sizes(weights * (weights - seen)) / portions)[present].mean()
    centre, spread = totals[present].mean(), totals[present].var()
    real_share = max(1 - luck / spread, 0) if spread else 0
    return np.where(present, centre + real_share * (totals - centre), 0)


def _best_rows(queues: Queues, best_first: np.ndarray, unseen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rows on which queues are compared: those that would fill the room, or enough to tell of unseen ones."""
    filling = np.searchsorted(np.cumsum(weights[best_first]), queues.room.sum())
    needed = _ROWS_COMPARED * np.count_nonzero(queues.sizes(weights)) * np.average(unseen, weights=unseen + _TINY)
    return best_first[: max(filling, np.searchsorted(np.cumsum(unseen[best_first]), needed)) + 1]


def _following_whole_rows(queues: Queues, totals: np.ndarray, best: np.ndarray, thinned: np.ndarray) -> np.ndarray:
    """The totals, shifted to the queues with many good unthinned rows, as far as good thinned rows go with those.

    A day with many likely positives tends to have many likely negatives too, which thinning hides.
    """
    from scipy.optimize import nnls

    of_best, count = queues.of_row[best], len(totals)
    predictors = np.column_stack([totals, np.bincount(of_best, thinned[best] == 0, count)])
    fitted = predictors @ nnls(predictors, np.bincount(of_best, thinned[best], count))[0]
    return fitted * totals.sum() / fitted.sum() if fitted.any() else totals


def _variance_between_queues(queues: Queues, totals: np.ndarray, best: np.ndarray, unseen: np.ndarray) -> float:
    """The relative variance of the queues' rates of high gains, beyond chance, by the method of moments."""
    found = np.bincount(queues.of_row[best], unseen[best], len(totals))
    usual = totals * found.sum() / max(totals.sum(), _TINY)
    beyond_chance = np.square(found - usual).sum() - np.square(unseen[best]).sum()
    return max(beyond_chance / max(np.square(usual).sum(), _TINY), _LEAST_VARIANCE)


def _expected_room_left(room: np.ndarray, shape: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The mean of max(room - count, 0), for a negative binomial count of this shape and mean."""
    most, success = np.floor(room), shape / (shape + mean)

    def at_most(count: np.ndarray, size: np.ndarray) -> np.ndarray:
        return np.where(count >= 0, betainc(size, count.clip(0) + 1, success), 0)

    return room * at_most(most, shape) - mean * at_most(most - 1, shape + 1)
