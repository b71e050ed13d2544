"""The deep min-max methods, on a linear model whose steps can be written out."""

import pytest
import torch

from toy_training import batch_of, finish, table, trainer_for
from wauc.methods.aucm import margin_objective
from wauc.methods.proximal import saddle_objective
from wauc.training.batches import Classes

ROWS, LABELS = (torch.tensor(array) for array in table(50, 2))
SHARE = 0.2
CLASSES = Classes(LABELS.double())
SCORES = ROWS[:, 0].double().sigmoid()
UPS, DOWNS = SCORES[LABELS == 1], SCORES[LABELS == 0]
SQUARE_LOSS = ((1 - UPS[:, None] + DOWNS) ** 2).mean().item()


def flat(tensors):
    return torch.cat([tensor.detach()[0] for tensor in tensors])


def step(method):
    method.update(batch_of(ROWS, LABELS))
    method.steps_done += 1


def scores_at(point):
    return (ROWS @ point[:6] + point[6]).sigmoid()


@torch.func.grad
def saddle_gradient(point):
    """Of the mean of F, row by row. A point holds the weights, the bias, a, b and alpha."""
    scores, (a, b, alpha) = scores_at(point), point[7:]
    positive = (1 - SHARE) * ((scores - a) ** 2 - 2 * (1 + alpha) * scores)
    negative = SHARE * ((scores - b) ** 2 + 2 * (1 + alpha) * scores)
    return torch.where(LABELS == 1, positive, negative).mean() - SHARE * (1 - SHARE) * alpha**2


def assert_stationary(value, *variables):
    assert all(gradient.abs().max() < 1e-12 for gradient in torch.autograd.grad(value, variables))


def test_the_saddle_value_is_the_pairwise_square_loss():
    centres = torch.stack([UPS.mean(), DOWNS.mean()]).requires_grad_()
    alpha = (DOWNS.mean() - UPS.mean()).requires_grad_()
    value = saddle_objective(SCORES, CLASSES, centres, alpha, SHARE)
    assert value.item() == pytest.approx(SHARE * (1 - SHARE) * (SQUARE_LOSS - 1), abs=1e-12)
    assert_stationary(value, centres, alpha)


def test_the_margin_loss_at_its_saddle_is_the_square_loss():
    centres = torch.stack([UPS.mean(), DOWNS.mean()]).requires_grad_()
    alpha = (1 + DOWNS.mean() - UPS.mean()).requires_grad_()
    value = margin_objective(SCORES, CLASSES, centres, alpha, 1.0)
    assert value.item() == pytest.approx(SHARE * (1 - SHARE) * SQUARE_LOSS, abs=1e-12)
    assert_stationary(value, centres, alpha)


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("pga", [(2, 2), (1, 8), (2 / 3, 18)]),
        ("ppd-sg", [(2, 2), (2 / 3, 6), (2 / 9, 18)]),
        ("ppd-adagrad", [(2, 2), (2 / 3, 6), (2 / 9, 18)]),
    ],
)
def test_proximal_stages_follow_their_definitions(name, stages):
    settings = {"lr": 2.0, "rho": 0.1, "weight_decay": 0.0, "stage_steps": 2}
    method = trainer_for(name, settings, data=table(50, 2), model="linear").method
    anchor, primal = flat(method.variables), torch.arange(10) < 9
    for rate, length in stages:
        point, visited, directions = anchor, [], []
        for _ in range(length):
            gradient = saddle_gradient(point)
            directions.append(torch.where(primal, gradient + 0.1 * (point - anchor), -gradient))
            past = torch.stack(directions)
            adaptive = anchor - rate * past.sum(0) / (0.5 + past.norm(dim=0))
            point = adaptive if name == "ppd-adagrad" else point - rate * past[-1]
            visited.append(point)
            step(method)
            torch.testing.assert_close(flat(method.variables), point)
        anchor = torch.stack(visited).mean(0)
        with method.for_evaluation():
            torch.testing.assert_close(method.weights(0)["body.weights"][0], anchor[:7])
        if name != "pga":
            anchor[-1] = scores_at(anchor)[LABELS == 0].mean() - scores_at(anchor)[LABELS == 1].mean()


@pytest.mark.parametrize(
    ("name", "steps", "stages", "lengths"),
    [
        ("pga", 28, 3, [2, 8, 18]),
        ("ppd-sg", 26, 3, [2, 6, 18]),
        ("ppd-adagrad", 40, 4, [1, 3, 9, 27]),
        ("ppd-sg", 30, 2, [8, 22]),
    ],
)
def test_the_stages_fill_the_run(name, steps, stages, lengths):
    method = trainer_for(name, {"stages": stages}, data=table(50, 2), model="linear", epochs=steps).method
    visited = []
    for _ in range(steps):
        visited.append(method.position().stage)
        step(method)
    assert [visited.count(stage) for stage in sorted(set(visited))] == lengths


def test_pga_and_ppd_sg_differ_in_a_short_run():
    weights = [finish(trainer_for(name, epochs=2)).method.parameters[0] for name in ("pga", "ppd-sg")]
    assert not torch.allclose(*weights, atol=1e-4)


def test_pga_keeps_alpha_within_one():
    method, alphas = trainer_for("pga", {"lr": 10.0}, model="linear").method, []
    for _ in range(10):
        step(method)
        alphas.append(abs(method.alpha.item()))
    assert max(alphas) == 1


def test_pesg_follows_its_definition():
    settings = {"lr": 0.5, "rho": 0.1, "weight_decay": 0.01, "margin": 0.7}
    method = trainer_for("aucm", settings, data=table(50, 2), model="linear", epochs=12).method

    @torch.func.grad
    def gradient(point, alpha):
        ups, downs = scores_at(point)[LABELS == 1], scores_at(point)[LABELS == 0]
        spread = ((ups - point[7]) ** 2).mean() + ((downs - point[8]) ** 2).mean()
        return SHARE * (1 - SHARE) * (spread + 2 * alpha * (downs.mean() - ups.mean()))

    point, reference, alpha, momentum = flat(method.variables), flat(method.references), 0.0, None
    for rate, length in [(0.5, 6), (0.05, 3), (0.005, 3)]:
        visited = []
        for _ in range(length):
            direction = gradient(point, alpha).clamp(-1, 1) + 0.1 * (point - reference) + 0.01 * point
            momentum = direction if momentum is None else 0.1 * momentum + 0.9 * direction
            point = point - rate * momentum
            alpha = max(alpha + 2 * rate * (0.7 + point[8].item() - point[7].item() - alpha), 0)
            visited.append(point)
            step(method)
        reference = torch.stack(visited).mean(0)
        torch.testing.assert_close(flat(method.variables), point)
        assert method.alpha.item() == pytest.approx(alpha, abs=1e-6)
