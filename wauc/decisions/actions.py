"""The core of every decision: chances and costs in, actions out.

Chances are (rows, outcomes). Costs are (outcomes, actions), or (rows, outcomes, actions) where each row has its own.
In flag-or-pass the outcomes are the labels 0 and 1, and the costs are [[tn, fp], [fn, tp]].
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

PASS, FLAG = 0, 1
# Expected costs that differ by less than this share are a tie, as rounding alone could order them.
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Decisions:
    """The actions that rows get. A row that stands for several may get a limited action for only a part of them."""

    # Each row's action, as far as it gets no limited one.
    actions: np.ndarray
    # By limited action, the part of each row that gets it.
    parts: dict[int, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, rows: np.ndarray) -> "Decisions":
        return Decisions(self.actions[rows], {action: part[rows] for action, part in self.parts.items()})

    def average(self, figure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each row's figure, averaged over its parts. `figure` gives those of all rows, from an action for each."""
        averages = (1.0 - sum(self.parts.values())) * figure(self.actions)
        for action, part in self.parts.items():
            averages += part * figure(np.full(len(part), action))
        return averages

    def part(self, action: int) -> np.ndarray:
        """The part of each row that gets this action."""
        return self.average(lambda actions: actions == action)

    def whole(self) -> np.ndarray:
        """One action for each row. A row gets a limited one only if all of it fits."""
        actions = self.actions.copy()
        for action, part in self.parts.items():
            actions[part > 1 - 1e-6] = action
        return actions


def expected_costs(chances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """What each action is expected to cost, as (rows, actions)."""
    return np.einsum("...o,...oa->...a", chances, costs)


def best_actions(chances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each row's action of least expected cost. A tie goes to the earlier action."""
    return cheapest(expected_costs(chances, costs))


def cheapest(expected: np.ndarray) -> np.ndarray:
    least = expected.min(axis=1, keepdims=True)
    return np.argmax(expected <= least + _TIE * np.abs(least), axis=1)


def realised_losses(outcomes: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """What each row's action lost, given its outcome.

    Where an outcome can bring a gain, the loss counts from that gain, or a share of the loss would mean nothing.
    """
    rows = np.arange(len(outcomes))
    by_action = np.broadcast_to(costs, (len(rows), *costs.shape[-2:]))[rows, outcomes.astype(np.intp)]
    return by_action[rows, actions.astype(np.intp)] - by_action.min(axis=1, initial=0)
