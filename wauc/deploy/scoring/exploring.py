"""Lets a random share of the stopped rows through, so that their labels can stand for those that stay hidden."""

import math
from dataclasses import dataclass

import numpy as np

from ...common.messages import counted
from ...errors import InputError

# If more than this share of the stopped rows have another's draw, the draws are not of single rows.
_MOST_SHARED_DRAWS = 0.2
# Fewer stopped rows than this cannot show that.
_LEAST_STOPPED_ROWS = 20


def parse_share(given: float | str | None) -> float | None:
    """The share that `5%` or 0.05 means, or None if nothing is to be explored."""
    text = str(given).strip().lower()
    if text in ("", "none"):
        return None
    is_percent = text.endswith("%")
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    share = number / 100 if is_percent else number
    # A bare 1 may mean 1% or all.
    if 0 < share < 1 or (share == 1 and is_percent):
        return share
    raise InputError(f"explore takes a share above 0 and up to 100%, such as 5% or 0.05; got {given!r}")


@dataclass(frozen=True)
class Exploration:
    """What exploring did to one request's rows."""

    share: float
    # A mask of the rows that would have been stopped.
    stopped: np.ndarray
    # A mask of the stopped rows that were let through all the same.
    explored: np.ndarray
    # What the explored rows are expected to cost, over their usual actions. NaN if costs are known only afterwards.
    cost: float
    # The mean of that cost over all possible draws.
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
        """Explores the rows whose usual `actions` stop them. `expected_costs` are as (rows, actions)."""
        stopped = actions != passing
        explored = stopped & (draws < share)
        extra_costs = expected_costs[:, passing] - expected_costs[np.arange(len(actions)), actions]
        if weights is not None:
            extra_costs = extra_costs * weights
        return cls(
            share=share,
            stopped=stopped,
            explored=explored,
            cost=math.nan if np.isnan(extra_costs).any() else float(extra_costs[explored].sum()),
            average_cost=share * float(extra_costs.sum()),
            warning=_warning_of_shared_draws(draws[stopped]),
        )

    def label_weights(self, rows: slice) -> np.ndarray:
        """How many rows the label of each of these rows will stand for."""
        weights = np.where(self.stopped[rows], 0.0, 1.0)
        weights[self.explored[rows]] = 1 / self.share
        return weights

    def figures(self) -> dict[str, float]:
        """What `predict` gives as `attrs["exploring"]`."""
        return {
            "share": self.share,
            "stopped": int(self.stopped.sum()),
            "explored": int(self.explored.sum()),
            "expected_cost": self.cost,
            "average_cost": self.average_cost,
        }

    def __str__(self) -> str:
        explored = f"{self.explored.sum():,} of the {counted(int(self.stopped.sum()), 'row')}"
        done = f"Exploring {100 * self.share:g}% let through {explored} that it would stop"
        if math.isnan(self.cost):
            return f"{done}. What that costs depends on amounts that are known only afterwards"
        return f"{done}, at an expected cost of {_money(self.cost)} ({_money(self.average_cost)} on average)"


def _money(cost: float) -> str:
    return f"{cost:,.0f}" if abs(cost) >= 100 else f"{cost:.3g}"


def _warning_of_shared_draws(draws: np.ndarray) -> str | None:
    """A warning if many of the stopped rows, whose draws these are, have the draw of another."""
    repeats = len(draws) - len(np.unique(draws))
    if len(draws) < _LEAST_STOPPED_ROWS or repeats <= _MOST_SHARED_DRAWS * len(draws):
        return None
    problem = f"{repeats:,} of the {len(draws):,} stopped rows repeat another, and are explored together with it"
    return f"{problem}. Name a column that differs in every row with --id, or `id=`"
