"""Deep AUC maximisation by proximal primal-dual stages: PGA, PPD-SG and PPD-AdaGrad."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from ..space import FROM_ZERO, Choice, Range
from ..training.batches import Batch, Classes
from .gradient import WEIGHT_DECAY, GradientMethod, blend_into, copy_into

_ADAGRAD_EPSILON = 0.5


def saddle_objective(scores: Tensor, classes: Classes, centres: Tensor, alpha: Tensor, share: float) -> Tensor:
    """The mean of F (Ying, Wen and Lyu 2016). `centres` holds a and b."""
    a, b = centres.split(1, dim=-1)
    positive = classes.positive_mean((scores - a) ** 2 - 2 * (1 + alpha) * scores)
    negative = classes.negative_mean((scores - b) ** 2 + 2 * (1 + alpha) * scores)
    return share * (1 - share) * (positive + negative - alpha**2)


class ProximalStages(GradientMethod):
    """Primal-dual steps in stages, each pulled towards its start. The model evaluated is the current stage's average.

    The stages grow, and so many `stages` fill the run. A `stage_steps` above 0 fixes the first one's length instead.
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
        self.centres, self.alpha = self.per_member([0, 0]).requires_grad_(), self.per_member([0]).requires_grad_()
        self.variables = [*self.parameters, self.centres, self.alpha]
        self.anchors = [self.keep(variable.detach().clone()) for variable in self.variables]
        self.stage_means = [self.keep(variable.detach().clone()) for variable in self.variables]
        self.averages = self.stage_means[:-2]
        self.rate, self.rho, self.decay = (self.column(name) for name in ("lr", "rho", "weight_decay"))
        multiples = [self.schedule(stage)[1] for stage in range(1, self.settings["stages"] + 1)]
        self.first_length = self.settings["stage_steps"] or math.ceil(self.total_steps / sum(multiples))

    @abstractmethod
    def schedule(self, stage: int) -> tuple[float, int]:
        """What the first rate is divided by, and the first length multiplied by, in a stage counted from 1."""

    @abstractmethod
    def restart_alpha(self, stage: int) -> None:
        """Sets alpha for the stage after this one. All variables hold the stage's average."""

    def position(self) -> tuple[int, int]:
        """The stage, and the steps done in it. Derived from the step count, so checkpoints need neither."""
        stage, done = 1, self.steps_done
        while done >= (length := self.first_length * self.schedule(stage)[1]):
            stage, done = stage + 1, done - length
        return stage, done

    def clock(self) -> dict[str, float]:
        stage, done = self.position()
        return {"divisor": self.schedule(stage)[0], "averaging": 1 / (done + 1)}

    def before_step(self) -> None:
        stage, done = self.position()
        if stage > 1 and done == 0:
            copy_into(self.variables, self.stage_means)
            self.restart_alpha(stage - 1)
            copy_into(self.anchors, self.variables)

    def training_step(self, batch: Batch) -> None:
        scores = self.network(batch.rows).sigmoid()
        value = saddle_objective(scores, batch.classes, self.centres, self.alpha, self.positive_share)
        directions = self.gradients(value, self.variables)
        with torch.no_grad():
            rho, decay = self.per_weight(self.rho), self.per_weight(self.decay)
            for direction, weight, anchor in zip(directions, self.parameters, self.anchors, strict=False):
                direction.addcmul_(weight, rho + decay).addcmul_(anchor, rho, value=-1)
            directions[-2] += self.rho * (self.centres - self.anchors[-2])
            directions[-1].neg_()
            rate = self.rate / self.now["divisor"]
            self.move(directions, [self.per_weight(rate)] * len(self.parameters) + [rate, rate])
        blend_into(self.stage_means, self.variables, self.now["averaging"])

    def move(self, directions: Sequence[Tensor], rates: Sequence[Tensor]) -> None:
        for variable, direction, rate in zip(self.variables, directions, rates, strict=True):
            variable.addcmul_(direction, rate, value=-1)


class PGA(ProximalStages):
    """Rafique et al. (2018)."""

    def schedule(self, stage: int) -> tuple[float, int]:
        return stage, stage**2

    def restart_alpha(self, stage: int) -> None:
        """Its stage average stands."""

    def move(self, directions: Sequence[Tensor], rates: Sequence[Tensor]) -> None:
        super().move(directions, rates)
        self.alpha.clamp_(-1, 1)


class PPDSG(ProximalStages):
    """Liu et al. (2020)."""

    def schedule(self, stage: int) -> tuple[float, int]:
        return 3 ** (stage - 1), 3 ** (stage - 1)

    @torch.no_grad()
    def restart_alpha(self, stage: int) -> None:
        gaps = []
        for batch in self.batches.draw(min(3**stage, self.batches.per_epoch), stage, 1):
            scores = self.network(batch.rows).sigmoid()
            gaps.append(batch.classes.negative_mean(scores) - batch.classes.positive_mean(scores))
        self.alpha.copy_(torch.cat(gaps, dim=-1).mean(-1, keepdim=True))


class PPDAdaGrad(PPDSG):
    """The stages of PPD-SG, with dual averaging within each."""

    def setup(self) -> None:
        super().setup()
        self.sums = [self.keep(torch.zeros_like(variable)) for variable in self.variables]
        self.squares = [self.keep(torch.zeros_like(variable)) for variable in self.variables]

    def before_step(self) -> None:
        super().before_step()
        for total in (*self.sums, *self.squares) if self.position()[1] == 0 else ():
            total.zero_()

    def move(self, directions: Sequence[Tensor], rates: Sequence[Tensor]) -> None:
        parts = zip(self.variables, self.anchors, self.sums, self.squares, directions, rates, strict=True)
        for variable, anchor, total, squares, direction, rate in parts:
            total += direction
            squares.addcmul_(direction, direction)
            variable.copy_(anchor - rate * total / (_ADAGRAD_EPSILON + squares.sqrt()))
