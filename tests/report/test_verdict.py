"""What the verdict claims, and what it warns of."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wauc
from comparing import CLAIMS, QUICK, winner
from samples import claims_frame
from wauc.report.words.summary import summary

pytestmark = pytest.mark.slow


def compare(frame, costs=None):
    """The verdict comes from the test figures, which need neither five folds nor a refit."""
    return wauc.compare(frame, "fraud", costs, folds=2, refit=False, **QUICK)


def test_noise_is_not_credited_with_what_the_amounts_alone_save():
    random = np.random.default_rng(0)
    noise = CLAIMS.assign(fraud=random.permutation(CLAIMS.fraud), amount=random.lognormal(4, 1.5, len(CLAIMS)))
    report = wauc.compare(noise, "fraud", "miss=amount,alarm=30", refit=False, **QUICK)
    assert winner(report).deployed_saved > 0.2
    assert winner(report).vs_no_model_low <= 0 <= winner(report).vs_no_model_high
    assert "the model adds nothing" in report.verdict
    real = compare(claims_frame(6000), "miss=0.05*amount,alarm=10")
    assert winner(real).vs_no_model_high < 0
    assert "adds nothing" not in real.verdict
    stated = re.search(r"the model saves (\S+) per 1,000 rows \((\S+) to (\S+)\)", real.verdict)
    saved, low, high = (float(number.replace(",", "")) for number in stated.groups())
    assert low < saved < high


def test_the_verdict_names_the_flag_for_a_known_cost_and_the_rows_that_carry_it():
    assert "`wauc predict --costs`" in compare(CLAIMS).verdict.split(". ")[1]
    even = compare(CLAIMS.assign(loss=100), "miss=loss,alarm=30").verdict
    heavy_tailed = compare(CLAIMS.assign(loss=CLAIMS.amount**3 / 1e10), "miss=loss,alarm=30").verdict
    assert "A few rows carry" not in even
    assert "A few rows carry" in heavy_tailed
    assert "--costs" not in even + heavy_tailed


def test_the_first_screen_and_the_verdict_give_one_advice(comparisons):
    noise = CLAIMS.assign(fraud=np.random.default_rng(0).permutation(CLAIMS.fraud))
    unsure = compare(noise, "miss=75,alarm=25")
    sure = compare(CLAIMS, "miss=75,alarm=25")
    assert winner(unsure).deployed_gain_low <= 0 < winner(sure).deployed_gain_low
    first_screens = [summary(comparison).advice.split(":")[0] for comparison in comparisons]
    assert first_screens == ["Keep flagging nothing for now", "Use the model"]
    advice = [report.verdict.split(":")[0].split(", ")[-1] for report in (unsure, sure)]
    assert advice == ["keep flagging nothing for now", "use logistic"]


def test_in_time_a_model_that_saves_on_average_is_advised_though_a_period_may_lose():
    random, days = np.random.default_rng(0), np.arange(8000) // 50
    risk = random.normal(size=8000)
    # For two weeks among the validation rows, the risk says nothing.
    labels = random.random(8000) < expit(4 * risk * ((days < 90) | (days > 102)) - 1)
    events = pd.DataFrame({"day": days, "risk": risk, "y": labels})
    report = wauc.compare(events, "y", "0.5", time="day", refit=False, **QUICK)
    assert winner(report).deployed_saved_low < 0 < 0.5 < winner(report).deployed_saved
    assert "use logistic" in report.verdict


def test_where_a_constant_decision_loses_nothing_no_scorecard_is_priced_against_that():
    report = wauc.compare(CLAIMS, "fraud", "1", methods=["logistic", "scorecard"], trials=1, folds=2, refit=False)
    assert winner(report).method == "logistic"
    assert "no model is needed" in report.verdict
    assert "Choosing scorecard" not in report.verdict
