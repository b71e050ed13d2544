"""Deep AUC maximisation by proximal primal-dual stages: PGA, PPD-SG and PPD-AdaGrad.

The square loss over pairs is the saddle value of F (Ying, Wen and Lyu 2016), which looks at one row at a time. F is
minimised in the weights and in a and b, the classes' mean scores. It is maximised in alpha, which is best at b - a.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..common.deferred import torch
from ..space import FROM_ZERO, Choice, Range
from ..training.batches import Batch, Classes
from ..training.updates import blend_into, copy_into, without_gradients
from .gradient import RESTART_STREAM, WEIGHT_DECAY, GradientMethod

if TYPE_CHECKING:
    from torch import Tensor


# Added to the root of AdaGrad's summed squares, before dividing by it.
_ADAGRAD_EPSILON = 0.5


def saddle_objective(
    scores: Tensor, classes: Classes, centres: Tensor, alpha: Tensor, positive_share: Tensor | float
) -> Tensor:
    """The mean of F, as (problems, 1).

    `scores` is (problems, rows), `centres` holds a and b as (problems, 2), and `alpha` is (problems, 1).
    """
    a, b = centres.split(1, dim=-1)
    positive = classes.positive_mean((scores - a) ** 2 - 2 * (1 + alpha) * scores)
    negative = classes.negative_mean((scores - b) ** 2 + 2 * (1 + alpha) * scores)
    return positive_share * (1 - positive_share) * (positive + negative - alpha**2)


class StageScale(NamedTuple):
    """How a stage differs from the first."""

    rate_divisor: float
    length_multiple: int


class Position(NamedTuple):
    """Where training stands."""

    # Counted from 1.
    stage: int
    steps_in_stage: int


class ProximalStages(GradientMethod):
    """Primal-dual steps in stages, each pulled towards its start with the strength `rho`.

    The model that is evaluated is the current stage's average. The stages grow, and so many `stages` fill the run.
    A `stage_steps` above 0 fixes the first stage's length instead.
    """

    revision = 2
    stackable = True
    natural_ratio = True
    shared_settings = ("stages", "stage_steps")
    space = {
        # The sources' rates of 0.01 and 0.1 assume balanced classes; F shrinks with p(1 - p).
        "lr": Range(1.0, 0.01, 10, log=True),
        "weight_decay": WEIGHT_DECAY,
        "rho": Choice(1e-3, (5e-4, 1e-3, 2e-3), legal=FROM_ZERO),
        "stages": Choice(3, (2, 3, 4), integer=True, legal=(1, 20)),
        "stage_steps": Choice(0, (0,), integer=True, legal=FROM_ZERO),
    }

    def setup(self) -> None:
        self.centres = self.per_problem([0, 0]).requires_grad_()
        self.alpha = self.per_problem([0]).requires_grad_()
        self.variables = [*self.parameters, self.centres, self.alpha]
        # Each variable's value at the start of the stage, and its mean over the stage so far.
        self.references = self.kept_copies(self.variables)
        self.stage_means = self.kept_copies(self.variables)
        self.averages = self.stage_means[: len(self.parameters)]
        self.rate = self.column("lr")
        self.rho = self.column("rho")
        self.decay = self.column("weight_decay")
        stages = range(1, self.settings["stages"] + 1)
        total_multiple = sum(self.stage_scale(stage).length_multiple for stage in stages)
        self.first_stage_steps = self.settings["stage_steps"] or math.ceil(self.total_steps / total_multiple)

    @abstractmethod
    def stage_scale(self, stage: int) -> StageScale:
        """The rate and the length of a stage, which is counted from 1, against the first stage's."""

    @abstractmethod
    def restart_alpha(self, finished_stage: int) -> None:
        """Sets alpha for the next stage. All variables hold the finished stage's average."""

    def position(self) -> Position:
        """The stage, and the steps done in it. They follow from the step count, so checkpoints need neither."""
        stage = 1
        steps_left = self.steps_done
        while True:
            length = self.first_stage_steps * self.stage_scale(stage).length_multiple
            if steps_left < length:
                return Position(stage, steps_left)
            steps_left -= length
            stage += 1

    def clock(self) -> dict[str, float]:
        stage, steps_in_stage = self.position()
        return {"divisor": self.stage_scale(stage).rate_divisor, "averaging": 1 / (steps_in_stage + 1)}

    def before_step(self) -> None:
        stage, steps_in_stage = self.position()
        if stage > 1 and steps_in_stage == 0:
            copy_into(self.variables, self.stage_means)
            self.restart_alpha(stage - 1)
            copy_into(self.references, self.variables)

    def training_step(self, batch: Batch) -> None:
        scores = self.network(batch.rows).sigmoid()
        value = saddle_objective(scores, batch.classes, self.centres, self.alpha, self.positive_share)
        gradients = self.gradients(value, self.variables)
        with torch.no_grad():
            directions = self._descent_directions(gradients)
            rate = self.rate / self.now["divisor"]
            weight_rates = [self.per_weight(rate)] * len(self.parameters)
            self.move(directions, [*weight_rates, rate, rate])
        blend_into(self.stage_means, self.variables, self.now["averaging"])

    def move(self, directions: Sequence[Tensor], rates: Sequence[Tensor]) -> None:
        """Moves each of `variables` against its direction."""
        for variable, direction, rate in zip(self.variables, directions, rates, strict=True):
            variable.addcmul_(direction, rate, value=-1)

    def _descent_directions(self, gradients: list[Tensor]) -> list[Tensor]:
        """F's gradients, changed in place: with the decay and the pull towards the references, and alpha's reversed."""
        *weight_gradients, centre_gradient, alpha_gradient = gradients
        *weight_references, centre_reference, _ = self.references
        rho = self.per_weight(self.rho)
        decay = self.per_weight(self.decay)
        for gradient, weight, reference in zip(weight_gradients, self.parameters, weight_references, strict=True):
            # Adds decay * weight + rho * (weight - reference).
            gradient.addcmul_(weight, rho + decay).addcmul_(reference, rho, value=-1)
        centre_gradient += self.rho * (self.centres - centre_reference)
        alpha_gradient.neg_()
        return gradients


class PGA(ProximalStages):
    """Rafique et al. (2018): stage k has 1/k of the rate and k^2 times the length, and alpha stays within [-1, 1]."""

    def stage_scale(self, stage: int) -> StageScale:
        return StageScale(rate_divisor=stage, length_multiple=stage**2)

    def restart_alpha(self, finished_stage: int) -> None:
        """Leaves alpha at its average over the stage."""

    def move(self, directions: Sequence[Tensor], rates: Sequence[Tensor]) -> None:
        super().move(directions, rates)
        self.alpha.clamp_(-1, 1)


class PPDSG(ProximalStages):
    """Liu et al. (2020): each stage has a third of the rate of the one before, and three times its length."""

    def stage_scale(self, stage: int) -> StageScale:
        growth = 3 ** (stage - 1)
        return StageScale(rate_divisor=growth, length_multiple=growth)

    @without_gradients
    def restart_alpha(self, finished_stage: int) -> None:
        """Sets alpha to its best value for the current weights, as estimated on fresh batches."""
        batch_count = min(3**finished_stage, self.batches.per_epoch)
        estimates = []
        for batch in self.batches.draw(batch_count, finished_stage, RESTART_STREAM):
            scores = self.network(batch.rows).sigmoid()
            estimates.append(batch.classes.negative_mean(scores) - batch.classes.positive_mean(scores))
        self.alpha.copy_(torch.cat(estimates, dim=-1).mean(-1, keepdim=True))


class PPDAdaGrad(PPDSG):
    """The stages of PPD-SG, with AdaGrad's dual averaging within each."""

    def setup(self) -> None:
        super().setup()
        # Over the current stage, for each variable.
        self.direction_sums = self.kept_zeros(self.variables)
        self.square_sums = self.kept_zeros(self.variables)

    def before_step(self) -> None:
        super().before_step()
        if self.position().steps_in_stage == 0:
            for total in (*self.direction_sums, *self.square_sums):
                total.zero_()

    def move(self, directions: Sequence[Tensor], rates: Sequence[Tensor]) -> None:
        for variable, reference, direction_sum, square_sum, direction, rate in zip(
            self.variables, self.references, self.direction_sums, self.square_sums, directions, rates, strict=True
        ):
            direction_sum += direction
            square_sum.addcmul_(direction, direction)
            variable.copy_(reference - rate * direction_sum / (_ADAGRAD_EPSILON + square_sum.sqrt()))
