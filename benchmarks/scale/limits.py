"""`Model.predict` with limits on several actions: a million rows, against 100,000.

The model is linear in one feature, so that the time goes to sharing out the capacity.
"""

import contextlib
import io
import warnings
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import wauc
from wauc.decisions.capacity import parse_limits
from wauc.deploy.model import Model

from ..timing import print_slow_down, race, require

_SIZES = (100_000, 1_000_000)
_COSTS = {"good": {"approve": 0, "review": 3, "decline": 20}, "bad": {"approve": 100, "review": 13, "decline": 0}}
_PER_ROW_COSTS = {
    "good": {"approve": 0, "review": 3, "decline": "0.2*amount"},
    "bad": {"approve": "amount", "review": "3+0.1*amount", "decline": 0},
}
_THREE_LIMITED = {"good": _COSTS["good"] | {"call": 1}, "bad": _COSTS["bad"] | {"call": 51}}
# Outsourcing costs every row 2 more than a review, so all the rows that get either are tied between the two.
_TWO_TEAMS = {
    "good": {"approve": 0, "review": 3, "outsource": 5},
    "bad": {"approve": 100, "review": 13, "outsource": 15},
}
# By name: the costs, the capacity and the feature's decimals. With none, there are few distinct scores.
_CASES = {
    "two limits": (_COSTS, "review=5%, decline=2%", 9),
    "few distinct scores": (_COSTS, "review=5%, decline=2%", 0),
    "per-row costs": (_PER_ROW_COSTS, "review=5%, decline=2%", 9),
    "three limits": (_THREE_LIMITED, "review=5%, decline=2%, call=10%", 9),
    "two teams for one job": (_TWO_TEAMS, "review=5%, outsource=2%", 9),
    "one limit for each branch": (_PER_ROW_COSTS, "review=5% per branch, decline=2%", 9),
}


def orders(rows: int, decimals: int, seed: int) -> pd.DataFrame:
    """Orders from 200 branches, of which about an eighth are bad."""
    random = np.random.default_rng(seed)
    risk = random.normal(-2.5, 1.5, rows)
    return pd.DataFrame(
        {
            "risk": risk.round(decimals),
            "amount": random.lognormal(4, 1, rows).round(2),
            "branch": random.integers(200, size=rows),
            "outcome": np.where(risk + random.logistic(size=rows) > 0, "bad", "good"),
        }
    )


def fills_its_quotas(frame: pd.DataFrame, decisions: pd.Series, capacity: str) -> bool:
    """Whether each limited action went to exactly its share of each queue, rounded down."""
    for limit in parse_limits(capacity):
        queues = frame[limit.per] if limit.per else np.zeros(len(frame), int)
        used = np.bincount(queues, decisions == limit.action)
        if not np.array_equal(used, np.floor(limit.size * np.bincount(queues) + 1e-6)):
            return False
    return True


def time_case(model: Model, name: str) -> None:
    costs, capacity, decimals = _CASES[name]
    calls = {}
    for rows in _SIZES:
        frame = orders(rows, decimals, seed=1)
        predict = partial(model.predict, frame, costs, capacity)
        require(fills_its_quotas(frame, predict()["decision"], capacity), f"{name}: a quota is not met")
        calls[f"{rows:,}"] = predict
    fewer, more = race(calls, rounds=3, warm_up=0).values()
    print_slow_down(f"{name}, {' against '.join(reversed(calls))} rows", more, fewer)


def main() -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        training = orders(5000, 9, seed=0)
        report = wauc.compare(training, "outcome", _COSTS, drop=["amount", "branch"], methods="logistic", trials=1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in _CASES:
            time_case(report.model, name)


if __name__ == "__main__":
    main()
