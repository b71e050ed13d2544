import pytest
import torch
from torch import nn

from wauc.training.optimizers import FusedOptimizer, StackOptimizer, rate_factor, step_scalars


def torch_optimizer(kind, weights, rate, decay):
    if kind == "sgd":
        return torch.optim.SGD(weights, rate, momentum=0.9, nesterov=True, weight_decay=decay)
    return torch.optim.AdamW(weights, rate, weight_decay=decay)


@pytest.mark.parametrize("kind", ["sgd", "adamw"])
def test_optimisers_equal_torch(kind):
    torch.manual_seed(0)
    rates, decays = torch.tensor([[0.1], [0.003]]), torch.tensor([[0.0], [0.3]])
    stack, single = torch.randn(2, 5, requires_grad=True), nn.Linear(5, 1, bias=False)
    single.weight.data[0] = stack.detach()[1]
    ours = [StackOptimizer(kind, stack, rates, decays), FusedOptimizer(kind, single, 0.003, 0.3)]
    rows = [row.detach().clone().requires_grad_() for row in stack]
    theirs = [torch_optimizer(kind, [rows[at]], rates[at].item(), decays[at].item()) for at in (0, 1)]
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
    ("schedule", "expected"),
    [("constant", [1, 1, 1, 1]), ("cosine", [1, 0.854, 0.309, 0]), ("one-cycle", [0, 1, 0.5, 0])],
)
def test_schedules(schedule, expected):
    assert [rate_factor(schedule, at) for at in (0, 0.25, 0.625, 1)] == pytest.approx(expected, abs=1e-3)
