"""Profit, and the utility of Jane Street's 2020-21 competition."""

import math

import numpy as np

from ..comparison.comparison import Scores
from ..data.costs import RETURN
from ..data.dataset import Dataset
from ..decisions.rule import most_gainful_cut


def profit_and_utility(returns: np.ndarray, days: np.ndarray, taken: np.ndarray) -> dict[str, float]:
    daily = np.bincount(np.unique(days, return_inverse=True)[1], returns * taken)
    profit, norm = float(daily.sum()), float(np.linalg.norm(daily))
    sharpe = profit / norm * math.sqrt(250 / len(daily)) if norm else 0.0
    return {"profit": profit, "utility": min(max(sharpe, 0), 6) * profit + 0.0}


def trade(data: Dataset, scores: Scores) -> dict[str, float]:
    """On the test days, at the threshold that earned most on the validation days."""
    cut = most_gainful_cut(scores.validation, data.amount("val", RETURN))
    return profit_and_utility(data.amount("test", RETURN), data.array("test", "groups"), scores.test > cut)


def constant_trades(data: Dataset) -> dict[str, dict[str, float]]:
    returns, days = data.amount("test", RETURN), data.array("test", "groups")
    choices = {"take every trade": True, "take none": False}
    return {name: profit_and_utility(returns, days, np.full(len(days), taken)) for name, taken in choices.items()}
