"""The cost matrix, against row-by-row arithmetic."""

import numpy as np
import pytest

import wauc
from fraud_team import COSTS, GIVEN, OPTIONS, QUICK
from wauc.costs import cost_set
from wauc.decisions.cost_matrix import CostMatrix
from wauc.decisions.costs import per_row_costs
from wauc.errors import InputError, InputWarning
from wauc.settings.schema import StudySection

COLUMNS = {"loan": [100, 4000, -50], "claim amount": [1, 2, 3], "net-sum (eur)": [7, 8, 9], "class": [1, 0, 2]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.75*LOAN", [75, 3000, 0]),
        ("max(20, 0.02*loan)", [20, 80, 20]),
        ("75% * abs(loan) - 1e1", [65, 2990, 27.5]),
        ("min(Claim  Amount * 2, 5) + class", [3, 4, 7]),
        ("2*net-sum (EUR)", [14, 16, 18]),
        ("`net-sum (eur)` ** 2 / 2", [24.5, 32, 40.5]),
        ("0.5..1 * loan", [75, 3000, 0]),
    ],
)
def test_arithmetic_over_columns(text, expected):
    matrix = CostMatrix.parse(f"tp=3; fn = {text}, false alarm=10..20", COLUMNS)
    row_costs = matrix.of(lambda name: np.array(COLUMNS[name]), 3)
    np.testing.assert_allclose(row_costs, [[[0, 15], [miss, 3]] for miss in expected])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("fn=__import__('os').getpid(), fp=1", "cannot read the cost"),
        ("fn=loan[0], fp=1", "cannot read the cost"),
        ("fn=1,000, fp=1", "no thousands marks"),
        ("fn=1, fp=2, fx=3", "cannot read the cost"),
        ("fn=1, miss=2, fp=3", "gives fn twice"),
        ("fn=loan", "both errors"),
        ("fn=loan, fp=-1", "must not be negative"),
        ("fn=loan/class, fp=1", "no finite number in 1 of the rows"),
        ("fn=9**9**9**9*loan, fp=1", "no finite number"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        CostMatrix.parse(spec, COLUMNS).of(lambda name: np.array(COLUMNS[name]), 3)


def test_a_matrix_of_numbers_is_a_cost_set_and_survives_yaml():
    costs = cost_set("fn=200..500, fp=10..30, tp=10..30")
    assert (costs.mean, costs.correct) == (pytest.approx(330 / 350), pytest.approx((20, 0)))
    with pytest.raises(InputError, match="right decision must not cost more"):
        cost_set("fn=5,fp=1,tp=6")
    parts = ["fn=0.7*loan", "fp=max(2", "loan)", "tp=2", "fn=9", "fp=1", "miss=3", "alarm=1"]
    section = StudySection.parse({"datasets": ["a"], "methods": ["ce"], "costs": parts})
    assert section.costs == ["fn=0.7*loan,fp=max(2,loan),tp=2", "fn=9,fp=1", "miss=3,alarm=1"]


def test_released_per_row_costs_keep_the_key_by_which_their_studies_are_matched():
    released = "RowCosts(miss=Amount(factor=0.02, column='amount'), alarm=Amount(factor=10.0, column=None), known=True)"
    assert per_row_costs("miss=0.02*amount,alarm=10").key == per_row_costs("fp=10, fn=0.02 * Amount").key == released


def test_refunds_and_blank_amounts_are_counted_and_stop_nothing(capsys):
    frame = GIVEN.assign(Loan=np.r_[-80, -5, np.nan, GIVEN.Loan[3:]])
    model = wauc.compare(frame, "fraud", COSTS, drop=OPTIONS["baseline"], **QUICK).model
    said = capsys.readouterr().err
    assert "a miss costs 0.75 times Loan, a false alarm max(20, 0.02 times Loan), a catch" in said
    assert ("loan: 1 row with a blank amount" in said, "loan: 2 rows with a negative amount" in said) == (True, True)
    with pytest.warns(InputWarning, match="1 row with a blank amount.*2 rows with a negative"):
        assert list(model.predict(frame[:3].assign(Risk=1.5)).decision) == [0, 0, 1]
