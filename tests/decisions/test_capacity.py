"""Capacities, against brute force and in a deployed model."""

from itertools import combinations

import numpy as np
import pytest

import wauc
from fraud_team import GIVEN, QUICK, TEST, shared_report
from wauc.costs import cost_set
from wauc.decisions.calibration import Calibration
from wauc.decisions.capacity import parse_limits
from wauc.decisions.costs import Costs, per_row_costs
from wauc.decisions.pricing import PricedRows
from wauc.decisions.queues import Queues
from wauc.decisions.rule import DecisionRule
from wauc.errors import InputError, InputWarning


@pytest.mark.parametrize("seed", range(10))
def test_a_capacity_flags_the_set_of_least_expected_loss(seed):
    random = np.random.default_rng(seed)
    chances, loan, queues = random.uniform(0, 0.6, 9), random.lognormal(4, 1.5, 9), random.integers(2, size=9)
    costs = Costs("", cost_set(0.5), per_row_costs("fn=loan, fp=20, tp=20 + 0.1*loan, tn=1"))
    row_costs, limited = costs.per_row.of(lambda name: loan, 9), Queues.of(*parse_limits("2 per branch"), 1, queues)
    rows = [PricedRows(costs, np.full(9, label), row_costs, queues=(limited,)) for label in (1, 0)]

    def expected_loss(flagged):
        positive, negative = np.where(flagged, 20 + 0.1 * loan, loan), np.where(flagged, 20, 1)
        np.testing.assert_allclose([priced.losses_under(flagged) for priced in rows], [positive, negative])
        return chances @ positive + (1 - chances) @ negative

    sets = [np.isin(range(9), some) for size in range(5) for some in combinations(range(9), size)]
    best = min((flagged for flagged in sets if np.bincount(queues, flagged).max() <= 2), key=expected_loss)
    assert np.array_equal(DecisionRule("fixed", Calibration()).decide(rows[0], chances).whole(), best)


def test_shares_round_down_and_a_sample_of_each_day_gets_its_part():
    def admitted(spec, queues, portions=None):
        limited = Queues.of(*parse_limits(spec), 1, queues, portions=portions)
        return limited.fill(np.arange(len(queues)) + 0.0, np.ones(len(queues))).sum()

    assert [admitted(spec, np.zeros(349, int)) for spec in ("2%", 5, "1,000")] == [6, 5, 349]
    assert admitted("3/day", np.arange(200) // 10, np.full(20, 0.15)) == pytest.approx(9)
    for spec in ("0", "0.02", "101%", "lots"):
        with pytest.raises(InputError, match="cannot read the capacity"):
            parse_limits(spec)


def test_a_capacity_for_each_day_or_group():
    report = shared_report()
    for capacity, by, most in (("1 per day", "Filed", 1), ("7/branch", "Branch", 7)):
        decided = report.model.predict(TEST, capacity=capacity).decision
        assert decided.groupby(TEST[by]).sum().max() == most
        assert (decided <= report.model.predict(TEST, capacity="none").decision).all()
    with pytest.raises(InputError, match="Did you mean 'branch'"):
        report.model.predict(TEST, capacity="2 per brunch")
    with pytest.warns(InputWarning, match="less than one of these rows"):
        report.model.predict(TEST[:3], live=False)


def test_a_share_that_is_under_one_row_of_each_group_is_warned_of(capsys):
    ten_branches = TEST[:400].assign(Office=np.arange(400) % 10)
    with pytest.warns(InputWarning, match="less than one row for 10 of the 10 values of office"):
        decided = shared_report().model.predict(ten_branches, capacity="2% per office").decision
    assert not decided.any()
    report = wauc.compare(GIVEN[:600].assign(Office=0), "fraud", test=ten_branches, capacity="2% per office", **QUICK)
    assert "warning: 2% of the rows per office is less than one row" in capsys.readouterr().err
    assert "less than one row" in report._repr_html_()
