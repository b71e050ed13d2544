"""Nesterov SGD and AdamW, with a rate and a decay for each member of a stack."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ..models.network import Network

_MOMENTUM = 0.9
_BETAS = (0.9, 0.999)
_EPSILON = 1e-8
_WARM_UP_SHARE = 0.25


def rate_factor(schedule: str, progress: float) -> float:
    """The share of the peak rate, at a point in (0, 1) of training."""
    if schedule == "constant":
        return 1.0
    if schedule == "one-cycle":
        if progress < _WARM_UP_SHARE:
            return progress / _WARM_UP_SHARE
        progress = (progress - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE)
    return (1 + math.cos(math.pi * progress)) / 2


def step_scalars(factor: float, steps_done: int) -> dict[str, float]:
    """All that an optimiser's step takes from the schedule."""
    first_bias, second_bias = (1 - beta ** (steps_done + 1) for beta in _BETAS)
    root = math.sqrt(second_bias)
    return {"factor": factor, "adam_factor": factor * root / first_bias, "adam_epsilon": _EPSILON * root}


class StackOptimizer:
    """torch.optim's updates for a (members, weights) tensor, which torch.optim cannot give a rate per row."""

    def __init__(self, kind: str, weights: Tensor, rates: Tensor, decays: Tensor) -> None:
        self.kind, self.weights, self.rates, self.decays = kind, weights, rates, decays
        self.first, self.second = torch.zeros_like(weights), torch.zeros_like(weights)

    @torch.no_grad()
    def step(self, now: Mapping[str, Tensor]) -> None:
        gradient, self.weights.grad = self.weights.grad, None
        assert gradient is not None
        if self.kind == "sgd":
            gradient.addcmul_(self.weights, self.decays)
            torch.add(gradient, self.first, alpha=_MOMENTUM, out=self.first)
            self.weights.addcmul_(gradient.add_(self.first, alpha=_MOMENTUM), self.rates * now["factor"], value=-1)
            return
        self.first.lerp_(gradient, 1 - _BETAS[0])
        self.second.mul_(_BETAS[1]).addcmul_(gradient, gradient, value=1 - _BETAS[1])
        direction = self.first / self.second.sqrt().add_(now["adam_epsilon"])
        self.weights.mul_(1 - now["factor"] * self.rates * self.decays)
        self.weights.addcmul_(direction, self.rates * now["adam_factor"], value=-1)

    def tensors(self) -> list[Tensor]:
        return [self.first, self.second]


class FusedOptimizer:
    """torch's fused kernels, for one large model."""

    def __init__(self, kind: str, network: Network, rate: float, decay: float) -> None:
        self.rate = rate
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        device = weights[0].device
        common: dict[str, Any] = {"lr": torch.tensor(rate).to(device), "weight_decay": decay, "fused": True}
        self.inner: torch.optim.Optimizer
        if kind == "sgd":
            self.inner = torch.optim.SGD(weights, momentum=_MOMENTUM, nesterov=True, **common)
        else:
            capturable = device.type == "cuda"
            self.inner = torch.optim.AdamW(weights, betas=_BETAS, eps=_EPSILON, capturable=capturable, **common)
        # Made now, not at the first step, so that a checkpoint has somewhere to load into.
        for weight in weights:
            names = ["momentum_buffer"] if kind == "sgd" else ["exp_avg", "exp_avg_sq"]
            self.inner.state[weight] = {name: torch.zeros_like(weight) for name in names}
            if kind == "adamw":
                self.inner.state[weight]["step"] = torch.zeros((), device=device)

    def step(self, now: Mapping[str, Tensor]) -> None:
        torch.mul(now["factor"], self.rate, out=self.inner.param_groups[0]["lr"])
        self.inner.step()
        self.inner.zero_grad()

    def tensors(self) -> list[Tensor]:
        return [tensor for state in self.inner.state.values() for tensor in state.values()]
