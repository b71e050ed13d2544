"""PAUCI (Shao et al. 2022): partial AUC as an instance-wise min-max problem, with variance-reduced steps or as a loss.

The objective G is minimised in the weights and in six scalars, and maximised in gamma. The settings carry that
paper's symbols:

    k, m       step t has the size eta = k / (m + t)^(1/3)
    nu         the rate of descent, and `lambda` that of ascent
    c1, c2     the estimates of the gradient forget at c * eta^2: c1 in descent, and c2 in ascent
    kappa      the sharpness of the softplus that selects the hard rows
    omega      a penalty on gamma^2, which makes G strongly concave
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from scipy.special import logit

from ..common.deferred import torch
from ..space import FROM_ONE, FROM_ZERO, Choice, Range, Settings, Space
from ..training.batches import Batch, Classes
from ..training.updates import without_gradients
from .gradient import WEIGHT_DECAY, GradientMethod
from .loss import LossMethod
from .softplus import softplus

if TYPE_CHECKING:
    from torch import Tensor


# The bounds of the minimised scalars, in the order that `objective` unpacks them.
_BOUNDS = {
    # The mean scores of the hard positives, and of the hard negatives.
    "a": (0, 1),
    "b": (0, 1),
    # A row is hard if its term, P or N, lies above its class's cut.
    "positive_cut": (-4, 1),
    "negative_cut": (0, 5),
    # The multipliers of the constraints gamma >= -a and gamma >= b - 1.
    "theta_a": (0, 1e9),
    "theta_b": (0, 1e9),
}
_LEGAL_SHARES = (1e-6, 1.0)
# The settings of G itself, whatever optimises it.
_OBJECTIVE_SPACE: Space = {
    "kappa": Range(2.0, 2, 6),
    "omega": Range(0.0, 0, 4, legal=FROM_ZERO),
    "positive_share": Choice(1.0, (1.0,), legal=_LEGAL_SHARES),
    "negative_share": Choice(0.3, (0.3,), legal=_LEGAL_SHARES),
}
# The peak rate of the scalars and of gamma, where G is a loss.
_VARIABLE_RATE = 0.01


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
    """G as (problems, 1), on the lowest `positive_share` of positives and the highest `negative_share` of negatives.

    `scores` is (problems, rows), `scalars` is (problems, 6), and `gamma`, `kappa` and `omega` are columns.
    """
    a, b, positive_cut, negative_cut, theta_a, theta_b = scalars.split(1, dim=-1)
    # P and N, each as (problems, rows).
    positive_terms = (scores - a) ** 2 - 2 * (1 + gamma) * scores
    negative_terms = (scores - b) ** 2 + 2 * (1 + gamma) * scores

    # The mean of a class's greatest terms is the least, over cuts, of the cut + the mean excess over it / their share.
    negative_excess = classes.negative_mean(softplus(kappa * (negative_terms - negative_cut)))
    value = negative_cut + negative_excess / (kappa * negative_share)
    value = value - (1 + omega) * gamma**2 + theta_b * (1 + gamma - b)
    if positive_share == 1:
        return value + classes.positive_mean(positive_terms)
    positive_excess = classes.positive_mean(softplus(kappa * (positive_terms - positive_cut)))
    return value + positive_cut + positive_excess / (kappa * positive_share) + theta_a * (a + gamma)


def _balanced_start(settings: Settings) -> list[float]:
    """The best scalars for scores of 1/2, where P is -1 and N is 1.

    From a lower cut every negative counts as a hard one, and they push all scores to 0 before the cut has caught up.
    """
    start = {
        "a": 0.5,
        "b": 0.5,
        "positive_cut": -1 - logit(settings["positive_share"]) / settings["kappa"],
        "negative_cut": 1 - logit(settings["negative_share"]) / settings["kappa"],
        "theta_a": 0,
        "theta_b": 0,
    }
    return [start[name] for name in _BOUNDS]


class InstancewisePartialAUC(GradientMethod):
    """Steps along a running estimate of G's gradient, which the gradients before and after each step correct."""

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
        **_OBJECTIVE_SPACE,
    }

    @classmethod
    def conflict_in(cls, settings: Settings) -> str | None:
        if settings["k"] ** 3 > settings["m"]:
            return "k^3 must not exceed m, or a step leaves the box"
        return None

    def setup(self) -> None:
        self.lowest = self.tensor([low for low, _ in _BOUNDS.values()])
        self.highest = self.tensor([high for _, high in _BOUNDS.values()])
        starts = self.tensor([_balanced_start(member) for member in self.members]).clamp(self.lowest, self.highest)
        problems_a_member = self.problems // len(self.members)
        self.scalars = self.keep(starts.repeat(problems_a_member, 1)).requires_grad_()  # (problems, 6)
        self.gamma = self.per_problem([0.0]).requires_grad_()
        self.variables = [*self.parameters, self.scalars, self.gamma]
        self.estimates = self.kept_zeros(self.variables)
        self.columns = {name: self.column(name) for name in self.space}

    def clock(self) -> dict[str, float]:
        return {"steps": self.steps_done, "started": self.steps_done > 0}

    def training_step(self, batch: Batch) -> None:
        eta = self.columns["k"] * torch.exp(-torch.log(self.columns["m"] + self.now["steps"]) / 3)
        gradients_before = self._gradients(batch)
        self._move(eta)
        gradients_after = self._gradients(batch)
        self._update_estimates(gradients_before, gradients_after, eta)

    def _gradients(self, batch: Batch) -> list[Tensor]:
        """G's gradient in each of `variables`, with the weights' decay."""
        value = objective(
            self.network(batch.rows).sigmoid(),
            batch.classes,
            self.scalars,
            self.gamma,
            kappa=self.columns["kappa"],
            omega=self.columns["omega"],
            positive_share=self.settings["positive_share"],
            negative_share=self.settings["negative_share"],
        )
        gradients = self.gradients(value, self.variables)
        weight_gradients = gradients[: len(self.parameters)]
        decay = self.per_weight(self.columns["weight_decay"])
        for gradient, weight in zip(weight_gradients, self.parameters, strict=True):
            gradient.addcmul_(weight.detach(), decay)
        return gradients

    @without_gradients
    def _move(self, eta: Tensor) -> None:
        """Moves each variable the share eta of the way to where a projected step would take it."""
        *weight_estimates, scalar_estimate, gamma_estimate = self.estimates
        weight_rate = self.per_weight(eta * self.columns["nu"])
        for weight, estimate in zip(self.parameters, weight_estimates, strict=True):
            weight.addcmul_(estimate, weight_rate, value=-1)
        descended = (self.scalars - self.columns["nu"] * scalar_estimate).clamp(self.lowest, self.highest)
        self.scalars += eta * (descended - self.scalars)
        ascended = (self.gamma + self.columns["lambda"] * gamma_estimate).clamp(-1, 1)
        self.gamma += eta * (ascended - self.gamma)

    def _update_estimates(self, before: list[Tensor], after: list[Tensor], eta: Tensor) -> None:
        """Sets each estimate to the gradient after the step, plus a share of its own error before the step."""
        kept_in_descent = 1 - self.columns["c1"] * eta**2
        kept_in_ascent = 1 - self.columns["c2"] * eta**2
        kept_for_weights = [self.per_weight(kept_in_descent)] * len(self.parameters)
        kept_shares = [*kept_for_weights, kept_in_descent, kept_in_ascent]
        for estimate, old, new, kept_share in zip(self.estimates, before, after, kept_shares, strict=True):
            # The first estimate is the gradient itself. An estimate of 0 would leave its error for hundreds of steps.
            estimate.sub_(old).mul_(kept_share * self.now["started"]).add_(new)


class InstancewisePartialAUCLoss(LossMethod):
    """G as a loss, under the optimiser and schedule of any other. It evaluates each batch once, and not twice."""

    stackable = True
    shared_settings = ("positive_share", "negative_share")
    space = _OBJECTIVE_SPACE

    def setup(self) -> None:
        problems_a_member = self.problems // len(self.members)
        starts = self.tensor([_balanced_start(member) for member in self.members]).repeat(problems_a_member, 1)
        # Each is (problems, 1).
        self.scalars = [
            self.keep(torch.nn.Parameter(start.clone()), bounds=bounds, lr=_VARIABLE_RATE)
            for start, bounds in zip(starts.split(1, dim=-1), _BOUNDS.values(), strict=True)
        ]
        gamma = torch.nn.Parameter(torch.zeros(self.problems, 1))
        self.gamma = self.keep(gamma, ascend=True, bounds=(-1, 1), lr=_VARIABLE_RATE)
        self.kappa = self.column("kappa")
        self.omega = self.column("omega")

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        return objective(
            logits.sigmoid(),
            classes,
            torch.cat(tuple(self.scalars), dim=-1),
            self.gamma,
            kappa=self.kappa,
            omega=self.omega,
            positive_share=self.settings["positive_share"],
            negative_share=self.settings["negative_share"],
        )
