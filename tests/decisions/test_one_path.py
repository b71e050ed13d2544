"""Flag-or-pass is the cost table of two labels and two actions, on synthetic claims."""

import numpy as np
import pandas as pd
import pytest

import wauc
from comparing import CLAIMS, FRESH, QUICK
from wauc.costs import cost_set
from wauc.decisions.break_even import class_costs
from wauc.decisions.calibration import Calibration
from wauc.decisions.costs import Costs, per_row_costs, row_cost_set
from wauc.decisions.pricing import PricedRows
from wauc.decisions.queues import Queues
from wauc.decisions.rule import DecisionRule


@pytest.mark.parametrize(
    ("miss", "options"),
    [
        ("200", {}),
        ("100..400", {"capacity": "4%", "baseline": "rule"}),
        ("amount", {"capacity": "4%", "live": True}),
    ],
)
def test_a_table_gives_the_figures_of_the_same_matrix_whatever_its_names_and_order(miss, options):
    table = {"yes": {"stop": 5, "allow": miss}, "no": {"stop": 30, "allow": 0}}
    rows, fresh = (claims.assign(rule=(claims.amount > CLAIMS.amount.median()) * 1) for claims in (CLAIMS, FRESH))
    plain, tabled = (
        wauc.compare(rows, "fraud", costs, folds=2, **options | QUICK) for costs in (f"fn={miss},fp=30,tp=5", table)
    )
    figures = list(plain.results.select_dtypes("number"))
    assert plain.results.precision.notna().all()
    pd.testing.assert_frame_equal(tabled.results[figures], plain.results[figures])
    flags, actions = (report.model.predict(fresh, explain=1) for report in (plain, tabled))
    flags["reason_1"] = flags.reason_1.str.replace("“flag”", "“stop”")
    pd.testing.assert_frame_equal(
        actions, flags.assign(decision=flags.decision.map({0: "allow", 1: "stop"})), check_dtype=False
    )
    one, other = (wauc.monitor(report.model, fresh) for report in (plain, tabled))
    assert other.overall == pytest.approx(one.overall)
    assert (other.precision, other.recall, other.promised.low) == pytest.approx(
        (one.precision, one.recall, one.promised.low)
    )


def test_the_raw_score_breaks_a_tie_of_chances_under_a_capacity():
    scores, costs = np.array([0.2, 0.9, 0.5, 0.7]), Costs("", cost_set(0.99))
    queues = Queues(1, np.zeros(4, int), np.array([2.0]), np.ones(1))
    rule = DecisionRule("calibrated", Calibration(0.0, 0.0)).under(costs)
    assert list(rule.decide(PricedRows(costs, np.zeros(4, int), queues=(queues,)), scores).whole()) == [0, 1, 0, 1]


def test_cost_sets_of_each_rows_amounts_count_a_row_as_often_as_it_weighs():
    random, matrix = np.random.default_rng(0), per_row_costs("fn=amount,fp=10")
    amounts, weights = np.sort(random.lognormal(3, 1, 200)), np.linspace(40, 0, 200).astype(int)
    row_costs = matrix.of(lambda name: amounts, 200)
    copies, shares = row_costs.repeat(weights, axis=0), np.array([0.9, 0.1])
    assert row_cost_set(matrix, row_costs, 9, weights).values == pytest.approx(
        row_cost_set(matrix, copies, 9).values, abs=0.005
    )
    assert class_costs(row_costs, shares, 9, weights) == pytest.approx(class_costs(copies, shares, 9))
