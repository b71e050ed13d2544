import numpy as np
import pytest

from wauc.training.shuffling import shuffled_positions


@pytest.mark.parametrize("count", [1, 2, 3, 16, 17, 1_000, 4_097])
def test_the_unstored_shuffle_is_a_permutation(count):
    positions = shuffled_positions(np.arange(count), count, seed=0)
    assert sorted(positions) == list(range(count))
    assert np.array_equal(positions[count // 2 :], shuffled_positions(np.arange(count // 2, count), count, seed=0))
    assert count < 1_000 or abs(np.corrcoef(positions, np.arange(count))[0, 1]) < 0.1
