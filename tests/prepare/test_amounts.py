"""Which numbers a history takes for amounts."""

import numpy as np
import pytest

from wauc.data.columns import Number
from wauc.prepare.amounts import likely_amounts

ROWS = 4000
DRAWS = {
    "ranks": lambda random: random.zipf(1.5, ROWS).clip(max=80),
    "codes": lambda random: random.choice(random.integers(1000, 9999, 60), ROWS, p=random.dirichlet(np.ones(60))),
    "whole amounts": lambda random: random.lognormal(3, 0.6, ROWS).round(),
    "round amounts": lambda random: 50 * random.lognormal(2, 0.8, ROWS).round(),
    "amounts": lambda random: random.lognormal(3, 1, ROWS).round(2),
}


@pytest.mark.parametrize(
    ("name", "draw", "is_amount"),
    [
        ("handset", "ranks", False),
        ("v12", "codes", False),
        ("phone_model", "whole amounts", False),
        ("quantity", "ranks", True),
        ("price_in_cents", "codes", True),
        ("visits_per_year", "whole amounts", True),
        ("v12", "whole amounts", True),
        ("v12", "round amounts", True),
        ("v12", "amounts", True),
    ],
)
def test_a_code_is_no_amount_unless_the_costs_name_it(name, draw, is_amount):
    numbers = [(Number(name), DRAWS[draw](np.random.default_rng(0)).astype(float))]
    usable = np.ones(ROWS, bool)
    assert likely_amounts(numbers, [], usable) == ([Number(name)] if is_amount else [])
    assert likely_amounts(numbers, [name], usable) == [Number(name)]
