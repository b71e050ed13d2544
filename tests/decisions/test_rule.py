"""Losses and thresholds against row-by-row loops."""

import json

import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression

from samples import scored
from wauc.costs import cost_set
from wauc.decisions.costs import Costs, per_row_costs
from wauc.decisions.pricing import PricedRows
from wauc.decisions.rule import DecisionRule, most_gainful_cut
from wauc.metrics import evaluate, optimal_thresholds


@pytest.mark.parametrize("spec", ["normal(0.5,1)", "miss=200..500,alarm=10..30"])
@pytest.mark.parametrize("kind", ["empirical", "calibrated", "fixed"])
def test_row_losses_add_up_to_the_cost(spec, kind):
    costs = Costs(spec, cost_set(spec))
    (fit_labels, fit_scores), (labels, scores) = scored(0), scored(1)
    rule, test = (
        DecisionRule.fit(PricedRows(costs, fit_labels, None), fit_scores, kind),
        PricedRows(costs, labels, None),
    )
    terms = list(zip(costs.values, costs.cost_set.stakes_or_ones, rule.thresholds(costs.values), strict=True))
    expected = [
        np.mean([stake * (c * (score <= cut) if label else (1 - c) * (score > cut)) for c, stake, cut in terms])
        for label, score in zip(labels, scores, strict=True)
    ]
    np.testing.assert_allclose(rule.informed_losses(test, scores), expected, atol=1e-10)
    constant = np.mean([stake * min(c * labels.mean(), (1 - c) * (1 - labels.mean())) for c, stake, _ in terms])
    assert test.constant_losses().mean() == pytest.approx(constant)
    if not costs.in_money:
        assert np.mean(expected) == pytest.approx(
            evaluate(labels, scores, costs.cost_set, rule.thresholds(costs.values)).cost
        )


@pytest.mark.parametrize("seed", range(20))
def test_the_most_gainful_cut_beats_every_other(seed):
    scores, gains = scored(seed, 30)[1], np.random.default_rng(seed).normal(seed % 3 - 1, 1, 30)
    best = max(gains[scores > cut].sum() for cut in (-np.inf, *scores))
    assert gains[scores > most_gainful_cut(scores, gains)].sum() == pytest.approx(best)


@pytest.mark.parametrize("seed", range(30))
def test_the_hull_gives_the_best_threshold_at_any_cost(seed):
    (labels, scores), costs = scored(seed, 20 + 10 * seed), cost_set("normal(0.5,0.4)").values
    rule = DecisionRule.fit(PricedRows(Costs("", cost_set(0.5)), labels), scores, "empirical")
    stored = DecisionRule.from_json(json.loads(json.dumps(rule.to_json(), allow_nan=False)))
    assert list(stored.thresholds(costs)) == list(optimal_thresholds(labels, scores, costs))


def test_known_amounts_decide_row_by_row_and_unknown_ones_cannot():
    losses = {}
    for known in ("yes", "no"):
        costs = Costs("", cost_set(0.5), per_row_costs(f"miss=amount,alarm=5,known={known}"))
        (fit_labels, fit_scores), (labels, scores) = scored(0, 5000), scored(1, 5000)
        amounts = np.random.default_rng(2).lognormal(2, 1.5, 5000)
        row_costs = costs.per_row.of({"amount": amounts}.get, 5000)
        rule = DecisionRule.fit(PricedRows(costs, fit_labels, row_costs), fit_scores, "auto")
        losses[known] = rule.losses(PricedRows(costs, labels, row_costs), scores).mean()
    ideal = PricedRows(costs, labels, row_costs).losses_under(scores * amounts > (1 - scores) * 5).mean()
    assert losses["yes"] == pytest.approx(ideal, rel=0.03)
    assert losses["no"] > 1.3 * ideal


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", ["empirical", "calibrated"])
def test_a_row_is_flagged_just_when_its_chance_makes_that_cheaper(kind, seed):
    (labels, scores), new_scores = scored(seed), scored(seed + 10)[1]
    rule = DecisionRule.fit(PricedRows(Costs("", cost_set("miss=71,alarm=29")), labels), scores, kind)
    flagged = rule.priorities(new_scores) > -np.inf
    assert list(flagged) == list(rule.chances(new_scores) > 0.29) == list(new_scores > rule.cut)


def test_empirical_chances_are_those_of_isotonic_regression():
    labels, scores = scored(0, 2000)
    rule = DecisionRule.fit(PricedRows(Costs("", cost_set(0.5)), labels), scores, "empirical")
    np.testing.assert_allclose(rule.chances(scores), IsotonicRegression().fit_transform(scores, labels), atol=1e-9)
