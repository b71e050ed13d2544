"""WAUC learning (SACCL, Shao et al. 2023): the model maximises WAUC at thresholds that minimise cost."""

from dataclasses import replace
from typing import ClassVar

from torch import Tensor

from ..options import TrainOptions
from ..space import FROM_ZERO, Choice, Range, Settings, Space
from ..training.batches import Classes
from .gradient import LossMethod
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

_PENALTY_SETTINGS = ("kappa", "M", "M_prime")
_COLD_START_RATE = 3e-3
_PENALTY_GRID = Choice(64, (32, 64, 128, 256, 512, 1024))


class BilevelWAUC(LossMethod):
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
        **dict.fromkeys(_PENALTY_SETTINGS, _PENALTY_GRID),
    }

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        space = dict(super().search_space(options))
        if options.optimizer == "sgd" and options.schedule != "one-cycle":
            # With no warm-up, the usual rate splits a deep model's scores towards 0 and 1, and they stay there.
            space["lr"] = replace(space["lr"], default=_COLD_START_RATE)
        return space

    @classmethod
    def active(cls, settings: Settings) -> Settings:
        unused = _PENALTY_SETTINGS if settings["inner"] == "smooth" else ()
        return {name: value for name, value in settings.items() if name not in unused}

    def setup(self) -> None:
        # From a common start they would all reach a bound while the scores are still constant.
        self.thresholds = self.keep((1 - self.costs).repeat(len(self.members), 1))
        self.anchor, self.inner_rate = self.column("anchor"), self.column("inner_rate")
        self.outer = OuterProblem(self.kernel, self.column("beta")[..., None], self.column("bandwidth")[..., None])
        penalised = self.settings["inner"] == "penalty"
        self.penalty = [self.column(name)[..., None] for name in _PENALTY_SETTINGS if penalised]

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        inner: InnerProblem
        if self.penalty:
            inner = PenaltyInner(self.costs, self.positive_share, classes, *self.penalty)
        else:
            inner = SmoothInner(self.costs, self.positive_share, classes, self.outer.beta)
        scores = logits.sigmoid()
        descend(inner, scores, self.thresholds, self.settings["inner_steps"], self.inner_rate)
        literal = bilevel_loss(self.outer, inner, scores, self.thresholds, classes)
        return literal + self.anchor * anchor_loss(logits, classes, self.positive_share)


class GaussianWAUC(BilevelWAUC):
    kernel = "gaussian"


class LogisticWAUC(BilevelWAUC):
    kernel = "logistic"
