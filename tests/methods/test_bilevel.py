"""The outer and inner problems of WAUC learning, and the gradient through both."""

import numpy as np
import pytest
import torch
from scipy import optimize, stats
from scipy.special import expit

from toy_training import finish, trainer_for
from wauc.methods import get_method
from wauc.methods.wauc_terms import OuterProblem, PenaltyInner, SmoothInner, bilevel_loss, descend, gaps_of
from wauc.metrics import evaluate, optimal_thresholds
from wauc.space import defaults
from wauc.training.batches import Classes

SHARE = 0.4
LABELS = np.arange(40) < 12
CLASSES = Classes(torch.tensor(LABELS).double())
SCORES = torch.tensor(expit(np.random.default_rng(0).normal(size=40) + 3 * LABELS - 1.5))
COSTS = torch.tensor([0.4, 0.5, 0.7], dtype=torch.float64)
THRESHOLDS = torch.tensor([0.3, 0.5, 0.8], dtype=torch.float64)
INNERS = {
    "smooth": SmoothInner(COSTS, SHARE, CLASSES, 7.0),
    "penalty": PenaltyInner(COSTS, SHARE, CLASSES, 32.0, 64.0, 64.0),
}


def objective(inner, scores, thresholds):
    if isinstance(inner, PenaltyInner):
        return inner.objective(scores, thresholds)
    return inner.value(gaps_of(scores, thresholds))


def slopes(inner, scores, thresholds):
    return inner.slope(gaps_of(scores, thresholds)) + inner.wall_slope(thresholds)


def minimisers(inner, scores):
    """By a grid and root finding, not by the descent under test."""
    grid = torch.linspace(0, 1, 201, dtype=torch.float64)
    starts = grid[objective(inner, scores, grid[:, None].expand(-1, len(COSTS))).argmin(0)].tolist()

    def slope(threshold, cost):
        return slopes(inner, scores, torch.full_like(COSTS, threshold))[cost].item()

    roots = [optimize.brentq(slope, at - 0.005, at + 0.005, (cost,), xtol=1e-15) for cost, at in enumerate(starts)]
    return torch.tensor(roots, dtype=torch.float64)


@pytest.mark.parametrize(("kernel", "law"), [("gaussian", stats.norm), ("logistic", stats.logistic)])
def test_the_outer_problem_equals_the_double_sum(kernel, law):
    ups, downs = SCORES[LABELS].numpy(), SCORES[~LABELS].numpy()
    terms = [expit(7 * (up - at)) * law.pdf(downs, at, 0.2) for at in THRESHOLDS.tolist() for up in ups]
    value, _ = OuterProblem(kernel, 7.0, 0.2).value_and_slopes(gaps_of(SCORES, THRESHOLDS), CLASSES)
    assert value.item() == pytest.approx(1 - np.mean(terms), abs=1e-12)


def test_the_smooth_problem_sharpens_into_the_cost():
    value = SmoothInner(COSTS, LABELS.mean(), CLASSES, 1e9).value(gaps_of(SCORES, THRESHOLDS)).mean()
    assert value.item() == pytest.approx(evaluate(LABELS, SCORES, COSTS, THRESHOLDS).cost, abs=1e-12)


@pytest.mark.parametrize("name", INNERS)
def test_slopes_and_curvatures_equal_finite_differences(name):
    inner, step = INNERS[name], 1e-6
    curvatures = inner.curvatures(gaps_of(SCORES, THRESHOLDS)).sum(-1) + inner.wall_curvature(THRESHOLDS)
    for function, derivative in ((objective, slopes(inner, SCORES, THRESHOLDS)), (slopes, curvatures)):
        below, above = (function(inner, SCORES, THRESHOLDS + shift) for shift in (-step, step))
        torch.testing.assert_close(derivative, (above - below) / (2 * step), rtol=1e-5, atol=0)


@pytest.mark.parametrize("kernel", ["gaussian", "logistic"])
@pytest.mark.parametrize("name", INNERS)
def test_the_implicit_gradient_equals_finite_differences(name, kernel):
    inner, outer = INNERS[name], OuterProblem(kernel, 7.0, 0.2)

    def solved(scores):
        return outer.value_and_slopes(gaps_of(scores, minimisers(inner, scores)), CLASSES)[0].item()

    scores, thresholds = SCORES.clone().requires_grad_(), minimisers(inner, SCORES)
    (gradient,) = torch.autograd.grad(bilevel_loss(outer, inner, scores, thresholds, CLASSES, damping=0), scores)
    direct = outer.value_and_slopes(gaps_of(SCORES, thresholds), CLASSES)[1].sum(0)
    for direction in torch.tensor(np.random.default_rng(1).normal(size=(4, 40))):
        expected = (solved(SCORES + 1e-6 * direction) - solved(SCORES - 1e-6 * direction)) / 2e-6
        assert (gradient @ direction).item() == pytest.approx(expected, rel=1e-5)
        assert (direct @ direction).item() != pytest.approx(expected, rel=1e-3)


def test_thresholds_on_a_bound_add_no_implicit_term():
    outer, thresholds = OuterProblem("gaussian", 7.0, 0.2), torch.tensor([0.0, 1.0, 1.0])
    scores = SCORES.clone().requires_grad_()
    bilevel_loss(outer, INNERS["smooth"], scores, thresholds, CLASSES).backward()
    value, _ = outer.value_and_slopes(gaps_of(scores, thresholds), CLASSES)
    (direct,) = torch.autograd.grad(value.sum(), scores)
    torch.testing.assert_close(scores.grad, direct)


@pytest.mark.parametrize(("kappa", "m", "m_prime"), [(32.0, 64.0, 64.0), (64.0, 1024.0, 32.0), (4.0, 8.0, 2.0)])
def test_the_penalty_closed_form_equals_numerical_minimisation(kappa, m, m_prime):
    def psi(x):
        return np.logaddexp(0, kappa * x) / kappa

    def least(price, gap):
        def row(flag):
            return price * flag + m_prime * (psi(gap) - flag * gap) + m * psi(flag - 1)

        return min(row(0), optimize.minimize_scalar(row, bounds=(0, 5), options={"xatol": 1e-10}).fun)

    expected = [
        cost * SHARE
        + m * psi(at - 1)
        + np.mean([least(-cost * SHARE, score - at) for score in SCORES[LABELS].tolist()])
        + np.mean([least((1 - cost) * (1 - SHARE), score - at) for score in SCORES[~LABELS].tolist()])
        for cost, at in zip(COSTS.tolist(), THRESHOLDS.tolist(), strict=True)
    ]
    value = PenaltyInner(COSTS, SHARE, CLASSES, kappa, m, m_prime).objective(SCORES, THRESHOLDS)
    assert (m_prime * value).tolist() == pytest.approx(expected, abs=1e-7)


def test_descent_finds_the_exact_thresholds_and_respects_the_bounds():
    labels = np.arange(4_000) < 2_000
    scores, costs = expit(np.random.default_rng(0).normal(size=4_000) + 2 * labels - 1), np.array([0, 0.3, 0.5, 0.7, 1])
    inner = SmoothInner(torch.tensor(costs), 0.5, Classes(torch.tensor(labels).double()), 30.0)
    thresholds = torch.full((5,), 0.5, dtype=torch.float64)
    descend(inner, torch.tensor(scores), thresholds, steps=300, rate=0.5)
    assert thresholds.tolist() == pytest.approx(optimal_thresholds(labels, scores, costs).clip(0, 1), abs=0.05)
    assert thresholds[[0, -1]].tolist() == [1, 0]


@pytest.mark.parametrize("name", INNERS)
def test_descent_reaches_the_minimiser(name):
    thresholds = torch.full_like(COSTS, 0.85)
    descend(INNERS[name], SCORES, thresholds, steps=600, rate=0.3)
    torch.testing.assert_close(thresholds, minimisers(INNERS[name], SCORES), rtol=0, atol=1e-3)


def test_each_outer_step_takes_its_inner_steps():
    one, three = (trainer_for("wauc-gau", {"inner_steps": steps}).method for steps in (1, 3))
    logits, classes = SCORES.logit().float()[None], Classes(CLASSES.labels.float())
    three.loss(logits, classes)
    for _ in range(3):
        assert not torch.equal(one.thresholds, three.thresholds)
        one.loss(logits, classes)
    assert torch.equal(one.thresholds, three.thresholds)


def test_trained_thresholds_fall_as_a_miss_gets_dearer_and_scores_stay_spread():
    trainer = finish(trainer_for("wauc-gau", epochs=10, batch_size=32))
    assert (trainer.method.thresholds.diff() <= 0).all()
    assert expit(trainer.method.logits(trainer.validation)).std() > 0.05


@pytest.mark.parametrize(("schedule", "rate"), [("one-cycle", 0.01), ("cosine", 0.003), ("constant", 0.003)])
def test_sgd_starts_more_gently_without_a_warm_up(schedule, rate):
    assert trainer_for("wauc-gau", optimizer="sgd", schedule=schedule).method.settings["lr"] == rate


def test_penalty_settings_count_only_under_the_penalty_problem():
    method = get_method("wauc-log")
    assert "kappa" not in method.active_settings(defaults(method.space))
    assert "kappa" in method.active_settings(defaults(method.space) | {"inner": "penalty"})
