"""The core of every decision: chances (probabilities) and costs in, actions out.

Chances are (rows, outcomes). Costs are (outcomes, actions), or (rows, outcomes, actions) where each row has its own.
In flag-or-pass the outcomes are the labels 0 and 1, and the costs are [[tn, fp], [fn, tp]].
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

# The two actions of flag-or-pass.
PASS = 0
FLAG = 1
# Expected costs that differ by less than this share are a tie, as rounding alone could order them.
_TIE = 1e-12
# A part of a row above this is the whole row, but for rounding.
_WHOLE_ROW = 1 - 1e-6


@dataclass(frozen=True, eq=False)
class Decisions:
    """The actions that rows get. A row that stands for several may get a limited action for only a part of them."""

    # Each row's action, for the part of the row that gets no limited action.
    actions: np.ndarray
    # By limited action, the part of each row that gets that action.
    parts: dict[int, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, rows: np.ndarray) -> "Decisions":
        parts = {action: part[rows] for action, part in self.parts.items()}
        return Decisions(self.actions[rows], parts)

    def average(self, figure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each row's figure, such as its loss, averaged over the row's parts.

        `figure` takes an action for each row, and returns a number for each row.
        """
        unlimited_part = 1.0 - sum(self.parts.values())
        averages = unlimited_part * figure(self.actions)
        for action, part in self.parts.items():
            averages += part * figure(np.full(len(part), action))
        return averages

    def part(self, action: int) -> np.ndarray:
        """The part of each row that gets this action."""
        return self.average(lambda actions: actions == action)

    def whole(self) -> np.ndarray:
        """One action for each row. A row gets a limited action only if the whole row fits."""
        actions = self.actions.copy()
        for action, part in self.parts.items():
            actions[part > _WHOLE_ROW] = action
        return actions


def expected_costs(chances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """What each action is expected to cost, as (rows, actions)."""
    return np.einsum("...o,...oa->...a", chances, costs)


def best_actions(chances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each row's action of least expected cost. A tie goes to the earlier action."""
    return cheapest(expected_costs(chances, costs))


def cheapest(expected: np.ndarray) -> np.ndarray:
    """Each row's cheapest action, from expected costs as (rows, actions). A tie goes to the earlier action."""
    least = expected.min(axis=1, keepdims=True)
    is_cheapest = expected <= least + _TIE * np.abs(least)
    return np.argmax(is_cheapest, axis=1)


def realised_losses(outcomes: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """What each row's action lost, given its outcome.

    Where an outcome can bring a gain, the loss counts from that gain, or a share of the loss would mean nothing.
    """
    rows = np.arange(len(outcomes))
    row_costs = np.broadcast_to(costs, (len(rows), *costs.shape[-2:]))
    costs_under_outcome = row_costs[rows, outcomes.astype(np.intp)]
    paid = costs_under_outcome[rows, actions.astype(np.intp)]
    baseline = costs_under_outcome.min(axis=1, initial=0)
    return paid - baseline
