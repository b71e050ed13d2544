"""Each competitor's loss against its definition, written out pair by pair."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from toy_training import COSTS, batch_of, current_logits, finish, outcome_of, table, trainer_for
from wauc.comparison.diagnostics import has_collapsed
from wauc.costs import cost_set
from wauc.methods import get_method, pauci
from wauc.methods.pointwise import class_balanced_weights
from wauc.methods.wauc_terms import OuterProblem, gaps_of
from wauc.metrics import evaluate
from wauc.training.batches import Classes

# The training share is 0.2. The batch's is another, so that mixing them up shows.
SHARE = 0.2
LABELS = torch.arange(30) < 10
CLASSES = Classes(LABELS.float())
LOGITS = (torch.randn(30, generator=torch.Generator().manual_seed(0)) + LABELS).requires_grad_()


def assert_loss(method, definition):
    """In value and gradient. `definition` takes the positive and the negative logits."""
    ours, theirs = method.loss(LOGITS[None], CLASSES).sum(), definition(LOGITS[LABELS], LOGITS[~LABELS])
    torch.testing.assert_close(ours, theirs.float(), rtol=1e-5, atol=1e-6)
    torch.testing.assert_close(*(torch.autograd.grad(loss, LOGITS) for loss in (ours, theirs)), rtol=1e-4, atol=1e-7)


def pair_mean(term):
    return lambda ups, downs: torch.stack([term(up, down) for up in ups.sigmoid() for down in downs.sigmoid()]).mean()


def log_loss(positive_weight, negative_weight):
    return lambda ups, downs: (
        -positive_weight * SHARE * ups.sigmoid().log().mean()
        - negative_weight * (1 - SHARE) * (1 - downs.sigmoid()).log().mean()
    )


@pytest.mark.parametrize("name", ["ce", "adacos"])
def test_cross_entropy(name):
    assert_loss(trainer_for(name).method, log_loss(1, 1))


def test_adacos_alone_keeps_its_cut_and_so_must_be_calibrated():
    assert get_method("adacos").fixed_thresholds
    assert not get_method("ce").fixed_thresholds
    trainer = finish(trainer_for("adacos", {"lr": 0.02}, positive_share=0.5, epochs=10))
    assert expit(trainer.method.logits(trainer.validation)).mean() == pytest.approx(SHARE, abs=0.03)


def test_class_balanced_weights_run_from_equal_to_inverse_frequency():
    assert class_balanced_weights(0, 10, 90) == (1, 1)
    assert class_balanced_weights(1 - 1e-9, 10, 90) == pytest.approx((1.8, 0.2))
    inverse = np.array([1 / sum(0.999**row for row in range(count)) for count in (128, 512)])
    assert_loss(trainer_for("bce").method, log_loss(*(2 * inverse / inverse.sum())))


def test_exponential_auc():
    assert_loss(trainer_for("exauc", {"gamma": 2.0}).method, pair_mean(lambda up, down: torch.exp(2 * (down - up))))


def test_square_auc():
    assert_loss(trainer_for("sqauc").method, pair_mean(lambda up, down: (1 - up + down) ** 2))


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize(
    ("name", "gamma", "psi"),
    [("pauc-poly", 3.0, lambda x: (x + 1e-6) ** 3), ("pauc-exp", 8.0, lambda x: 1 - torch.exp(-8 * x))],
)
def test_partial_auc_weighs_pairs_after_its_warm_up(name, gamma, psi, sides):
    method = trainer_for(name, {"gamma": gamma, "warm_up": 10, "sides": sides}, epochs=5).method
    method.steps_done = method.batches.per_epoch - 1
    method.set_clock()
    assert_loss(method, pair_mean(lambda up, down: (1 - up + down) ** 2))
    method.steps_done += 1
    method.set_clock()
    assert_loss(
        method, pair_mean(lambda up, down: (psi(1 - up) ** (sides - 1) * psi(down)).detach() * (1 - up + down) ** 2)
    )


def test_naive_wauc():
    thresholds = torch.tensor(stats.beta(2, 2).ppf((np.arange(50) + 0.5) / 50))

    def term(up, down):
        density = torch.distributions.Normal(thresholds, 0.2).log_prob(down).exp()
        return 1 - ((7 * (up - thresholds)).sigmoid() * density).mean()

    assert_loss(trainer_for("nwauc").method, pair_mean(term))


def test_sharp_wauc_at_uniform_thresholds_is_auc():
    scores, thresholds = 0.1 + 0.8 * LOGITS.detach().sigmoid(), (torch.arange(4_000) + 0.5) / 4_000
    value, _ = OuterProblem("gaussian", 2_000, 0.002).value_and_slopes(gaps_of(scores, thresholds), CLASSES)
    assert value.item() == pytest.approx(1 - roc_auc_score(LABELS, scores), abs=0.01)


def test_hinge_is_the_mean_over_costs_and_flips_at_the_bayes_threshold():
    def definition(ups, downs):
        misses, alarms = SHARE * (1 - ups).relu().mean(), (1 - SHARE) * (1 + downs).relu().mean()
        return sum(cost * misses + (1 - cost) * alarms for cost in COSTS) / len(COSTS)

    method, grid = trainer_for("cs-hinge", {"warm_up": 0}).method, torch.linspace(-3, 3, 61)
    assert_loss(method, definition)
    for side in (-1, 1):
        method.positive_share = 1 - COSTS.mean() + 0.02 * side
        assert grid[method.loss(grid[:, None].expand(-1, 30), CLASSES).argmin()].item() == pytest.approx(side)


def test_a_warm_up_moves_the_costs_from_the_balanced_one_to_those_given():
    method = trainer_for("ecl", {"warm_up": 25}).method
    for step, share in ((-0.5, 0), (7.5, 0.5), (15.5, 1), (31, 1)):
        method.steps_done = step
        method.set_clock()
        assert method.eased_costs(method.warm_up)[0] == pytest.approx(share * COSTS + (1 - share) * (1 - SHARE))


@pytest.mark.parametrize(
    "name", ["ecl", "cs-hinge", "pauci", "pauc-poly", "pauc-exp", "wauc-gau", "wauc-log", "tailored"]
)
@pytest.mark.slow
def test_rare_outlying_positives_are_still_ranked_at_the_end_when_few_are_worth_flagging(name):
    def rare(seed):
        random = np.random.default_rng(seed)
        labels = (np.arange(3000) < 90).astype(np.int8)
        rows = random.normal(size=(3000, 6)) * (1 + labels[:, None]) + 0.8 * labels[:, None]
        return rows.astype(np.float32), labels

    problem = {"data": rare(0), "validation": rare(1), "costs": cost_set("beta(2,4)", 8).values}
    trainer = finish(trainer_for(name, **problem, epochs=15, batch_size=64, hidden=(64, 32)))
    assert outcome_of(trainer).history[-1]["auc"] > 0.8
    assert not has_collapsed(expit(current_logits(trainer)[0]))


def test_the_tailored_loss_is_proper_and_leans_to_the_costs():
    method = trainer_for("tailored", {"floor": 0.1, "width": 0.5}).method
    cuts = logit(1 - COSTS)

    def slope(at):
        logits = torch.full((1, 30), float(at), requires_grad=True)
        return torch.autograd.grad(method.loss(logits, CLASSES).sum(), logits)[0].sum().item()

    peak = stats.norm.pdf(np.linspace(-5, 5, 999)[:, None], cuts, 0.5).sum(axis=1).max()
    for at in (-6, -2, -0.5, 1, 5):
        weight = 0.1 + stats.norm.pdf(at, cuts, 0.5).sum() / peak
        assert slope(at) == pytest.approx(weight * (expit(at) - SHARE), rel=1e-3)
    assert slope(logit(SHARE)) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("name", ["tailored", "gbdt-tailored"])
@pytest.mark.slow
def test_tailored_scores_are_calibrated(name):
    settings = {"num_leaves": 3, "learning_rate": 0.03} if "gbdt" in name else {"lr": 0.01}
    rows, labels = held = table(6000, 1)
    chances = expit(current_logits(finish(trainer_for(name, settings, data=table(6000, 0), validation=held)))[0])
    # The true chances of this table.
    assert np.abs(chances - expit((rows[:, :4] @ [1, -1, 1, -1]) - 1.2 + logit(0.2))).mean() < 0.035
    assert chances.mean() == pytest.approx(labels.mean(), abs=0.01)


def test_sharp_expected_cost_is_the_counted_cost():
    _, labels = table(100, 0)
    scores = np.random.default_rng(0).uniform(0.01, 0.99, 100)
    logits = torch.tensor(logit(scores)).float()[None]
    value = trainer_for("ecl", {"beta": 1e9, "warm_up": 0}).method.loss(logits, Classes(torch.tensor(labels).float()))
    assert value.item() == pytest.approx(evaluate(labels, scores, COSTS, 1 - COSTS).cost, abs=1e-6)


def test_expected_cost_descends_its_thresholds_with_the_model():
    method = trainer_for("ecl", {"lr": 0.1, "beta": 7, "warm_up": 0}, schedule="constant").method
    rows, labels = table(50, 2)
    weights = method.parameters[0].detach().clone().requires_grad_()
    costs, thresholds = torch.tensor(COSTS).float(), torch.tensor(1 - COSTS).float().requires_grad_()
    optimizer = torch.optim.AdamW([{"params": weights}, {"params": thresholds, "weight_decay": 0}], 0.1)
    for step in range(8):
        method.steps_done = step
        method.update(batch_of(rows, labels))
        scores = torch.func.functional_call(method.network.body, {"weights": weights}, torch.tensor(rows)).sigmoid().T
        misses = (7 * (thresholds - scores[labels == 1])).sigmoid().mean(0)
        alarms = (7 * (scores[labels == 0] - thresholds)).sigmoid().mean(0)
        optimizer.zero_grad()
        (costs * SHARE * misses + (1 - costs) * (1 - SHARE) * alarms).mean().backward()
        optimizer.step()
        thresholds.data.clamp_(0, 1)
    torch.testing.assert_close(method.thresholds[0], thresholds, rtol=0, atol=1e-4)


@pytest.mark.parametrize("positive_share", [0.5, 1.0])
def test_pauci_at_its_saddle_is_the_square_loss_of_the_hard_rows(positive_share):
    scores = LOGITS.detach().double().sigmoid()
    ups, downs = scores[LABELS].sort().values[: int(10 * positive_share)], scores[~LABELS].sort().values[-6:]
    a, b = ups.mean(), downs.mean()
    cuts = ((ups - a) ** 2 - 2 * (1 + b - a) * ups).min(), ((downs - b) ** 2 + 2 * (1 + b - a) * downs).min()
    shares = {"positive_share": positive_share, "negative_share": 0.3}
    value = pauci.objective(scores, CLASSES, torch.tensor([a, b, *cuts, 0, 0]), b - a, kappa=1e9, omega=0, **shares)
    assert value.item() == pytest.approx(((1 - ups[:, None] + downs) ** 2).mean().item() - 1, abs=1e-6)


def test_pauci_follows_its_recursion():
    settings = {"k": 2, "m": 27, "nu": 0.3, "lambda": 0.6, "c1": 0.5, "c2": 0.9, "omega": 1.0, "weight_decay": 0.0}
    method = trainer_for("pauci", settings, model="linear").method
    start = torch.cat([variable.detach()[0] for variable in method.variables])
    # Weights and bias, then a, b, the two cuts, the two multipliers, and gamma.
    low = torch.tensor([-torch.inf] * 7 + [0, 0, -4, 0, 0, 0, -1])
    high = torch.tensor([torch.inf] * 7 + [1, 1, 1, 5, 1e9, 1e9, 1])
    steps, forgetting = torch.tensor([-0.3] * 13 + [0.6]), torch.tensor([0.5] * 13 + [0.9])

    @torch.func.grad
    def gradient(point, rows, labels):
        scores, (a, b, _, cut, _, theta, gamma) = (rows @ point[:6] + point[6]).sigmoid(), point[7:]
        ups, downs = scores[labels == 1], scores[labels == 0]
        tail = torch.log1p(torch.exp(2 * ((downs - b) ** 2 + 2 * (1 + gamma) * downs - cut))).mean() / 2 / 0.3
        return ((ups - a) ** 2 - 2 * (1 + gamma) * ups).mean() + cut + tail - 2 * gamma**2 + theta * (1 + gamma - b)

    point, estimate = start, torch.zeros(14)
    for step in range(10):
        batch = [torch.tensor(array) for array in table(40, step)]
        eta = 2 / (27 + step) ** (1 / 3)
        moved = (1 - eta) * point + eta * (point + steps * estimate).clamp(low, high)
        estimate = gradient(moved, *batch) + (step > 0) * (1 - forgetting * eta**2) * (
            estimate - gradient(point, *batch)
        )
        point, method.steps_done = moved, step
        method.update(batch_of(*batch))
    torch.testing.assert_close(torch.cat([variable[0] for variable in method.variables]), point)


def test_pauci_refuses_steps_that_leave_the_box():
    assert "k^3" in get_method("pauci").conflict_in({"k": 5, "m": 100})
