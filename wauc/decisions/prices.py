"""Prices by which rows can be decided one at a time, and still fill a capacity on average."""

from collections.abc import Sequence

import numpy as np

from .actions import cheapest
from .capacity import ROUNDING
from .queues import Queues

# Prices that have not settled after so many rounds are taken as they are.
_MOST_ROUNDS = 30
# Prices are raised by a hair, so that the row that set a price does not get the action by a tie.
_MARKUP = 1 + 1e-9


def filling_prices(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray | None) -> np.ndarray:
    """Each action's price: what a row must be expected to save by the action, over its next best, to get it.

    These are the linear program's dual prices. One price moves rows to other actions, so they are raised in turn.
    """
    prices = np.zeros(expected.shape[1])
    for _ in range(_MOST_ROUNDS):
        previous = prices.copy()
        for queues in limited:
            next_best = np.delete(expected + prices, queues.action, axis=1).min(axis=1)
            gains = next_best - expected[:, queues.action]
            prices[queues.action] = max(_filling_threshold(gains, queues.quotas.sum(), weights), 0)
        if np.allclose(prices, previous):
            break
    return prices


def priced_actions(expected: np.ndarray, prices: Sequence[float]) -> np.ndarray:
    """Each row's cheapest action, once each action's price is added to its expected cost."""
    return cheapest(expected + np.array(prices) * _MARKUP)


def _filling_threshold(gains: np.ndarray, capacity: float, weights: np.ndarray | None) -> float:
    """The lowest threshold at which the rows that gain more fit the capacity, or -inf if all rows fit."""
    best_first = np.argsort(-gains, kind="stable")
    used = np.cumsum(np.ones(len(gains)) if weights is None else weights[best_first])
    fitting = np.searchsorted(used, capacity + ROUNDING, "right")
    if fitting == len(gains):
        return -np.inf
    first_left_out = best_first[fitting]
    return float(gains[first_left_out])
