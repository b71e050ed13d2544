"""What a deployed model really saved, on synthetic claims."""

import json
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import wauc
from deployed import compare_without_details, trained_model
from fraud_team import COSTS, GIVEN, TEST, claims, lost, shared_report
from studies import call
from wauc.errors import InputError, InputWarning

# Vouching for the dates spares each comparison their audit.
QUICK = {"methods": "logistic", "folds": 2, "trials": 1, "keep": "Filed"}


def test_monitoring_counts_the_decisions_that_were_made():
    report = shared_report()
    later = claims(6000, 4)
    kept, decided = wauc.monitor(report.model, later), report.model.predict(later)
    assert kept.total_saved == pytest.approx(lost(later, False) - lost(later, decided.decision))
    assert "in line with the promise" in kept.verdict
    assert kept.promised.value == pytest.approx(report.results.deployed_gain[0])
    labels = later.fraud.map({0: "no", 1: "yes"}).mask(later.index < 7)
    with_half_the_capacity = later.join(report.model.predict(later, capacity="1%")).assign(fraud=labels)
    stored = wauc.monitor(report.model, with_half_the_capacity)
    assert stored.flagged == pytest.approx(0.01, abs=2e-4)
    assert "those in the column 'decision'" in stored.verdict
    assert "7 rows with no label" in stored.verdict
    assert stored.rows == 5993


def never_compared(verdict):
    return not any(claim in verdict for claim in ("better than promised", "falls short", "in line with"))


def test_labels_that_follow_the_decision_give_what_can_be_known():
    model, later = shared_report().model, claims(6000, 4)
    flagged, tenth = model.predict(later).decision == 1, later.index % 10 == 0
    truth = wauc.monitor(model, later)
    partly = wauc.monitor(model, later.assign(fraud=later.fraud.where(flagged | tenth)))
    assert "Labels depend on the decision: 100% of the flagged rows have one, and 10% of the rest" in partly.verdict
    assert (partly.saved.value, partly.flagged) == pytest.approx((truth.saved.value, 0.02))
    assert "better than promised" not in partly.verdict

    only_flagged = wauc.monitor(model, later.assign(fraud=later.fraud.where(flagged)))
    assert only_flagged.total_saved == pytest.approx(truth.total_saved)
    assert np.isnan([only_flagged.recall, only_flagged.share_saved.value]).all()
    some_flagged = wauc.monitor(model, later.assign(fraud=later.fraud.where(flagged & (later.index % 2 == 0))))
    only_passed = wauc.monitor(model, later.assign(fraud=later.fraud.where(~flagged)))
    assert np.isnan(only_passed.saved.value)
    assert never_compared(some_flagged.verdict + only_passed.verdict)


@pytest.mark.parametrize("costs", [COSTS, "fn=Loan, fp=60, known=no"])
def test_a_blank_amount_is_counted_once(costs):
    model = trained_model(GIVEN[:600], "fraud", costs, **QUICK)
    later = TEST[:300].assign(Loan=TEST.Loan.mask(TEST.index < 3))
    with pytest.warns(InputWarning, match="Loan: 3 rows with a blank amount"):
        wauc.monitor(model, later)


def test_labels_that_training_never_saw_are_named():
    words = {0: "ok", 1: "fraud"}
    model = trained_model(GIVEN[:600].replace({"fraud": words}), "fraud", COSTS, positive="fraud", **QUICK)
    with pytest.raises(InputError, match=r"learnt: '0' \(2,\d+ rows\), '1' \(\d+ rows\). It learnt 'fraud', 'ok'"):
        wauc.monitor(model, TEST)
    with pytest.raises(InputError, match=r"never learnt: 'pending' \(5 rows\)"):
        wauc.monitor(model, TEST.assign(fraud=TEST.fraud.map(words).mask(TEST.index < 5, "pending")))
    assert wauc.monitor(model, TEST.replace({"fraud": words})).recall > 0.5


def test_a_label_named_decision_is_not_taken_for_the_models(tmp_path):
    given, later = (rows.rename(columns={"fraud": "decision"}) for rows in (GIVEN[:600], TEST))
    model = trained_model(given, "decision", COSTS, capacity="2%", **QUICK)
    saved = lost(TEST, False) - lost(TEST, model.predict(later).decision)
    assert wauc.monitor(model, later).total_saved == pytest.approx(saved)
    written = model.predict(later, capacity="1%").rename(columns={"decision": "wauc_decision"})
    assert wauc.monitor(model, later.join(written)).flagged == pytest.approx(0.01)


EVERY_KIND_OF_COSTS = ["beta(8,2)", "0.97", "fn=200..500, fp=30, tp=20..40, tn=-1", COSTS, "fn=Loan, fp=60, known=no"]


@cache
def compared_under_all_costs(capacity, weight):
    """A report with a model for each kind of costs, and its test rows."""
    random = np.random.default_rng(len(f"{capacity}{weight}"))
    given, test = (
        claims(600, seed)[["Risk", "Branch", "Loan", "Filed", "fraud"]].assign(w=random.uniform(0.2, 3, 600))
        for seed in random.integers(1000, size=2)
    )
    # Days that both files had would share their capacity.
    test = test.assign(Filed=test.Filed + pd.Timedelta(days=1000))
    options = QUICK | {"capacity": capacity, "weight": weight, "test": test, "refit": False}
    return compare_without_details(given, "fraud", EVERY_KIND_OF_COSTS, **options), test


@pytest.mark.parametrize("costs", EVERY_KIND_OF_COSTS)
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("capacity", [None, "2%", 40, "1 per day", "3% per Branch"])
@pytest.mark.slow
def test_monitoring_the_test_rows_gives_the_reports_figures(costs, capacity, weight):
    report, test = compared_under_all_costs(capacity, weight)
    row = report.results.set_index("costs").loc[costs]
    with warnings.catch_warnings(action="ignore"):
        # Each period takes a bootstrap, and there are fewer branches than weeks.
        found = wauc.monitor(report.models[costs], test, period="Branch")
    figures = found.saved.value, found.promised.value, found.share_saved.value, found.flagged, found.recall
    expected = row.deployed_gain, row.deployed_gain, row.deployed_saved, row.flagged, row.recall
    assert figures == pytest.approx(expected, abs=1e-7)
    assert "in line with the promise" in found.verdict


def test_a_number_of_reviews_is_compared_with_the_same_share_of_the_test_rows():
    options = QUICK | {"test": TEST[:1000], "refit": False}
    report, later = compare_without_details(GIVEN, "fraud", COSTS, capacity=50, **options), claims(6000, 4)
    found = wauc.monitor(report.model, later)
    assert "With room for 0.83% of the rows, as here" in found.verdict
    assert "in line with the promise" in found.verdict
    alike = compare_without_details(GIVEN, "fraud", COSTS, capacity=8, **options).results.deployed_gain[0]
    assert found.promised.value == pytest.approx(alike, rel=0.05)
    assert found.promised.value < report.results.deployed_gain[0] / 2


def test_the_file_that_predict_wrote_is_read_with_its_guarded_names_and_cells(tmp_path):
    guarded = GIVEN[:1200].rename(columns={"Risk": "@timestamp"}).replace("south", "=south")
    given, later = guarded[:600], guarded[600:]
    model = trained_model(given, "fraud", COSTS, **QUICK)
    model.save(tmp_path / "model")
    later.to_csv(tmp_path / "later.csv", index=False)
    call("predict", "model", "later.csv", "--out", "scored.csv", cwd=tmp_path)
    assert (tmp_path / "scored.csv").read_text().startswith("'@timestamp")
    found = json.loads(call("monitor", "model", "scored.csv", "--json", cwd=tmp_path))
    assert (found["total_saved"], found["warnings"]) == (pytest.approx(wauc.monitor(model, later).total_saved), [])
