"""What the trades that a model takes earn on the test days, and how sure that is."""

import numpy as np

from ..data.costs import RETURN
from ..decisions.actions import FLAG
from ..decisions.pricing import profit_and_utility
from ..decisions.rule import DecisionRule
from .comparison import Comparison
from .intervals import UNKNOWN, Bootstrap, Interval, interval


def has_trades(comparison: Comparison) -> bool:
    return RETURN in comparison.data.amounts


def trades_taken(comparison: Comparison, rule: DecisionRule, test_scores: np.ndarray) -> np.ndarray:
    """1 for each test row that `predict` would flag, and 0 for the others."""
    return rule.decide(comparison.test, test_scores).part(FLAG)


def trade_metrics(comparison: Comparison, taken: np.ndarray) -> dict[str, float]:
    """The profit and utility of taking these test trades."""
    return profit_and_utility(comparison.data.amount("test", RETURN), comparison.data.array("test", "groups"), taken)


def profit_intervals(comparison: Comparison, taken: dict[int, np.ndarray], days: Bootstrap) -> dict[str, Interval]:
    """The total `profit` of each seed's trades, and `profit_over_every`: that less the profit of taking every trade."""
    returns = comparison.data.amount("test", RETURN).astype(float)
    earned = days.resample((seed, returns * trades) for seed, trades in taken.items())
    over_every = interval(earned, days.resample([(0, returns)])).scaled(len(returns))
    return {
        "profit": interval(earned).scaled(len(returns)),
        # A capacity rules out taking every trade.
        "profit_over_every": UNKNOWN if comparison.costs.limits else over_every,
    }
