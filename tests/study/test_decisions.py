"""Losses and thresholds against row-by-row loops, and the intervals' coverage by simulation."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss

from wauc.common.escaping import csv_text, latex, markdown
from wauc.comparison.ensemble import choose_members
from wauc.comparison.judge import Judge
from wauc.costs import cost_set
from wauc.data.costs import Costs, per_row_costs
from wauc.decisions.priced import Priced
from wauc.decisions.rule import DecisionRule, most_gainful_cut
from wauc.metrics import evaluate, optimal_thresholds
from wauc.report.intervals import Bootstrap, interval, share_saved
from wauc.thresholds import Calibration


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
        costs = Costs("", cost_set(0.5), per_row_costs(f"miss=amount,alarm=5,known={known}"))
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
    assert sorted(choose_members({"noise": noise, "left": 9 * left, "right": right / 9}, judge, 2, False)) == [
        "left",
        "right",
    ]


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


@pytest.mark.parametrize("law", ["lognormal", "pareto"])
def test_intervals_cover_the_truth_with_heavy_tailed_amounts(law):
    """450 test rows beside 2,550 out-of-fold rows. The truth is that of two million."""
    random, count = np.random.default_rng(0), 2_000_000
    chances = expit(random.normal(-3, 1.3, count))
    labels = random.random(count) < chances
    amounts = random.lognormal(4, 2, count) if law == "lognormal" else 30 * (1 + random.pareto(1.5, count))
    # The model, flagging none, and deciding by the amounts alone.
    sides = [
        np.where(labels, amounts * ~it, 10 * it) for it in (p * amounts > (1 - p) * 10 for p in (chances, 0, 0.09))
    ]
    model, none, blind = map(np.mean, sides)
    test, validation, covered = Bootstrap(450, resamples=400), Bootstrap(2550, resamples=0), []
    for _ in range(400):
        here, there = random.integers(count, size=450), random.integers(count, size=2550)
        losses = [test.resample([(0, side[here])]) for side in sides]
        tails = [(test.deviations(side[here], 450), validation.deviations(side[there], 450)) for side in sides]
        covered.append([])
        for own in (losses, [replace(it, deviations=tail) for it, tail in zip(losses, tails, strict=True)]):
            spans = interval(own[0]), share_saved(own[0], own[1]), interval(own[0], own[2])
            truths = model, 1 - model / none, model - blind
            covered[-1].append([span.low <= truth <= span.high for span, truth in zip(spans, truths, strict=True)])
    plain, widened = np.mean(covered, axis=0)
    print("coverage", plain, widened)
    assert plain.min() < 0.85
    assert widened.min() >= 0.9


@pytest.mark.parametrize("select_by", ["log-loss", "weighted-log-loss"])
def test_the_smooth_criteria_are_least_at_the_true_chances(select_by):
    labels, chances = scored(0, 50_000)
    judge = Judge(Priced(Costs("", cost_set("uniform(0.7,0.9)")), labels), select_by)
    distorted = [expit(slope * logit(chances) + shift) for slope, shift in ((1, 0.2), (1, -0.2), (1.2, 0), (0.8, 0))]
    assert judge.objective(chances) < min(map(judge.objective, distorted))
    assert judge(distorted[0])["objective"] == pytest.approx(judge.objective(chances), rel=1e-3)
    assert (judge.objective(chances) == pytest.approx(log_loss(labels, chances))) == (select_by == "log-loss")


def test_an_ensembles_weights_come_near_the_best_on_a_grid():
    random = np.random.default_rng(0)
    truth = random.normal(-1, 2, 20_000)
    labels = (random.random(20_000) < expit(truth)).astype(np.int8)
    logits = {name: truth + random.normal(0, noise, 20_000) for name, noise in (("sharp", 1), ("blunt", 1.6))}
    judge = Judge(Priced(Costs("", cost_set(0.5)), labels), "log-loss")
    sharp, blunt = (Calibration.fit(labels, expit(it)).chances(expit(it)) for it in logits.values())
    best = min(np.linspace(0, 1, 101), key=lambda share: log_loss(labels, share * sharp + (1 - share) * blunt))
    assert choose_members(logits, judge, 2, True) == pytest.approx({"sharp": best, "blunt": 1 - best}, abs=0.03)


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
