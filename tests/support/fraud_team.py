"""A fraud team's synthetic claims and costs, with the money counted again row by row."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import wauc

COSTS = "fn=0.75*Loan, fp=max(20, 0.02*Loan), tp=max(20, 0.02*Loan)"
QUICK = {"methods": "logistic", "folds": 2, "trials": 1}


def claims(rows, seed, base=-3):
    """`Risk` matters most, then `Branch`. `old score` sees the risk through noise, and is low for fraud."""
    random = np.random.default_rng(seed)
    risk = random.normal(size=rows)
    branch = random.choice(["north", "south", "east"], rows)
    old = (600 - 40 * (risk + random.normal(0, 2, rows))).round()
    return pd.DataFrame(
        {
            "Risk": risk.round(3),
            "Noise": random.normal(size=rows).round(3),
            "Branch": branch,
            "Loan": random.lognormal(6.5, 1, rows).round(2),
            "Filed": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 100, rows), "D"),
            "old score": old,
            "old rule": np.where(old < 480, "yes", "no"),
            "fraud": (random.random(rows) < expit(base + 1.6 * risk + (branch == "south"))).astype(int),
        }
    )


def lost(frame, flagged):
    return np.where(flagged, np.maximum(20, 0.02 * frame.Loan), 0.75 * frame.Loan * frame.fraud).sum()


GIVEN, TEST = claims(4000, 0), claims(3000, 1)
OPTIONS = {"baseline": ["old score", "old rule"], "test": TEST, "capacity": "2%"}


@cache
def shared_report():
    """Made once in each process, so no test may change it."""
    return wauc.compare(GIVEN, "fraud", COSTS, refit=False, **OPTIONS, **QUICK)
