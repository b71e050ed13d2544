"""PAUCI (Shao et al. 2022): partial AUC as an instance-wise min-max problem, with variance-reduced steps."""

import torch
from scipy.special import logit
from torch import Tensor
from torch.nn.functional import softplus

from ..space import FROM_ONE, FROM_ZERO, Choice, Range, Settings
from ..training.batches import Batch, Classes
from .gradient import WEIGHT_DECAY, GradientMethod

# The bounds of the minimised scalars, in the order that `objective` unpacks them.
_BOUNDS = {
    "a": (0, 1),
    "b": (0, 1),
    "positive_cut": (-4, 1),
    "negative_cut": (0, 5),
    "theta_a": (0, 1e9),
    "theta_b": (0, 1e9),
}
_SHARE = (1e-6, 1.0)


def objective(
    scores: Tensor,
    classes: Classes,
    scalars: Tensor,
    gamma: Tensor,
    *,
    kappa: Tensor,
    omega: Tensor,
    positive_share: float,
    negative_share: float,
) -> Tensor:
    """G, on the lowest `positive_share` of positives and the highest `negative_share` of negatives."""
    a, b, positive_cut, negative_cut, theta_a, theta_b = scalars.split(1, dim=-1)
    positive = (scores - a) ** 2 - 2 * (1 + gamma) * scores
    negative = (scores - b) ** 2 + 2 * (1 + gamma) * scores
    value = negative_cut + classes.negative_mean(softplus(kappa * (negative - negative_cut))) / (kappa * negative_share)
    value = value - (1 + omega) * gamma**2 + theta_b * (1 + gamma - b)
    if positive_share == 1:
        return value + classes.positive_mean(positive)
    tail = classes.positive_mean(softplus(kappa * (positive - positive_cut))) / (kappa * positive_share)
    return value + positive_cut + tail + theta_a * (a + gamma)


def _balanced_start(settings: Settings) -> list[float]:
    """The best scalars for scores of 1/2, where P is -1 and N is 1.

    From a lower cut every negative counts as a hard one, and they push all scores to 0 before the cut has caught up.
    """
    positive, negative = (logit(settings[it]) / settings["kappa"] for it in ("positive_share", "negative_share"))
    return [0.5, 0.5, -1 - positive, 1 - negative, 0, 0]


class InstancewisePartialAUC(GradientMethod):
    stackable = True
    evaluations = 2
    shared_settings = ("positive_share", "negative_share")
    space = {
        "weight_decay": WEIGHT_DECAY,
        # The paper's wider ranges for k, nu and c1 saturate the scores, of a ResNet within an epoch.
        # The presets of the paper's study search those all the same.
        "k": Range(3.0, 2, 4),
        "m": Range(100, 10, 100, integer=True, legal=FROM_ONE),
        "nu": Range(0.03, 0.01, 0.1, log=True, legal=FROM_ZERO),
        "lambda": Range(0.2, 0, 1, legal=FROM_ZERO),
        "c1": Range(1.0, 0.5, 1, legal=FROM_ZERO),
        "c2": Range(1.0, 0, 1, legal=FROM_ZERO),
        "kappa": Range(2.0, 2, 6),
        "omega": Range(0.0, 0, 4, legal=FROM_ZERO),
        "positive_share": Choice(1.0, (1.0,), legal=_SHARE),
        "negative_share": Choice(0.3, (0.3,), legal=_SHARE),
    }

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        return "k^3 must not exceed m, or a step leaves the box" if settings["k"] ** 3 > settings["m"] else None

    def setup(self) -> None:
        low, high = zip(*_BOUNDS.values(), strict=True)
        self.bounds = self.tensor(low), self.tensor(high)
        start = self.tensor([_balanced_start(member) for member in self.members]).clamp(*self.bounds)
        start = start.repeat(self.lines // len(self.members), 1)
        self.scalars, self.gamma = self.keep(start).requires_grad_(), self.per_member([0.0]).requires_grad_()
        self.variables = [*self.parameters, self.scalars, self.gamma]
        self.estimates = [self.keep(torch.zeros_like(variable)) for variable in self.variables]
        self.hyper = {name: self.column(name) for name in self.space}

    def clock(self) -> dict[str, float]:
        return {"steps": self.steps_done, "started": self.steps_done > 0}

    def training_step(self, batch: Batch) -> None:
        hyper = self.hyper
        eta = hyper["k"] * torch.exp(-torch.log(hyper["m"] + self.now["steps"]) / 3)
        before = self._gradients(batch)
        *weight_estimates, scalar_estimate, gamma_estimate = self.estimates
        with torch.no_grad():
            rate = self.per_weight(eta * hyper["nu"])
            for weight, estimate in zip(self.parameters, weight_estimates, strict=True):
                weight.addcmul_(estimate, rate, value=-1)
            self.scalars += eta * ((self.scalars - hyper["nu"] * scalar_estimate).clamp(*self.bounds) - self.scalars)
            self.gamma += eta * ((self.gamma + hyper["lambda"] * gamma_estimate).clamp(-1, 1) - self.gamma)
        descent, ascent = 1 - hyper["c1"] * eta**2, 1 - hyper["c2"] * eta**2
        memories = [self.per_weight(descent)] * len(self.parameters) + [descent, ascent]
        for estimate, old, new, memory in zip(self.estimates, before, self._gradients(batch), memories, strict=True):
            # The first estimate is the gradient itself. An estimate of 0 would leave its error for hundreds of steps.
            estimate.sub_(old).mul_(memory * self.now["started"]).add_(new)

    def _gradients(self, batch: Batch) -> list[Tensor]:
        value = objective(
            self.network(batch.rows).sigmoid(),
            batch.classes,
            self.scalars,
            self.gamma,
            kappa=self.hyper["kappa"],
            omega=self.hyper["omega"],
            positive_share=self.settings["positive_share"],
            negative_share=self.settings["negative_share"],
        )
        gradients = self.gradients(value, self.variables)
        for gradient, weight in zip(gradients, self.parameters, strict=False):
            gradient.addcmul_(weight.detach(), self.per_weight(self.hyper["weight_decay"]))
        return gradients
