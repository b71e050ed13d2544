"""Losses and thresholds against row-by-row loops, and the intervals' coverage by simulation."""

import json

import numpy as np
import pytest
from scipy.special import expit

from wauc.common.escaping import csv_text, latex, markdown
from wauc.comparison.ensemble import choose_members
from wauc.comparison.judge import Judge
from wauc.costs import cost_set
from wauc.data.costs import Costs, RowCosts
from wauc.decisions.priced import Priced
from wauc.decisions.rule import DecisionRule, most_gainful_cut
from wauc.metrics import evaluate, optimal_thresholds
from wauc.report.intervals import Bootstrap, interval, share_saved


def scored(seed, count=300):
    random = np.random.default_rng(seed)
    scores = expit(random.normal(-1, 1.5, count)).round(2).clip(0.01, 0.99)
    return (random.random(count) < scores).astype(np.int8), scores


@pytest.mark.parametrize("spec", ["normal(0.5,1)", "miss=200..500,alarm=10..30"])
@pytest.mark.parametrize("kind", ["empirical", "calibrated", "fixed"])
def test_row_losses_add_up_to_the_cost(spec, kind):
    costs = Costs(spec, cost_set(spec))
    (fit_labels, fit_scores), (labels, scores) = scored(0), scored(1)
    rule, test = DecisionRule.fit(Priced(costs, fit_labels, None), fit_scores, kind), Priced(costs, labels, None)
    terms = list(zip(costs.values, test.stakes, rule.thresholds(costs.values), strict=True))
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
    rule = DecisionRule.fit(Priced(Costs("", cost_set(0.5)), labels), scores, "empirical")
    stored = DecisionRule.from_json(**json.loads(json.dumps(rule.to_json(), allow_nan=False)))
    assert list(stored.thresholds(costs)) == list(optimal_thresholds(labels, scores, costs))


def test_known_amounts_decide_row_by_row_and_unknown_ones_cannot():
    losses = {}
    for known in ("yes", "no"):
        costs = Costs("", cost_set(0.5), RowCosts.parse(f"miss=amount,alarm=5,known={known}"))
        (fit_labels, fit_scores), (labels, scores) = scored(0, 5000), scored(1, 5000)
        amounts = np.random.default_rng(2).lognormal(2, 1.5, 5000), np.full(5000, 5.0)
        rule = DecisionRule.fit(Priced(costs, fit_labels, amounts), fit_scores, "auto")
        losses[known] = rule.losses(Priced(costs, labels, amounts), scores).mean()
    ideal = Priced(costs, labels, amounts).losses_of(scores * amounts[0] > (1 - scores) * 5).mean()
    assert losses["yes"] == pytest.approx(ideal, rel=0.03)
    assert losses["no"] > 1.3 * ideal


def test_an_ensemble_takes_what_complements_and_leaves_noise():
    random = np.random.default_rng(0)
    left, right, noise = random.normal(size=(3, 4000))
    labels = (random.random(4000) < expit(2 * left + 2 * right - 2)).astype(np.int8)
    judge = Judge(Priced(Costs("", cost_set("uniform(0,1)")), labels, None), "cost")
    assert sorted(choose_members({"noise": noise, "left": 9 * left, "right": right / 9}, judge, 2)) == ["left", "right"]


@pytest.mark.parametrize(("days", "seed_noise"), [(None, 0.0), (None, 0.15), (30, 0.05)])
def test_intervals_cover_the_truth(days, seed_noise):
    """Two methods lose 0.10 and 0.12 a row. Rows are hard for both alike; days and seeds may be lucky."""
    rows, repeats, random = 900, 400, np.random.default_rng(0)
    groups = None if days is None else np.arange(rows) % days
    bootstrap, covered = Bootstrap(rows, groups, resamples=400), []
    for _ in range(repeats):
        hardness = random.random(rows)
        sides = []
        for rate in (0.10, 0.12):
            by_day = 1 if days is None else random.uniform(0.3, 1.7, days)[groups]
            rates = [rate * by_day * (1 + seed_noise * random.normal()) for _ in range(3)]
            sides.append(bootstrap.resample(enumerate((hardness < it).astype(float) for it in rates)))
        spans = interval(sides[0]), interval(*sides), share_saved(*sides)
        covered.append([span.low <= truth <= span.high for span, truth in zip(spans, (0.1, -0.02, 1 / 6), strict=True)])
        assert (spans[1].high < 0) == (spans[2].low > 0)
    print("coverage", np.mean(covered, axis=0))
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.04)


def test_text_stays_text():
    assert latex(r"50% a_b & \input{x}") == r"50\% a\_b \& \textbackslash{}input\{x\}"
    assert markdown("a|b <i>*") == r"a\|b \<i\>\*"
    cells = ["=1+1", "@SUM(A1)", "-cmd|x", "-1.5e-3", "+49 30 1", -2.5]
    assert csv_text({"a": it} for it in cells).split("\n")[1:-1] == [
        "'=1+1",
        "'@SUM(A1)",
        "'-cmd|x",
        "-1.5e-3",
        "+49 30 1",
        "-2.5",
    ]
