"""Approve, review or decline, from `compare` to `monitor`."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import wauc
from applicants import CREDIT, applicants, credit_costs
from comparing import CLAIMS, FRESH, QUICK, winner
from studies import call, run
from wauc.errors import InputError

ACTIONS = ["approve", "review", "decline"]
(GIVEN, _), (LATER, TRUTH) = applicants(6000, 0), applicants(20_000, 1)


@pytest.fixture(scope="module")
def report():
    return wauc.compare(GIVEN, "outcome", CREDIT, capacity="review=5%", baseline="today", **QUICK)


def losses(frame, decisions):
    outcomes = (frame.outcome == "bad").to_numpy(int)
    actions = [ACTIONS.index(decision) for decision in decisions]
    return credit_costs(frame)[np.arange(len(frame)), outcomes, actions]


def test_three_actions_under_a_capacity_lose_at_most_2_percent_more_than_the_best_possible(report):
    expected = np.einsum("ro,roa->ra", np.column_stack([1 - TRUTH, TRUTH]), credit_costs(LATER))
    unreviewed = expected[:, [0, 2]].min(axis=1)
    best = unreviewed.sum() - np.sort(np.maximum(unreviewed - expected[:, 1], 0))[-1000:].sum()
    decisions = report.model.predict(LATER).decision
    assert (decisions == "review").sum() == 1000
    assert best <= expected[np.arange(len(LATER)), decisions.map(ACTIONS.index)].sum() <= 1.02 * best


def test_the_report_has_the_actions_todays_practice_and_the_worth_of_a_review(report):
    row, today = winner(report), report.results.query("method == 'today'").iloc[0]
    assert (row.action_review, today.action_review) == (pytest.approx(0.05, abs=0.002), 0)
    assert today.switch_saves == pytest.approx(today.loss - row.loss)
    assert "5.0% get review" in report.verdict
    by_action, by_capacity = report.details["actions"], report.details["capacity"]
    assert (by_action["were good"] + by_action["were bad"]).equals(by_action.rows)
    assert by_action["lost per 1,000 rows"].sum() == pytest.approx(1000 * row.loss)
    assert by_capacity.set_index("capacity").loc["5% (yours)", "saved per 1,000 rows"] == pytest.approx(
        1000 * row.deployed_gain
    )
    assert by_capacity["each further review saves"].mean() > 0


def test_each_group_and_each_action_keeps_to_its_limit(report):
    decisions = report.model.predict(LATER, capacity={"review": "40 per branch", "decline": "10%"}).decision
    assert LATER.branch[decisions == "review"].value_counts().tolist() == [40] * 3
    assert (decisions == "decline").sum() == 2000


def test_monitor_prices_the_actions(report):
    scored = LATER.assign(decision=report.model.predict(LATER).decision)
    constant = ACTIONS[report.model.promise.constant]
    performance = wauc.monitor(report.model, scored)
    assert performance.total_saved == pytest.approx(
        (losses(LATER, [constant] * len(LATER)) - losses(LATER, scored.decision)).sum()
    )
    assert performance.actions["review"] == pytest.approx(0.05)
    assert "in line with the promise" in performance.verdict
    unknown = scored.assign(outcome=scored.outcome.mask(scored.decision == "decline"))
    assert "0% of those that got decline" in wauc.monitor(report.model, unknown).verdict


def test_a_table_of_two_actions_decides_as_flag_or_pass_does():
    table = {"no": {"pass": 0, "flag": 30}, "yes": {"pass": "amount", "flag": 0}}
    plain, tabled = (
        wauc.compare(CLAIMS, "fraud", costs, capacity="10%", folds=2, **QUICK) for costs in ("fn=amount,fp=30", table)
    )
    flags = plain.model.predict(FRESH).decision.map({0: "pass", 1: "flag"})
    assert list(flags) == list(tabled.model.predict(FRESH).decision) == list(plain.model.predict(FRESH, table).decision)
    assert winner(tabled).deployed_gain == pytest.approx(winner(plain).deployed_gain)


@pytest.mark.parametrize(
    ("capacity", "expected"),
    [
        ("5%", "say which action"),
        ("reveiw=5%", "Its actions are approve, review"),
        ("approve=1,review=1,decline=1", "every action"),
    ],
)
def test_a_capacity_that_fits_no_action_is_refused(report, capacity, expected):
    with pytest.raises(InputError, match=expected):
        report.model.predict(LATER[:5], capacity=capacity)


@pytest.mark.slow
def test_a_study_with_a_file_of_costs(tmp_path):
    GIVEN[:2000].to_csv(tmp_path / "given.csv", index=False)
    LATER[:400].to_csv(tmp_path / "later.csv", index=False)
    table = pd.DataFrame.from_dict(CREDIT, orient="index").rename_axis("label")
    table.assign(ignore=900).to_csv(tmp_path / "costs.csv")
    table.drop(columns="review").assign(call=[1, "0.5*amount"]).to_csv(tmp_path / "other.csv")
    options = ["--label", "outcome", "--costs", "costs.csv", "--capacity", "review=5%", "--baseline", "today"]
    options += ["--methods", "logistic", "--folds", 2, "--set", "tracking.register_as=credit"]
    output = call("compare", "given.csv", *options, "--out", "study", cwd=tmp_path)
    assert "if the label is bad, approve costs amount, review 3+0.1 times amount, decline 0" in output
    assert "ignore is never the cheapest" in output
    first_screen = (tmp_path / "study/reports/index.html").read_text().split("</header>")[0]
    assert all(
        words in first_screen
        for words in ("50 get review", "compared with your today", "Compared with giving every row")
    )

    records = list((tmp_path / "study/trials/records").iterdir())
    assert "get call" in call(
        "whatif", "--study", "study", "--costs", "other.csv", "--capacity", "call=10%", cwd=tmp_path
    )
    assert list((tmp_path / "study/trials/records").iterdir()) == records

    assert "20 got review" in call("predict", "study", "later.csv", "--out", "scored.csv", cwd=tmp_path)
    assert json.loads(call("monitor", "study", "scored.csv", "--json", cwd=tmp_path).splitlines()[0])["actions"][
        "review"
    ] == pytest.approx(0.05)
    (tmp_path / "costs.csv").unlink()
    (logged,) = (tmp_path / "study/mlartifacts").rglob("MLmodel")
    script = f"import mlflow, pandas; model = mlflow.pyfunc.load_model({str(logged.parent)!r}); "
    script += "print(*model.predict(pandas.read_csv('later.csv')).decision)"
    served = run(sys.executable, "-c", script, cwd=tmp_path).splitlines()[-1]
    assert served.split() == list(pd.read_csv(tmp_path / "scored.csv").decision)
