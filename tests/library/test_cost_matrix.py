"""The cost matrix, capacities and weights, against row-by-row arithmetic, brute force and scikit-learn."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from wauc.capacity import Capacity
from wauc.cost_matrix import CostMatrix
from wauc.costs import cost_set
from wauc.data.costs import Costs, per_row_costs
from wauc.decisions.priced import Priced
from wauc.decisions.rule import DecisionRule
from wauc.errors import InputError
from wauc.metrics import Ranking, WeightedRanking
from wauc.report.intervals import Bootstrap, interval
from wauc.settings.schema import StudySection
from wauc.thresholds import Calibration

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
    np.testing.assert_allclose(
        matrix.of(lambda name: np.array(COLUMNS[name]), 3), [expected, [15] * 3, [3] * 3, [0] * 3]
    )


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


@pytest.mark.parametrize("seed", range(10))
def test_a_capacity_flags_the_set_of_least_expected_loss(seed):
    random = np.random.default_rng(seed)
    chances, loan, queues = random.uniform(0, 0.6, 9), random.lognormal(4, 1.5, 9), random.integers(2, size=9)
    costs = Costs("", cost_set(0.5), per_row_costs("fn=loan, fp=20, tp=20 + 0.1*loan, tn=1"))
    rows = [Priced.with_columns(costs, np.full(9, label), lambda name: loan) for label in (1, 0)]

    def expected_loss(flagged):
        positive, negative = np.where(flagged, 20 + 0.1 * loan, loan), np.where(flagged, 20, 1)
        np.testing.assert_allclose([it.losses_of(flagged) for it in rows], [positive, negative])
        return chances @ positive + (1 - chances) @ negative

    sets = [np.isin(range(9), some) for size in range(5) for some in combinations(range(9), size)]
    best = min((it for it in sets if np.bincount(queues, it).max() <= 2), key=expected_loss)
    limit = Capacity.parse("2 per branch").limit(9, queues)
    assert np.array_equal(DecisionRule("fixed", Calibration()).decide(chances, rows[0].amounts, limit), best)


def test_shares_round_down_and_a_sample_of_each_day_gets_its_part():
    assert [Capacity.parse(it).limit(349).admit(np.arange(349.0)).sum() for it in ("2%", 5, "1,000")] == [6, 5, 349]
    limit = Capacity.parse("3/day").limit(200, np.arange(200) // 10, portions=np.full(20, 0.15))
    assert limit.admit(np.arange(200.0)).sum() == 9
    for spec in ("0", "0.02", "101%", "lots"):
        with pytest.raises(InputError, match="cannot read the capacity"):
            Capacity.parse(spec)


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
    rule = DecisionRule.fit(Priced(Costs("", costs), labels, weights=weights + 0.0), scores, "empirical")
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
