"""The AUC margin loss with the PESG optimiser (Yuan et al. 2021)."""

import torch
from torch import Tensor

from ..space import FROM_ZERO, Choice, Range
from ..training.batches import Batch, Classes
from .gradient import GradientMethod, blend_into, copy_into

_DECAY_POINTS = (0.5, 0.75)


def margin_objective(scores: Tensor, classes: Classes, centres: Tensor, alpha: Tensor, margin: Tensor) -> Tensor:
    a, b = centres.split(1, dim=-1)
    share = classes.labels.mean(-1, keepdim=True)
    spread = classes.positive_mean((scores - a) ** 2) + classes.negative_mean((scores - b) ** 2)
    shortfall = margin + classes.negative_mean(scores) - classes.positive_mean(scores)
    return share * (1 - share) * (spread + 2 * alpha * shortfall - alpha**2)


class AUCMargin(GradientMethod):
    stackable = True
    space = {
        # Alpha's step is 2 * lr, and it diverges from lr = 1.
        "lr": Range(0.1, 0.01, 0.9, log=True),
        "weight_decay": Range(1e-5, 1e-5, 1e-3, log=True, legal=FROM_ZERO),
        "margin": Range(1.0, 0.3, 1.0),
        "rho": Choice(2e-3, (5e-4, 1e-3, 2e-3), legal=FROM_ZERO),
    }

    def setup(self) -> None:
        self.centres, self.alpha = self.per_member([0, 0]).requires_grad_(), self.per_member([0])
        self.variables = [*self.parameters, self.centres]
        self.references = [self.keep(self._noise_like(variable)) for variable in self.variables]
        self.momenta = [self.keep(torch.zeros_like(variable)) for variable in self.variables]
        self.means = [self.keep(torch.zeros_like(variable)) for variable in self.variables]
        self.resets = [max(int(share * self.total_steps), 1) for share in _DECAY_POINTS]
        self.hyper = {name: self.column(name) for name in self.space}

    def _noise_like(self, variable: Tensor) -> Tensor:
        # Each member draws what it would alone.
        shape = variable.shape[1:] if self.task.model.stackable else variable.shape
        return torch.zeros_like(variable).add_(torch.randn(shape).to(variable.device), alpha=0.01)

    def clock(self) -> dict[str, float]:
        passed = [reset for reset in self.resets if reset <= self.steps_done]
        averaging = 1 / (self.steps_done - max(passed, default=0) + 1)
        return {"divisor": 10 ** len(passed), "fresh": 0.9 if self.steps_done else 1.0, "averaging": averaging}

    def before_step(self) -> None:
        if self.steps_done in self.resets:
            copy_into(self.references, self.means)

    def training_step(self, batch: Batch) -> None:
        rate, margin = self.hyper["lr"] / self.now["divisor"], self.hyper["margin"]
        value = margin_objective(self.network(batch.rows).sigmoid(), batch.classes, self.centres, self.alpha, margin)
        parts = zip(self.variables, self.gradients(value, self.variables), self.references, self.momenta, strict=True)
        with torch.no_grad():
            step, rho, decay = map(self.per_weight, (rate, self.hyper["rho"], self.hyper["weight_decay"]))
            for variable, gradient, reference, momentum in parts:
                direction = gradient.clamp(-1, 1).addcmul_(variable, rho + decay).addcmul_(reference, rho, value=-1)
                momentum.lerp_(direction, self.now["fresh"])
                variable.addcmul_(momentum, step, value=-1)
            a, b = self.centres.split(1, dim=-1)
            self.alpha.add_(2 * rate * (margin + b - a - self.alpha)).clamp_(0, 999)
        blend_into(self.means, self.variables, self.now["averaging"])
