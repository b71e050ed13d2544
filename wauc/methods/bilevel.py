"""WAUC learning (SACCL, Shao et al. 2023): the model maximises WAUC at thresholds that minimise cost.

wauc_terms.py has the maths. The settings `kappa`, `M`, `M_prime` and `beta` are the paper's symbols, and
`inner_steps` is its T.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from ..options import TrainOptions
from ..space import FROM_ZERO, Choice, Range, Settings, Space
from ..training.batches import Classes
from .loss import LossMethod
from .thresholded import BANDWIDTH, BETA
from .wauc_terms import (
    ANCHOR,
    INNER_RATE,
    InnerProblem,
    OuterProblem,
    PenaltyInner,
    SmoothInner,
    anchor_loss,
    bilevel_loss,
    descend,
)

if TYPE_CHECKING:
    from torch import Tensor


# The settings that only the penalty problem uses, and the paper's grid for each.
_PENALTY_SETTINGS = ("kappa", "M", "M_prime")
_PENALTY_GRID = Choice(64, (32, 64, 128, 256, 512, 1024))
# SGD's default rate under a schedule with no warm-up. There the usual rate splits a deep model's scores towards
# 0 and 1, and they stay so.
_COLD_START_RATE = 3e-3


class BilevelWAUC(LossMethod):
    """Each step first moves the thresholds on the inner problem, and then the model on the outer one."""

    # A key of `wauc_terms.KERNELS`.
    kernel: ClassVar[str]
    stackable = True
    uses_costs = True
    shared_settings = ("inner", "inner_steps")
    space = {
        "anchor": Range(ANCHOR, 0.5, 5, log=True, legal=FROM_ZERO),
        "beta": BETA,
        "bandwidth": BANDWIDTH,
        "inner_steps": Choice(3, (3,), integer=True, legal=(1, 1000)),
        "inner_rate": Range(INNER_RATE, 0.1, 1, log=True),
        "inner": Choice("smooth", ("smooth", "penalty")),
        "kappa": _PENALTY_GRID,
        "M": _PENALTY_GRID,
        "M_prime": _PENALTY_GRID,
    }

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        space = dict(super().search_space(options))
        if options.optimizer == "sgd" and options.schedule != "one-cycle":
            space["lr"] = replace(space["lr"], default=_COLD_START_RATE)
        return space

    @classmethod
    def active_settings(cls, settings: Settings) -> Settings:
        settings = super().active_settings(settings)
        if settings["inner"] == "smooth":
            return {name: value for name, value in settings.items() if name not in _PENALTY_SETTINGS}
        return settings

    def setup(self) -> None:
        # (problems, costs). From a common start they would all reach a bound while the scores are still constant.
        self.thresholds = self.keep((1 - self.costs).repeat(len(self.members), 1))
        self.anchor = self.column("anchor")
        self.inner_rate = self.column("inner_rate")
        self.outer = OuterProblem(self.kernel, self._per_gap("beta"), self._per_gap("bandwidth"))
        if self.settings["inner"] == "penalty":
            self.kappa = self._per_gap("kappa")
            self.m = self._per_gap("M")
            self.m_prime = self._per_gap("M_prime")

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        inner = self._inner_problem(classes)
        scores = logits.sigmoid()
        descend(inner, scores, self.thresholds, self.settings["inner_steps"], self.inner_rate)
        papers_loss = bilevel_loss(self.outer, inner, scores, self.thresholds, classes)
        return papers_loss + self.anchor * anchor_loss(logits, classes, self.positive_share)

    def _inner_problem(self, classes: Classes) -> InnerProblem:
        if self.settings["inner"] == "penalty":
            return PenaltyInner(self.costs, self.positive_share, classes, self.kappa, self.m, self.m_prime)
        return SmoothInner(self.costs, self.positive_share, classes, self.outer.beta)

    def _per_gap(self, name: str) -> Tensor:
        """A setting's value for each member, as (members, 1, 1)."""
        return self.column(name)[..., None]


class GaussianWAUC(BilevelWAUC):
    """The paper's WAUC-Gau: a Gaussian kernel estimates the density of the negatives' scores."""

    kernel = "gaussian"


class LogisticWAUC(BilevelWAUC):
    """The paper's WAUC-Log: a logistic kernel estimates the density of the negatives' scores."""

    kernel = "logistic"
