"""The AUC margin loss with the PESG optimiser (Yuan et al. 2021).

As in that paper, a and b stand for the mean scores of the positives and of the negatives, and alpha is the dual
variable of the margin between them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..common.deferred import torch
from ..space import FROM_ZERO, Choice, Range
from ..training.batches import Batch, Classes
from ..training.updates import blend_into, copy_into, without_gradients
from .gradient import GradientMethod

if TYPE_CHECKING:
    from torch import Tensor


# A new stage starts at each of these shares of the run, with the rate divided by `_RATE_DECAY`.
_STAGE_STARTS = (0.5, 0.75)
_RATE_DECAY = 10
# The weight of the newest direction in the momentum.
_NEW_DIRECTION_SHARE = 0.9
# The first stage is pulled towards random weights of this deviation.
_REFERENCE_NOISE = 0.01
_LARGEST_ALPHA = 999


def margin_objective(scores: Tensor, classes: Classes, centres: Tensor, alpha: Tensor, margin: Tensor) -> Tensor:
    """The min-max form of the AUC margin loss, as (problems, 1).

    `scores` is (problems, rows), `centres` holds a and b as (problems, 2), and `alpha` and `margin` are columns.
    """
    a, b = centres.split(1, dim=-1)
    batch_share = classes.labels.mean(-1, keepdim=True)
    spread = classes.positive_mean((scores - a) ** 2) + classes.negative_mean((scores - b) ** 2)
    shortfall = margin + classes.negative_mean(scores) - classes.positive_mean(scores)
    return batch_share * (1 - batch_share) * (spread + 2 * alpha * shortfall - alpha**2)


class AUCMargin(GradientMethod):
    """Descends the AUC margin loss in the weights, a and b, and ascends it in alpha.

    Each stage pulls the variables towards a reference, with the strength `rho`: their mean over the stage before.
    """

    stackable = True
    space = {
        # Alpha's step is 2 * lr, and it diverges from lr = 1.
        "lr": Range(0.1, 0.01, 0.9, log=True),
        "weight_decay": Range(1e-5, 1e-5, 1e-3, log=True, legal=FROM_ZERO),
        "margin": Range(1.0, 0.3, 1.0),
        "rho": Choice(2e-3, (5e-4, 1e-3, 2e-3), legal=FROM_ZERO),
    }

    def setup(self) -> None:
        self.centres = self.per_problem([0, 0]).requires_grad_()
        self.alpha = self.per_problem([0])
        self.variables = [*self.parameters, self.centres]
        self.references = [self.keep(self._noise_like(variable)) for variable in self.variables]
        self.momenta = self.kept_zeros(self.variables)
        self.stage_means = self.kept_zeros(self.variables)
        self.stage_starts = [max(int(share * self.total_steps), 1) for share in _STAGE_STARTS]
        self.rate = self.column("lr")
        self.decay = self.column("weight_decay")
        self.margin = self.column("margin")
        self.rho = self.column("rho")

    def clock(self) -> dict[str, float]:
        passed_starts = [start for start in self.stage_starts if start <= self.steps_done]
        steps_in_stage = self.steps_done - max(passed_starts, default=0)
        return {
            "divisor": _RATE_DECAY ** len(passed_starts),
            "new_direction_share": _NEW_DIRECTION_SHARE if self.steps_done else 1.0,
            "averaging": 1 / (steps_in_stage + 1),
        }

    def before_step(self) -> None:
        if self.steps_done in self.stage_starts:
            copy_into(self.references, self.stage_means)

    def training_step(self, batch: Batch) -> None:
        scores = self.network(batch.rows).sigmoid()
        value = margin_objective(scores, batch.classes, self.centres, self.alpha, self.margin)
        gradients = self.gradients(value, self.variables)
        rate = self.rate / self.now["divisor"]
        self._descend(gradients, rate)
        self._ascend_alpha(rate)
        blend_into(self.stage_means, self.variables, self.now["averaging"])

    @without_gradients
    def _descend(self, gradients: list[Tensor], rate: Tensor) -> None:
        rate = self.per_weight(rate)
        rho = self.per_weight(self.rho)
        decay = self.per_weight(self.decay)
        for variable, gradient, reference, momentum in zip(
            self.variables, gradients, self.references, self.momenta, strict=True
        ):
            # The clipped gradient + decay * variable + rho * (variable - reference).
            direction = gradient.clamp(-1, 1)
            direction.addcmul_(variable, rho + decay).addcmul_(reference, rho, value=-1)
            momentum.lerp_(direction, self.now["new_direction_share"])
            variable.addcmul_(momentum, rate, value=-1)

    @without_gradients
    def _ascend_alpha(self, rate: Tensor) -> None:
        a, b = self.centres.split(1, dim=-1)
        self.alpha.add_(2 * rate * (self.margin + b - a - self.alpha))
        self.alpha.clamp_(0, _LARGEST_ALPHA)

    def _noise_like(self, variable: Tensor) -> Tensor:
        # The members of a stack share one draw, so that each has what it would have alone.
        shape = variable.shape[1:] if self.task.model.stackable else variable.shape
        noise = torch.randn(shape).to(variable.device)
        return torch.zeros_like(variable).add_(noise, alpha=_REFERENCE_NOISE)
