"""Lets a random share of the stopped rows through, so that their labels can stand for those that stay hidden."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...common.messages import counted
from ...errors import InputError

# More stopped rows than this with another's draw show that the draws are not of single rows.
_MOST_SHARED_DRAWS, _FEWEST_TO_JUDGE = 0.2, 20


def parse_share(given: Any) -> float | None:
    """Reads `5%` or 0.05. None if nothing is to be explored."""
    text = str(given).strip().lower()
    if text in ("", "none"):
        return None
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    # A bare 1 may mean 1% or all.
    if not (0 < share < 1 or (share == 1 and text.endswith("%"))):
        raise InputError(f"explore takes a share above 0 and up to 100%, such as 5% or 0.05; got {given!r}")
    return share


@dataclass(frozen=True)
class Exploration:
    """What exploring did to one request's rows."""

    share: float
    # By row: whether it would have been stopped, and whether it was let through all the same.
    stopped: np.ndarray
    explored: np.ndarray
    # What the explored rows are expected to cost, over their usual actions; and the mean of that over all draws.
    # NaN if the costs are known only afterwards.
    cost: float
    average_cost: float
    warning: str | None

    @classmethod
    def of(
        cls,
        share: float,
        draws: np.ndarray,
        actions: np.ndarray,
        passing: int,
        expected_costs: np.ndarray,
        weights: np.ndarray | None,
    ) -> "Exploration":
        """`actions` are the rows' usual ones, and `expected_costs` are (rows, actions)."""
        stopped = actions != passing
        explored = stopped & (draws < share)
        extra = expected_costs[:, passing] - expected_costs[np.arange(len(actions)), actions]
        if weights is not None:
            extra = extra * weights
        cost = math.nan if np.isnan(extra).any() else float(extra[explored].sum())
        return cls(share, stopped, explored, cost, share * float(extra.sum()), _shared_draws(draws[stopped]))

    def label_weights(self, rows: slice) -> np.ndarray:
        """How many rows the label of each of these will stand for."""
        return np.where(self.explored[rows], 1 / self.share, np.where(self.stopped[rows], 0.0, 1.0))

    def figures(self) -> dict[str, float]:
        counts = {"stopped": int(self.stopped.sum()), "explored": int(self.explored.sum())}
        return {"share": self.share} | counts | {"expected_cost": self.cost, "average_cost": self.average_cost}

    def __str__(self) -> str:
        stopped = counted(int(self.stopped.sum()), "row")
        done = (
            f"Exploring {100 * self.share:g}% let through {self.explored.sum():,} of the {stopped} that it would stop"
        )
        if math.isnan(self.cost):
            return f"{done}. What that costs depends on amounts that are known only afterwards"
        return f"{done}, at an expected cost of {_amount(self.cost)} ({_amount(self.average_cost)} on average)"


def _amount(cost: float) -> str:
    return f"{cost:,.0f}" if abs(cost) >= 100 else f"{cost:.3g}"


def _shared_draws(draws: np.ndarray) -> str | None:
    repeats = len(draws) - len(np.unique(draws))
    if len(draws) < _FEWEST_TO_JUDGE or repeats <= _MOST_SHARED_DRAWS * len(draws):
        return None
    problem = f"{repeats:,} of the {len(draws):,} stopped rows repeat another, and are explored together with it"
    return f"{problem}. Name a column that differs in every row with --id, or `id=`"
