"""What a report says was saved on synthetic claims, with the money counted again row by row."""

import pytest

import wauc
from fraud_team import COSTS, GIVEN, OPTIONS, QUICK, TEST, lost, shared_report

# Enough rows where only the sums are checked, and not how good the model is.
FEWER = GIVEN[:1200]


def test_the_table_holds_what_predict_and_the_present_rule_really_save():
    report = shared_report()
    rows, decided = report.results.set_index("method"), report.model.predict(TEST.drop(columns="old score"))
    nothing, ours = lost(TEST, False), lost(TEST, decided.decision == 1)
    assert (decided.decision.sum(), rows.flagged.max()) == (60, 0.02)
    assert rows.deployed_saved["logistic"] == pytest.approx(1 - ours / nothing)
    assert rows.recall["logistic"] == pytest.approx(TEST.fraud[decided.decision == 1].sum() / TEST.fraud.sum())
    assert ours < lost(TEST, decided.score.rank(ascending=False) <= 60)
    today = rows.loc["old score"]
    assert (today.auc > 0.6, "low values" in today["flags"], today.switch_saves > 0) == (True, True, True)
    assert today.switch_saves * 3000 == pytest.approx((1 - today.deployed_saved) * nothing - ours)
    assert "Switching from old score saves" in report.verdict
    curve = report.details["capacity"].set_index("capacity")
    assert curve["saved per 1,000 rows"]["2% (yours)"] == pytest.approx((nothing - ours) / 3)
    assert list(report.details["columns"].column[:1]) == ["Risk"]
    assert {*report.details["columns"].column} == {"Risk", "Noise", "Branch", "Loan", "Filed"}


def test_a_rule_decides_for_itself_and_test_labels_change_no_model():
    options = OPTIONS | QUICK | {"capacity": None}
    other = wauc.compare(FEWER, "fraud", COSTS, **options)
    saved = other.results.set_index("method").money_saved["old rule"]
    assert saved == pytest.approx(min(lost(TEST, False), lost(TEST, True)) - lost(TEST, TEST["old rule"] == "yes"))
    flipped = wauc.compare(FEWER, "fraud", COSTS, **options | {"test": TEST.assign(fraud=1 - TEST.fraud)})
    assert other.model.members[0].refitted
    assert flipped.model.predict(TEST).equals(other.model.predict(TEST))


@pytest.mark.parametrize("folds", [1, 2])
@pytest.mark.parametrize("cut", ["2024-03-20", ["2024-02-20", "20 March 2024"]])
def test_cuts_set_the_test_rows_and_the_periods_add_up(folds, cut):
    options = QUICK | {"folds": folds, "refit": False}
    report = wauc.compare(FEWER, "fraud", COSTS, time="Filed", cut=cut, capacity="2 per day", **options)
    late = FEWER[FEWER.Filed >= "2024-03-20"]
    periods = report.details["periods"]
    assert (periods["from"][0], list(periods.rows)) == ("2024-03-20", list(late.groupby("Filed").size()))
    saved = lost(late, False) - lost(late, report.model.predict(late).decision)
    assert saved > 0
    assert periods.saved.sum() == pytest.approx(saved) == report.results.money_saved[0]


def test_each_further_review_saves_what_the_next_step_does():
    curve = shared_report().details["capacity"]
    steps = curve["saved per 1,000 rows"].diff() / curve.flagged.diff() / 1000
    assert list(curve["each further review saves"]) == pytest.approx([*steps[1:], 0])
