"""Rows that stand for several, against repeated rows, scikit-learn and fresh synthetic claims."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import wauc
from fraud_team import COSTS, OPTIONS, QUICK, claims, lost
from wauc.comparison.bootstrap import Bootstrap
from wauc.comparison.intervals import interval
from wauc.costs import cost_set
from wauc.decisions.calibration import Calibration
from wauc.decisions.costs import Costs
from wauc.decisions.pricing import PricedRows
from wauc.decisions.ranking import Ranking, WeightedRanking
from wauc.decisions.rule import DecisionRule


@pytest.mark.parametrize("seed", range(5))
def test_a_weight_counts_as_that_many_rows(seed):
    random, costs = np.random.default_rng(seed), cost_set("uniform(0,1)", 9)
    scores, weights = random.random(300).round(2).clip(0.01, 0.99), random.integers(1, 5, 300)
    labels = (random.random(300) < scores).astype(np.int8)
    weighted, repeated = (
        WeightedRanking(labels, scores, weights),
        Ranking(labels.repeat(weights), scores.repeat(weights)),
    )
    assert vars(weighted.evaluate(costs.values)) == pytest.approx(vars(repeated.evaluate(costs.values)))
    assert weighted.auc() == pytest.approx(roc_auc_score(labels, scores, sample_weight=weights))
    rule = DecisionRule.fit(PricedRows(Costs("", costs), labels, weights=weights + 0.0), scores, "empirical")
    assert list(rule.thresholds(costs.values)) == list(repeated.optimal_thresholds(costs.values))


def test_weights_undo_downsampling_in_the_calibration_and_the_intervals():
    random, covered = np.random.default_rng(0), []
    chances = expit(random.normal(-5, 1.5, 400_000))
    labels = random.random(400_000) < chances
    kept = np.flatnonzero(labels | (random.random(400_000) < 0.05))
    weights, losses = np.where(labels, 1.0, 20.0), np.where(labels, 50 * (chances < 0.02), chances >= 0.02)
    fitted = Calibration.fit(labels[kept], expit(logit(chances[kept]) / 2 + 1), weights[kept])
    assert (fitted.slope, fitted.offset) == pytest.approx((2, -2), abs=0.12)
    for _ in range(200):
        some = random.choice(kept, 500)
        span = interval(Bootstrap(500, resamples=200, weights=weights[some]).resample([(0, losses[some])]))
        covered.append(span.low <= losses.mean() <= span.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.045)


@pytest.mark.slow
def test_the_true_share_gives_true_chances_and_an_honest_promise():
    everyone, fresh = claims(100_000, 2, -6), claims(200_000, 3, -6)
    sample = everyone[(everyone.fraud == 1) | (np.arange(100_000) % 25 == 0)]
    options = QUICK | {"drop": OPTIONS["baseline"]}
    by_share = wauc.compare(sample, "fraud", COSTS, true_share=f"{everyone.fraud.mean():%}", **options)
    by_weight = wauc.compare(sample.assign(w=25 - 24 * sample.fraud), "fraud", COSTS, weight="w", **options)
    for report in (by_share, by_weight):
        decided = report.model.predict(fresh)
        row = report.results.iloc[0]
        assert decided.score.mean() == pytest.approx(fresh.fraud.mean(), rel=0.1)
        saved = (lost(fresh, False) - lost(fresh, decided.decision)) / len(fresh)
        assert row.deployed_gain_low < saved < row.deployed_gain_high
