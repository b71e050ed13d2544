"""Synthetic rows whose true chances are known: applicants for credit, and jobs of four lengths."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

CREDIT = {
    "good": {"approve": 0, "review": 3, "decline": "0.2*amount"},
    "bad": {"approve": "amount", "review": "3+0.1*amount", "decline": 0},
}
LENGTHS = ["VF", "F", "M", "L"]
JOBS = pd.DataFrame([[0, 1, 1, 1], [1, 0, 1, 1], [5, 5, 0, 1], [10, 10, 1, 0]], LENGTHS, LENGTHS)


def applicants(count, seed):
    """The rows, and each one's chance of being bad. `today` is what a rule of thumb does."""
    random = np.random.default_rng(seed)
    debt, income = random.normal(size=(2, count))
    chances = expit(-2.2 + 1.3 * debt - 0.8 * income)
    frame = pd.DataFrame({"debt": debt, "income": income, "amount": random.lognormal(5, 0.7, count).round()})
    frame["branch"] = random.choice(list("abc"), count)
    frame["today"] = np.where(debt > 1.5, "decline", "approve")
    return frame.assign(outcome=np.where(random.random(count) < chances, "bad", "good")), chances


def credit_costs(frame):
    """As (rows, good or bad, actions)."""
    amount = frame.amount.to_numpy()
    none = np.zeros(len(frame))
    return np.array([[none, none + 3, 0.2 * amount], [amount, 3 + 0.1 * amount, none]]).transpose(2, 0, 1)


def jobs(count, seed):
    """The rows, and each one's chance of each of LENGTHS."""
    random = np.random.default_rng(seed)
    size, depth, noise = random.normal(size=(3, count))
    chances = softmax(np.column_stack([1 - 1.5 * size, 0.5 + depth, 1.5 * size - 1, 2.5 * size - depth - 3]), axis=1)
    labels = (chances.cumsum(axis=1) < random.random((count, 1))).sum(axis=1)
    frame = pd.DataFrame({"size": size, "depth": depth, "noise": noise, "user": random.integers(40, size=count)})
    return frame.assign(user="u" + frame.user.astype(str), length=np.array(LENGTHS)[labels]), chances
