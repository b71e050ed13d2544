from copy import deepcopy

import pytest
import torch
from torch import nn

from wauc.options import TrainOptions
from wauc.training.optimizers import FusedOptimizer, StackOptimizer, rate_factor, scheduled_factor, step_scalars

ADAM_STATE = ["exp_avg", "exp_avg_sq", "step"]


def torch_optimizer(kind, weights, rate, decay, momentum=0.9, nesterov=True, fused=None):
    shared = {"weight_decay": decay, "fused": fused}
    if kind == "sgd":
        return torch.optim.SGD(weights, rate, momentum, nesterov=nesterov and momentum > 0, **shared)
    return {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[kind](weights, rate, **shared)


@pytest.mark.parametrize(
    ("kind", "more"),
    [("sgd", ()), ("sgd", (0.5, True)), ("sgd", (0.5, False)), ("sgd", (0, True)), ("adam", ()), ("adamw", ())],
)
def test_optimisers_equal_torch(kind, more):
    torch.manual_seed(0)
    rates, decays = torch.tensor([[0.1], [0.003]]), torch.tensor([[0.0], [0.3]])
    stack, single = torch.randn(2, 5, requires_grad=True), nn.Linear(5, 1, bias=False)
    single.weight.data[0] = stack.detach()[1]
    ours = [StackOptimizer(kind, stack, rates, decays, *more), FusedOptimizer(kind, single, 0.003, 0.3, *more)]
    rows = [row.detach().clone().requires_grad_() for row in stack]
    theirs = [torch_optimizer(kind, [rows[at]], rates[at].item(), decays[at].item(), *more) for at in (0, 1)]
    for step in range(20):
        factor, target = rate_factor("one-cycle", (step + 0.5) / 20), torch.randn(5)
        sum((weights - target).square().sum() for weights in (stack, single.weight, *rows)).backward()
        for optimizer in ours:
            optimizer.step({name: torch.tensor(value) for name, value in step_scalars(factor, step).items()})
        for optimizer, rate in zip(theirs, rates, strict=True):
            optimizer.param_groups[0]["lr"] = factor * rate.item()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(stack, torch.stack(rows))
    torch.testing.assert_close(single.weight[0], rows[1])


@pytest.mark.parametrize(
    ("kind", "state_names"),
    [("sgd", ["momentum_buffer"]), ("adam", ADAM_STATE), ("adamw", ADAM_STATE)],
)
def test_a_checkpoint_holds_the_state_of_torchs_fused_optimisers_to_the_last_bit(kind, state_names):
    torch.manual_seed(0)
    network = nn.Linear(5, 3)
    twin = deepcopy(network)
    ours = FusedOptimizer(kind, network, 0.25, 0.3, 0.9, True)
    theirs = torch_optimizer(kind, twin.parameters(), torch.tensor(0.25), 0.3, fused=True)
    for rows in torch.randn(4, 8, 5):
        (network(rows).square().sum() + twin(rows).square().sum()).backward()
        ours.step({"factor": torch.tensor(1.0)})
        theirs.step()
        theirs.zero_grad()
    state = [theirs.state[weight][name] for weight in twin.parameters() for name in state_names]
    torch.testing.assert_close([*network.parameters(), *ours.tensors()], [*twin.parameters(), *state], rtol=0, atol=0)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("constant", [1, 1, 1, 1]), ("cosine", [1, 0.854, 0.309, 0]), ("one-cycle", [0, 1, 0.5, 0])],
)
def test_schedules(schedule, expected):
    assert [rate_factor(schedule, at) for at in (0, 0.25, 0.625, 1)] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("step_epochs", "make_scheduler"),
    [
        (3, lambda optimizer: torch.optim.lr_scheduler.StepLR(optimizer, 3, 0.3)),
        (None, lambda optimizer: torch.optim.lr_scheduler.MultiStepLR(optimizer, [6, 9], 0.3)),
    ],
)
def test_step_decay_equals_torch(step_epochs, make_scheduler):
    options = TrainOptions(schedule="step", epochs=12, step_epochs=step_epochs, step_factor=0.3)
    optimizer = torch.optim.SGD([torch.zeros(1)], 1.0)
    scheduler = make_scheduler(optimizer)
    expected = []
    for _ in range(12):
        expected += scheduler.get_last_lr() * 5
        optimizer.step()
        scheduler.step()
    assert [scheduled_factor(options, step, 5) for step in range(60)] == pytest.approx(expected)
