"""Several limited actions, against brute force, the assignment problem and a plain linear program."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, linprog

from wauc.decisions.allotment import allot
from wauc.decisions.capacity import Limit, parse_limits
from wauc.decisions.naming import FLAG_OR_PASS
from wauc.decisions.queues import Queues
from wauc.errors import InputError

# Each way to give one of four actions to each of six rows.
EVERY_CHOICE = np.array(list(product(range(4), repeat=6)))


def whole_queues(action, of_row, quotas):
    return Queues(action, of_row, quotas, np.ones(len(quotas)))


def total(expected, actions):
    return expected[np.arange(len(actions)), actions].sum()


def fits(actions, limits):
    for queues in limits:
        used = np.bincount(queues.of_row, actions == queues.action, len(queues.quotas))
        if (used > queues.quotas).any():
            return False
    return True


def problem(seed, rows, queues):
    """Two or three of four actions are limited. Half the problems have many ties, and each limit has its own queues."""
    random = np.random.default_rng(seed)
    expected = random.integers(4, size=(rows, 4)) + 0.0 if seed % 2 else random.lognormal(0, 2, (rows, 4))
    limited, most = random.permutation(4)[: 2 + seed % 3 // 2], rows // (3 * queues) + 2
    return expected, [
        whole_queues(action, random.integers(queues, size=rows), random.integers(most, size=queues))
        for action in limited
    ]


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_brute_force(seed):
    expected, limits = problem(seed, 6, 2)
    actions = allot(expected, limits).whole()
    assert fits(actions, limits)
    cheapest_first = EVERY_CHOICE[np.argsort(expected[np.arange(6), EVERY_CHOICE].sum(axis=1))]
    best = next(choice for choice in cheapest_first if fits(choice, limits))
    assert total(expected, actions) == pytest.approx(total(expected, best))


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_the_linear_program(seed):
    expected, limits = problem(seed, 300, 1 + seed % 4)
    cells = [
        np.outer(queues.of_row == number, np.arange(4) == queues.action)
        for queues in limits
        for number in range(len(queues.quotas))
    ]
    quotas = np.floor(np.concatenate([queues.quotas for queues in limits]))
    best = linprog(
        expected.ravel(), np.reshape(cells, (len(quotas), -1)), quotas, np.kron(np.eye(300), np.ones(4)), np.ones(300)
    )
    actions = allot(expected, limits).whole()
    assert fits(actions, limits)
    assert total(expected, actions) == pytest.approx(best.fun)


def test_it_equals_the_assignment_of_rows_to_seats():
    expected = np.random.default_rng(0).random((200, 3)) * [3, 1, 1]
    seats = expected[:, np.repeat([0, 1, 2], [200, 10, 25])]
    actions = allot(
        expected,
        [whole_queues(1, np.zeros(200, int), np.array([10.0])), whole_queues(2, np.zeros(200, int), np.array([25.0]))],
    )
    assert total(expected, actions.whole()) == pytest.approx(seats[linear_sum_assignment(seats)].sum())


def test_capacity_to_spare_changes_no_decision_not_even_a_tie():
    expected = np.random.default_rng(0).integers(3, size=(200, 3)) + 0.0
    assert (
        allot(expected, [whole_queues(1, np.zeros(200, int), np.array([200.0]))]).whole() == expected.argmin(axis=1)
    ).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_heavy_row_gets_what_its_copies_would(seed):
    expected, limits = problem(seed, 40, 3)
    weights = np.random.default_rng(seed).integers(1, 9, 40)
    decisions = allot(expected, limits, weights + 0.0)
    copies = expected.repeat(weights, axis=0)
    copied_limits = [whole_queues(queues.action, queues.of_row.repeat(weights), queues.quotas) for queues in limits]
    of_copies = allot(copies, copied_limits)
    by_row = decisions.average(lambda actions: expected[np.arange(40), actions])
    assert weights @ by_row == pytest.approx(total(copies, of_copies.whole()))
    for queues in limits:
        assert (queues.sizes(weights * decisions.part(queues.action)) <= queues.quotas + 1e-6).all()


def test_limits_are_read_as_people_write_them():
    wanted = [Limit(1000, False, "day", "review"), Limit(0.025, True, None, "send home")]
    assert parse_limits("review=1,000 per day, send home = 2,5%") == wanted
    assert (
        parse_limits({"review": "1000/day", "send home": "2.5%"})
        == parse_limits(["review=1000/day", "send home=2.5%"])
        == wanted
    )
    with pytest.raises(InputError, match="Its actions are pass, flag"):
        FLAG_OR_PASS.limits("review=5%")
