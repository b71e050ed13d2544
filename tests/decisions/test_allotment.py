"""Several limited actions, against brute force, the assignment problem and a plain linear program."""

from itertools import product

import numpy as np
import pytest
import scipy.optimize
from scipy.optimize import linear_sum_assignment, linprog
from scipy.sparse import coo_array, eye_array, kron, vstack

from wauc.decisions.allotment import allot
from wauc.decisions.capacity import Limit, parse_limits
from wauc.decisions.naming import FLAG_OR_PASS
from wauc.decisions.queues import Queues
from wauc.errors import InputError

# Each way to give one of four actions to each of six rows.
EVERY_CHOICE = np.array(list(product(range(4), repeat=6)))
KINDS_OF_COSTS = ["constant", "few scores", "per row", "per row, few scores", "two teams", "nearly equal teams"]
# How many queues each limited action has. Actions with the same number share their queues.
LAYOUTS = [(1, 1), (1, 1, 1), (4, 4), (5, 1), (3, 7), (150, 1, 4)]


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
        Queues.whole(action, random.integers(queues, size=rows), random.integers(most, size=queues))
        for action in limited
    ]


def orders(kind, layout, rows, seed, weights=None):
    """Expected costs of approving, which is free, and of two or three limited actions that want the same rows."""
    random = np.random.default_rng(seed)
    chances = random.beta(1, 4, rows)
    if "few scores" in kind:
        chances = chances.round(1)
    amounts = random.lognormal(4, 1, rows) if "per row" in kind else 100
    losses = chances * amounts
    rivals = {"two teams": 5 + 0.1 * losses, "nearly equal teams": 3 + 0.101 * losses}
    columns = [losses, 3 + 0.1 * losses, rivals.get(kind, 0.2 * (amounts - losses)), 1 + 0.5 * losses]
    queue_numbers = {queues: random.integers(queues, size=rows) for queues in layout}
    limits = [
        Queues.of(Limit(random.uniform(0.02, 0.3), True), action, queue_numbers[queues], weights)
        for action, queues in enumerate(layout, 1)
    ]
    return np.column_stack(columns[: 1 + len(layout)]), limits


def least_cost(expected, limits, weights):
    """The optimum of the plain linear program, with a variable for the part of each row that gets each action."""
    rows, actions = expected.shape
    usage = [
        coo_array(
            (weights, (queues.of_row, actions * np.arange(rows) + queues.action)), (len(queues.quotas), expected.size)
        )
        for queues in limits
    ]
    quotas = np.concatenate([queues.quotas for queues in limits])
    each_row_once = kron(eye_array(rows), np.ones((1, actions)))
    return linprog((weights[:, None] * expected).ravel(), vstack(usage), quotas, each_row_once, np.ones(rows)).fun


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
    actions = allot(expected, limits).whole()
    assert fits(actions, limits)
    assert total(expected, actions) == pytest.approx(least_cost(expected, limits, np.ones(300)))


@pytest.mark.parametrize(("kind", "layout"), list(product(KINDS_OF_COSTS, LAYOUTS)))
def test_long_queues_get_the_least_cost(kind, layout):
    expected, limits = orders(kind, layout, 1000, seed=sum(layout))
    actions = allot(expected, limits).whole()
    assert fits(actions, limits)
    assert total(expected, actions) == pytest.approx(least_cost(expected, limits, np.ones(1000)), rel=1e-9)


@pytest.mark.parametrize(("kind", "scale"), list(product(KINDS_OF_COSTS, [1e-4, 50])))
def test_weighted_rows_get_the_least_cost(kind, scale):
    random = np.random.default_rng(0)
    weights = scale * random.lognormal(0, 1, 600) * (random.random(600) < 0.9)
    expected, limits = orders(kind, (3, 1), 600, 0, weights)
    decisions = allot(expected, limits, weights)
    costs = decisions.average(lambda actions: expected[np.arange(600), actions])
    assert weights @ costs == pytest.approx(least_cost(expected, limits, weights), rel=1e-8)
    assert (decisions.part(0) > -1e-8).all()
    for queues in limits:
        assert (queues.sizes(weights * decisions.part(queues.action)) <= queues.quotas * (1 + 1e-8)).all()


@pytest.mark.parametrize("kind", KINDS_OF_COSTS)
def test_the_linear_programs_stay_small(kind, monkeypatch):
    variables = []

    def counting_linprog(objective, *constraints, **options):
        variables.append(len(objective))
        return linprog(objective, *constraints, **options)

    monkeypatch.setattr(scipy.optimize, "linprog", counting_linprog)
    allot(*orders(kind, (1, 1, 1), 20_000, seed=0))
    assert 0 < sum(variables) < 2000


@pytest.mark.parametrize("kind", ["few scores", "two teams"])
def test_no_tie_goes_by_the_numbers_of_the_queues(kind):
    expected, limits = orders(kind, (3, 7), 1000, seed=0)
    # In the opposite order, and after a queue that has no rows.
    renumbered = [
        Queues.whole(queues.action, len(queues.quotas) - queues.of_row, np.append(99, queues.quotas[::-1]))
        for queues in limits
    ]
    assert (allot(expected, limits).whole() == allot(expected, renumbered).whole()).all()


def test_a_tie_does_not_favour_the_first_rows():
    limits = [Queues.whole(action, np.zeros(1000, int), np.array([100.0])) for action in (1, 2)]
    actions = allot(np.tile([3.0, 1, 2], (1000, 1)), limits).whole()
    assert np.bincount(actions).tolist() == [800, 100, 100]
    assert np.bincount(actions[:500]) == pytest.approx([400, 50, 50], abs=15)


def test_it_equals_the_assignment_of_rows_to_seats():
    expected = np.random.default_rng(0).random((200, 3)) * [3, 1, 1]
    seats = expected[:, np.repeat([0, 1, 2], [200, 10, 25])]
    actions = allot(
        expected,
        [Queues.whole(1, np.zeros(200, int), np.array([10.0])), Queues.whole(2, np.zeros(200, int), np.array([25.0]))],
    )
    assert total(expected, actions.whole()) == pytest.approx(seats[linear_sum_assignment(seats)].sum())


def test_capacity_to_spare_changes_no_decision_not_even_a_tie():
    expected = np.random.default_rng(0).integers(3, size=(200, 3)) + 0.0
    assert (
        allot(expected, [Queues.whole(1, np.zeros(200, int), np.array([200.0]))]).whole() == expected.argmin(axis=1)
    ).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_heavy_row_gets_what_its_copies_would(seed):
    expected, limits = problem(seed, 40, 3)
    weights = np.random.default_rng(seed).integers(1, 9, 40)
    decisions = allot(expected, limits, weights + 0.0)
    copies = expected.repeat(weights, axis=0)
    copied_limits = [Queues.whole(queues.action, queues.of_row.repeat(weights), queues.quotas) for queues in limits]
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
