"""The core of every decision, against loops over rows, outcomes and actions."""

import numpy as np
import pytest

from wauc.decisions.actions import best_actions, expected_costs, realised_losses


@pytest.mark.parametrize("by_row", [False, True])
@pytest.mark.parametrize(("outcomes", "actions"), [(2, 2), (2, 3), (5, 4)])
def test_each_row_gets_its_action_of_least_expected_cost(outcomes, actions, by_row):
    random = np.random.default_rng(outcomes * actions)
    chances, happened = random.dirichlet(np.ones(outcomes), 50), random.integers(outcomes, size=50)
    costs = random.uniform(0, 9, (50, outcomes, actions) if by_row else (outcomes, actions))
    chosen = best_actions(chances, costs)
    for row in range(50):
        matrix = costs[row] if by_row else costs
        expected = [sum(chances[row, at] * matrix[at, action] for at in range(outcomes)) for action in range(actions)]
        assert expected_costs(chances, costs)[row] == pytest.approx(expected)
        assert chosen[row] == expected.index(min(expected))
        assert realised_losses(happened, chosen, costs)[row] == matrix[happened[row], chosen[row]]


def test_a_tie_goes_to_the_earlier_action_and_a_loss_counts_from_the_gain():
    assert best_actions(np.array([[0.7, 0.3]]), np.array([[0, 0.3], [0.7, 0]])) == [0]
    assert list(realised_losses(np.array([1, 1]), np.array([0, 1]), np.array([[0, 1], [5, -2]]))) == [7, 0]
