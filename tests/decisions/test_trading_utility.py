"""The profit and the utility of Jane Street's competition."""

import numpy as np
import pytest

from wauc.decisions.pricing import profit_and_utility


def test_utility_by_hand():
    returns, days = np.array([3.0, -1, 4, -9, -5]), np.array([7, 7, 8, 8, 9])
    # The days earn 2, 4 and -5.
    some = profit_and_utility(returns, days, np.array([1, 1, 1, 0, 1]))
    assert some == pytest.approx({"profit": 1, "utility": (250 / 3 / 45) ** 0.5})
    assert profit_and_utility(returns, days, returns > 0) == {"profit": 7, "utility": 42}
    assert profit_and_utility(returns, days, np.ones(5)) == {"profit": -8, "utility": 0}
