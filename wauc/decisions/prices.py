"""Cuts by which rows can be decided one at a time, and fill a capacity on average."""

from collections.abc import Sequence

import numpy as np

from .actions import cheapest
from .queues import Queues

_ROUNDS = 30


def filling_cut(priorities: np.ndarray, room: np.ndarray, weights: np.ndarray | None) -> float:
    """The lowest threshold at which the rows above it fit the total room, or -inf if all fit."""
    order = np.argsort(-priorities, kind="stable")
    used = np.cumsum(np.ones(len(order)) if weights is None else weights[order])
    first_left_out = np.searchsorted(used, room.sum() + 1e-9, "right")
    return float(priorities[order[first_left_out]]) if first_left_out < len(order) else -np.inf


def filling_prices(expected: np.ndarray, limited: Sequence[Queues], weights: np.ndarray | None) -> np.ndarray:
    """For each action, what a row must be expected to save by it, over its next best, to get it.

    These are the linear program's dual prices. One price moves rows to other actions, so they are raised in turn.
    """
    prices = np.zeros(expected.shape[1])
    for _ in range(_ROUNDS):
        before = prices.copy()
        for queues in limited:
            gains = np.delete(expected + prices, queues.action, axis=1).min(axis=1) - expected[:, queues.action]
            prices[queues.action] = max(filling_cut(gains, queues.room, weights), 0)
        if np.allclose(prices, before):
            break
    return prices


def priced_actions(expected: np.ndarray, prices: Sequence[float]) -> np.ndarray:
    # A hair more, so that the row that set a price does not get the action by a tie.
    return cheapest(expected + np.array(prices) * (1 + 1e-9))
