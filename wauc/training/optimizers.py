"""SGD, Adam and AdamW, with a rate and a decay for each member of a stack, and the schedules of their rate.

A step reads the schedule from tensors, never from Python numbers, so that it can be captured and replayed.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from ..common.deferred import torch
from ..options import TrainOptions
from .updates import without_gradients

if TYPE_CHECKING:
    from torch import Tensor


# Adam's constants, as torch has them by default.
_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = 1e-8
# The share of a one-cycle schedule over which the rate rises.
_WARM_UP_SHARE = 0.25
# Without `step_epochs`, a step schedule lowers the rate at these shares of training.
_DROPS = (0.5, 0.75)


def scheduled_factor(options: TrainOptions, steps_done: int, steps_an_epoch: int) -> float:
    """The share of the peak rate that the next step takes."""
    progress = (steps_done + 0.5) / (options.epochs * steps_an_epoch)
    if options.schedule != "step":
        return rate_factor(options.schedule, progress)
    if options.step_epochs is None:
        drops = sum(progress > share for share in _DROPS)
    else:
        drops = steps_done // (options.step_epochs * steps_an_epoch)
    return options.step_factor**drops


def rate_factor(schedule: str, progress: float) -> float:
    """The share of the peak rate, at a point in (0, 1) of a constant, cosine or one-cycle schedule."""
    if schedule == "constant":
        return 1.0
    if schedule == "one-cycle":
        if progress < _WARM_UP_SHARE:
            return progress / _WARM_UP_SHARE
        progress = (progress - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE)
    return (1 + math.cos(math.pi * progress)) / 2


def step_scalars(factor: float, steps_done: int) -> dict[str, float]:
    """All that an optimiser's step takes from the schedule: the rate's factor, and Adam's corrections of bias."""
    first_correction = 1 - _BETA_1 ** (steps_done + 1)
    second_correction = math.sqrt(1 - _BETA_2 ** (steps_done + 1))
    return {
        "factor": factor,
        "adam_factor": factor * second_correction / first_correction,
        "adam_epsilon": _EPSILON * second_correction,
    }


class Optimizer(Protocol):
    """Turns gradients into updates."""

    def step(self, now: Mapping[str, Tensor]) -> None:
        """Applies the gradients, and clears them. `now` holds the `step_scalars`."""

    def tensors(self) -> list[Tensor]:
        """The state that a checkpoint must hold."""


class JointOptimizer:
    """Several optimisers that step together."""

    def __init__(self, parts: Sequence[Optimizer]) -> None:
        self._parts = parts

    def step(self, now: Mapping[str, Tensor]) -> None:
        """Applies the gradients, and clears them. `now` holds the `step_scalars`."""
        for part in self._parts:
            part.step(now)

    def tensors(self) -> list[Tensor]:
        """The state that a checkpoint must hold."""
        return [tensor for part in self._parts for tensor in part.tensors()]


class StackOptimizer:
    """torch.optim's updates for a stack of models, to each of which torch.optim cannot give a rate of its own.

    Args:
        kind: "sgd", "adam" or "adamw".
        weights: The tensor to train, such as (members, weights).
        rates: Each member's peak rate, in a shape that broadcasts over the weights.
        decays: Each member's weight decay, in such a shape too. Only AdamW keeps it out of the gradient.
        momentum: SGD's.
        nesterov: Whether that momentum is Nesterov's.
    """

    def __init__(
        self,
        kind: str,
        weights: Tensor,
        rates: Tensor,
        decays: Tensor,
        momentum: float = TrainOptions.momentum,
        nesterov: bool = TrainOptions.nesterov,
    ) -> None:
        self._kind = kind
        self._momentum = momentum
        self._nesterov = nesterov
        self._weights = weights
        self._rates = rates
        self._decays = decays
        # SGD keeps its momentum in the first, and does not use the second.
        self._first_moment = torch.zeros_like(weights)
        self._second_moment = torch.zeros_like(weights)

    @without_gradients
    def step(self, now: Mapping[str, Tensor]) -> None:
        """Applies the weights' gradient, and clears it. `now` holds the `step_scalars`."""
        gradient = self._weights.grad
        assert gradient is not None
        self._weights.grad = None
        if self._kind == "adamw":
            self._weights.mul_(1 - now["factor"] * self._rates * self._decays)
        else:
            gradient.addcmul_(self._weights, self._decays)
        if self._kind == "sgd":
            self._sgd_step(gradient, now)
        else:
            self._adam_step(gradient, now)

    def tensors(self) -> list[Tensor]:
        """The state that a checkpoint must hold."""
        return [self._first_moment, self._second_moment]

    def _sgd_step(self, gradient: Tensor, now: Mapping[str, Tensor]) -> None:
        velocity = self._first_moment
        torch.add(gradient, velocity, alpha=self._momentum, out=velocity)
        direction = gradient.add_(velocity, alpha=self._momentum) if self._nesterov else velocity
        self._weights.addcmul_(direction, self._rates * now["factor"], value=-1)

    def _adam_step(self, gradient: Tensor, now: Mapping[str, Tensor]) -> None:
        self._first_moment.lerp_(gradient, 1 - _BETA_1)
        self._second_moment.mul_(_BETA_2).addcmul_(gradient, gradient, value=1 - _BETA_2)
        direction = self._first_moment / self._second_moment.sqrt().add_(now["adam_epsilon"])
        self._weights.addcmul_(direction, self._rates * now["adam_factor"], value=-1)


class FusedOptimizer:
    """The same optimisers for one large model, by torch's fused kernels. `rate` is the peak rate.

    It calls torch's functions, as its optimiser classes import its compiler, which takes seconds in each process.
    """

    def __init__(
        self,
        kind: str,
        network: torch.nn.Module,
        rate: float,
        decay: float,
        momentum: float = TrainOptions.momentum,
        nesterov: bool = TrainOptions.nesterov,
    ) -> None:
        self._kind = kind
        self._peak_rate = rate
        self._decay = decay
        self._momentum = momentum
        self._nesterov = nesterov and momentum > 0
        self._weights: list[Tensor] = [weight for weight in network.parameters() if weight.requires_grad]
        # A tensor, which each step overwrites.
        self._rate = torch.tensor(rate).to(self._weights[0].device)
        # Made now, not at the first step, so that a checkpoint has somewhere to load into.
        self._states = {weight: self._first_state(weight) for weight in self._weights}

    @without_gradients
    def step(self, now: Mapping[str, Tensor]) -> None:
        """Applies the weights' gradients, and clears them. `now` holds the `step_scalars`."""
        torch.mul(now["factor"], self._peak_rate, out=self._rate)
        weights = [weight for weight in self._weights if weight.grad is not None]
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        if any(gradient.is_sparse for gradient in gradients):
            raise RuntimeError("the optimiser takes no sparse gradients. Build the model with sparse=False")
        if self._kind == "sgd":
            self._sgd_step(weights, gradients)
        else:
            self._adam_step(weights, gradients)
        for weight in weights:
            weight.grad = None

    def tensors(self) -> list[Tensor]:
        """The state that a checkpoint must hold."""
        return [tensor for state in self._states.values() for tensor in state.values()]

    def _first_state(self, weight: Tensor) -> dict[str, Tensor]:
        if self._kind == "sgd":
            return {"velocity": torch.zeros_like(weight)} if self._momentum else {}
        return {
            "first_moment": torch.zeros_like(weight),
            "second_moment": torch.zeros_like(weight),
            "steps": torch.zeros((), device=weight.device),
        }

    def _sgd_step(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        from torch.optim.sgd import sgd

        sgd(
            weights,
            gradients,
            [self._states[weight].get("velocity") for weight in weights],
            fused=True,
            lr=self._rate,
            weight_decay=self._decay,
            momentum=self._momentum,
            nesterov=self._nesterov,
            dampening=0,
            maximize=False,
        )

    def _adam_step(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        from torch.optim.adam import adam

        states = [self._states[weight] for weight in weights]
        adam(
            weights,
            gradients,
            exp_avgs=[state["first_moment"] for state in states],
            exp_avg_sqs=[state["second_moment"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["steps"] for state in states],
            fused=True,
            lr=self._rate,
            weight_decay=self._decay,
            decoupled_weight_decay=self._kind == "adamw",
            beta1=_BETA_1,
            beta2=_BETA_2,
            eps=_EPSILON,
            amsgrad=False,
            maximize=False,
        )
