"""Sentences on what the headline's figure depends on: the actions, the capacity, the costs and the test rows."""

from collections.abc import Iterator

import numpy as np

from ...common.messages import counted
from ...comparison.comparison import Comparison
from ...comparison.diagnostics import FEW_ROWS
from ...comparison.result import Result
from ...data.explored import explored_rows, telling_rows
from ...decisions.actions import FLAG
from .advice import commonest_actions, constant_decision

# Knowing the cost is worth a mention if it saves this share of the loss.
_NOTICEABLE = 0.001
# With fewer rows than this behind its variance, a figure is rough.
_FEW_EFFECTIVE_ROWS = 30


def actions_and_capacity(comparison: Comparison, winner: Result) -> Iterator[str]:
    """The actions that the winner gives, and the capacity that it keeps to."""
    costs = comparison.costs
    test_rows = f"the {len(comparison.test):,} test rows"
    actions = commonest_actions(comparison, winner)
    if actions:
        shares = ", ".join(f"{share:.1%} get {action}" for action, share in actions)
        yield f"Of {test_rows}, {shares}."
    if costs.is_binary and costs.limited == [FLAG]:
        (limit,) = costs.limits
        capacity = f"{limit} on average, one row at a time," if costs.live else str(limit)
        yield f"With room for {capacity} it flags {winner.row['flagged']:.1%} of {test_rows}."
    if actions or costs.limits:
        yield f"The best constant decision is {constant_decision(comparison)}."


def known_cost(comparison: Comparison, winner: Result) -> Iterator[str]:
    """How much less is lost by one who knows, when deciding, which cost of the distribution holds."""
    test = comparison.test
    scores = winner.scores["test"]
    knowing = test.mean(winner.rule.informed_losses(test, scores))
    at_mean_cost = test.mean(winner.rule.losses(test, scores))
    costs_vary = np.ptp(comparison.costs.values) > 0
    if costs_vary and knowing < (1 - _NOTICEABLE) * at_mean_cost:
        yield (
            "That is at the mean cost: if you know the cost when you decide, give it with `wauc predict --costs`, "
            f"which loses {1 - knowing / at_mean_cost:.1%} less."
        )


def largest_rows(winner: Result) -> Iterator[str]:
    """A warning, if a few large amounts make much of the result."""
    if winner.carried:
        share = f"{winner.carried:.0%} of all that is won or lost"
        yield f"A few rows carry this result: the {FEW_ROWS} largest test rows make {share}."


def has_few_explored_rows(comparison: Comparison) -> bool:
    """Whether the test figures rest on so few explored rows that they are rough."""
    data = comparison.data
    return explored_rows(data, "test") > 0 and telling_rows(data, ["test"]) < _FEW_EFFECTIVE_ROWS


def exploring(comparison: Comparison) -> Iterator[str]:
    """How many explored rows stand for the test rows whose labels were hidden."""
    explored = explored_rows(comparison.data, "test")
    if not explored:
        return
    rows = counted(explored, "explored row")
    if has_few_explored_rows(comparison):
        yield (
            f"What is known of the stopped test rows rests on only {rows}, so the figures are rough. "
            "Explore a larger share, or for longer."
        )
    else:
        yield f"Among the test rows, {rows} stand for those whose labels were hidden."
