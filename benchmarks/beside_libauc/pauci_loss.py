"""PAUCI's objective without its optimiser. Beside `pauci`, it tells which of the two sets the accuracy."""

import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import Parameter

from wauc.methods import LossMethod
from wauc.methods.pauci import objective
from wauc.training.batches import Classes

from .protocol import MAX_FPR

# `pauci`'s default.
_KAPPA = 2.0
_SCALAR_RATE = 0.01


class PAUCILoss(LossMethod):
    """The one-way objective, from `pauci`'s start, under the optimiser and schedule of any other loss."""

    def setup(self) -> None:
        negative_cut = 1 - logit(MAX_FPR) / _KAPPA
        # a, b, the two cuts and the two multipliers. One way, the positives' cut and multiplier play no part.
        start = self.tensor([0.5, 0.5, 0, negative_cut, 0, 0])
        self.scalars = self.keep(Parameter(start), lr=_SCALAR_RATE, bounds=(0, None))
        self.gamma = self.keep(Parameter(torch.zeros(1)), lr=_SCALAR_RATE, ascend=True, bounds=(-1, 1))
        self.kappa = self.tensor(_KAPPA)
        self.omega = self.tensor(0.0)

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        return objective(
            logits.sigmoid(),
            classes,
            self.scalars,
            self.gamma,
            kappa=self.kappa,
            omega=self.omega,
            positive_share=1,
            negative_share=MAX_FPR,
        )
