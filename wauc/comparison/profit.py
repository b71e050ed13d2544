"""What the trades that a model takes earn on the test days, and how sure that is."""

import math

import numpy as np

from ..data.costs import RETURN
from ..data.dataset import Dataset
from ..decisions.costs import Costs
from ..decisions.pricing import profit_and_utility
from .bootstrap import Bootstrap
from .intervals import UNKNOWN, Interval, interval

# What the tables call the two ways to trade with no model.
TAKE_EVERY_TRADE = "take every trade"
TAKE_NONE = "take none"


def trade_metrics(data: Dataset, taken: np.ndarray) -> dict[str, float]:
    """The `profit` and `utility` of the test trades, where `taken` is 1 for each trade that is taken."""
    return profit_and_utility(data.amount("test", RETURN), data.array("test", "groups"), taken)


def profit_intervals(
    data: Dataset, costs: Costs, taken_by_seed: dict[int, np.ndarray], days: Bootstrap
) -> dict[str, Interval]:
    """The total `profit` of each seed's trades, and `profit_over_every`: that less the profit of taking every trade."""
    returns = data.amount("test", RETURN).astype(float)
    earned = days.resample((seed, returns * taken) for seed, taken in taken_by_seed.items())
    if costs.limits:
        # A capacity rules out taking every trade.
        over_every = UNKNOWN
    else:
        earned_by_every = days.resample([(0, returns)])
        over_every = interval(earned, earned_by_every).scaled(len(returns))
    return {"profit": interval(earned).scaled(len(returns)), "profit_over_every": over_every}


def constant_trade_metrics(data: Dataset, costs: Costs) -> dict[str, dict[str, float]]:
    """The profit and utility of `TAKE_EVERY_TRADE` and of `TAKE_NONE`. The first has NaNs under a capacity."""
    day_of_trade = data.array("test", "groups")
    trades = len(day_of_trade)
    every = np.ones(trades)
    profit = profit_intervals(data, costs, {0: every}, Bootstrap(trades, day_of_trade))["profit"]
    of_every = trade_metrics(data, every) | {"profit_low": profit.low, "profit_high": profit.high}
    if costs.limits:
        of_every = dict.fromkeys(of_every, math.nan)
    return {TAKE_EVERY_TRADE: of_every, TAKE_NONE: trade_metrics(data, np.zeros(trades))}
