"""A few of the simulated studies of `make truth`: the promised saving is the one that `predict` delivers."""

import itertools

import pytest

from benchmarks.truth.promises import covering_cases, pairs_of, run_case
from benchmarks.truth.second_month import Month, run_month
from benchmarks.truth.simulated import LEVELS, Case

CASES = [
    Case(weights="strata", sampling="thinned", time=True, delay=True, capacity="per day", amounts=True),
    Case(groups=True, time=True, delay=True, history=True, capacity="per day", table=True),
    Case(weights="counts", capacity="share", table=True, classes=3),
]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_promise_is_what_is_delivered(case):
    outcome = run_case(case, methods="gbdt")
    assert outcome.is_covered, outcome
    assert outcome.delivered > 0.05
    assert not outcome.faults, outcome


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")
def test_a_second_month_with_late_and_hidden_labels_gets_the_right_advice():
    case = Case(time=True, delay=True, capacity="per day", amounts=True, table=True)
    outcome = run_month(Month(case, hidden=True, change="attack", has_ids=True), methods="gbdt")
    assert outcome.is_covered, outcome
    assert not outcome.faults, outcome


def test_a_round_has_every_two_options_together():
    held = set().union(*map(pairs_of, covering_cases(0)))
    in_use = [[name for name, level in pair if level != LEVELS[name][0]] for pair in held]
    assert {tuple(names) for names in in_use if len(names) == 2} == set(itertools.combinations(LEVELS, 2))
