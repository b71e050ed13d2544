import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from wauc.decisions.calibration import Calibration, choose_rule, fit_thresholds, recent_calibration, to_scores
from wauc.metrics import evaluate, optimal_thresholds

COSTS = np.linspace(0, 1, 11)


def miscalibrated(rows, seed=0):
    """The true log-odds are 2 * logit - 1."""
    random = np.random.default_rng(seed)
    logits = random.normal(size=rows)
    return (random.random(rows) < expit(2 * logits - 1)).astype(int), expit(logits)


def test_large_logits_keep_their_order():
    assert (np.diff(to_scores(np.array([18, 19, 30], dtype=np.float32))) > 0).all()


def test_calibration_agrees_with_logistic_regression():
    labels, scores = miscalibrated(20_000)
    fitted, model = Calibration.fit(labels, scores), LogisticRegression(C=1e9).fit(logit(scores)[:, None], labels)
    assert (fitted.slope, fitted.offset) == pytest.approx((model.coef_.item(), model.intercept_.item()), abs=5e-3)
    assert (fitted.slope, fitted.offset) == pytest.approx((2, -1), abs=0.1)


def test_calibrated_thresholds_sit_where_the_chance_is_one_minus_the_cost():
    calibration = Calibration(2.0, -1.0)
    thresholds = calibration.thresholds(COSTS)
    assert calibration.chances(thresholds[1:-1]) == pytest.approx(1 - COSTS[1:-1])
    assert thresholds[[0, -1]].tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize("scores", [[0.1, 0.2, 0.8, 0.9], [0.0, 0.0, 1.0, 1.0], [0.5, 0.5, 0.5 + 1e-9, 0.5 + 1e-9]])
def test_separated_classes_give_a_finite_calibration(scores):
    labels, scores = np.array([0, 0, 1, 1]), np.array(scores)
    assert 0 < Calibration.fit(labels, scores).slope < np.inf
    assert evaluate(labels, scores, 0.5, fit_thresholds(labels, scores, np.array([0.5]), "calibrated")).cost == 0


@pytest.mark.parametrize("scores", [np.full(40, 0.3), np.linspace(0.9, 0.1, 40)], ids=["constant", "reversed"])
def test_useless_scores_give_the_best_constant_decision(scores):
    labels = np.arange(40) >= 30
    assert evaluate(labels, scores, COSTS, fit_thresholds(labels, scores, COSTS, "calibrated")).savings == 0


def test_the_empirical_and_fixed_rules():
    labels, scores = miscalibrated(200)
    assert np.array_equal(fit_thresholds(labels, scores, COSTS, "empirical"), optimal_thresholds(labels, scores, COSTS))
    assert fit_thresholds(labels, scores, COSTS[1:-1], "fixed") == pytest.approx(1 - COSTS[1:-1])


def test_calibration_is_mostly_chosen_where_its_model_holds():
    rules = [choose_rule(*miscalibrated(200, seed), COSTS) for seed in range(10)]
    assert rules.count("calibrated") > rules.count("empirical")


def test_counting_is_chosen_where_no_sigmoid_fits():
    random = np.random.default_rng(0)
    scores = random.random(4_000)
    labels = random.random(4_000) < np.where(scores > 0.7, 0.6, 0.1)
    assert choose_rule(labels, scores, COSTS) == "empirical"
    assert choose_rule(labels[:10], scores[:10], COSTS) == "calibrated", "too few rows to cross-validate"


@pytest.mark.parametrize("rise", [0, 0.4])
def test_recent_periods_count_more_only_where_the_chances_have_moved(rise):
    random, periods = np.random.default_rng(0), np.arange(12_000) // 2000
    logits = random.normal(-2, 1.5, 12_000)
    labels = random.random(12_000) < expit(logits + rise * periods)
    recent, plain = recent_calibration(labels, expit(logits), None, periods), Calibration.fit(labels, expit(logits))
    assert recent.offset == pytest.approx(5 * rise, abs=0.2)
    assert (recent.offset == pytest.approx(plain.offset)) == (rise == 0)
