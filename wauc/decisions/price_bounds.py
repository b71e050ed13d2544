"""Bounds on the prices of the best allotment, which decide most rows without a linear program.

Each queue has a price, the dual variable of its quota, and each row takes the action that gains most after paying. A
queue's price is the lowest at which the rows that want its action fit, so it can only rise with its rivals' prices.
Prices computed from the rivals' lower bounds are thus lower bounds again, and likewise for upper bounds.
"""

from dataclasses import dataclass

import numpy as np

from .capacity import ROUNDING
from .contest import Contest
from .queues import Queues


@dataclass(frozen=True, eq=False)
class PriceBounds:
    """For each limited action, the least and the most that the price of each of its queues can be."""

    lower: list[np.ndarray]
    upper: list[np.ndarray]

    @classmethod
    def of(cls, contest: Contest) -> "PriceBounds":
        """A price is highest if the rivals take none of the queue's best rows, and lowest if they take all they can."""
        lower, upper = [], []
        for gains, queues in zip(contest.gains, contest.limited, strict=True):
            joint_queues = Queues.whole(queues.action, queues.of_row, _joint_quotas(queues, contest))
            least = _clearing_prices(gains, joint_queues, contest.weights, np.zeros(len(queues.quotas)))
            lower.append(least)
            upper.append(_clearing_prices(gains, queues, contest.weights, least))
        return cls(lower, upper)

    def tightened(self, contest: Contest) -> "PriceBounds":
        """The bounds once each action, in turn, has been priced against the others' bounds."""
        lower, upper = list(self.lower), list(self.upper)
        for number, queues in enumerate(contest.limited):
            most = _clearing_prices(_margins(contest, upper, number), queues, contest.weights, lower[number])
            least = _clearing_prices(_margins(contest, lower, number), queues, contest.weights, lower[number])
            upper[number] = np.minimum(most, upper[number])
            lower[number] = np.minimum(least, upper[number])
        return PriceBounds(lower, upper)

    def choices(self, contest: Contest) -> tuple[np.ndarray, np.ndarray]:
        """Two masks, shaped as the gains: the choices that depend on the exact prices, and those that are certain."""
        may_be_best = contest.may_be_best(self.lower, self.upper)
        is_decided = may_be_best.sum(axis=0) == 1
        action_may_be_best = may_be_best[:-1]
        return action_may_be_best & ~is_decided, action_may_be_best & is_decided


def _joint_quotas(queues: Queues, contest: Contest) -> np.ndarray:
    """For each of these queues, the most of its weight that all the limited actions together can take."""
    joint_quotas = np.zeros(len(queues.quotas))
    for other in contest.limited:
        if len(other.quotas) == len(queues.quotas) and np.array_equal(other.of_row, queues.of_row):
            joint_quotas += other.quotas
        else:
            joint_quotas += other.quotas[other.sizes(None) > 0].sum()
    return joint_quotas


def _margins(contest: Contest, prices: list[np.ndarray], number: int) -> np.ndarray:
    """The most that each row would pay for the limited action of this number, with the others at these prices."""
    rival_gains = np.delete(contest.net_gains(prices), number, axis=0)
    return contest.gains[number] - rival_gains.max(axis=0, initial=0)


def _clearing_prices(margins: np.ndarray, queues: Queues, weights: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """For each queue, the lowest price from its floor up at which the rows that would pay more fit its quota."""
    bidders = np.flatnonzero(margins > floors[queues.of_row])
    # The order of tied rows changes no price, so this is quicker than `Queues.in_turn`.
    turns = bidders[np.argsort(-margins[bidders])]
    turns = turns[np.argsort(queues.of_row[turns], kind="stable")]
    used = queues.ahead(turns, weights) + weights[turns]
    left_out = turns[used > queues.quotas[queues.of_row[turns]] + ROUNDING]
    prices = floors.copy()
    np.maximum.at(prices, queues.of_row[left_out], margins[left_out])
    return prices
