"""One of LibAUC's losses as a user's method. Name it as `benchmarks.beside_libauc.wrapped:RobustPartialAUC`."""

from libauc.losses import pAUC_DRO_Loss
from torch import Tensor

from wauc.methods import LossMethod
from wauc.space import Range
from wauc.training.batches import Classes


class RobustPartialAUC(LossMethod):
    """LibAUC's `pAUC_DRO_Loss`, which keeps a running mean for each positive row."""

    space = {"margin": Range(0.6, 0.1, 1.0), "gamma": Range(0.1, 0.1, 0.9)}

    def setup(self) -> None:
        margin, gamma = self.settings["margin"], self.settings["gamma"]
        self.libauc_loss = pAUC_DRO_Loss(self.training_rows, margin=margin, gamma=gamma, device=self.task.device)
        self.keep(self.libauc_loss.u_pos)

    def loss(self, logits: Tensor, classes: Classes) -> Tensor:
        return self.libauc_loss(logits.sigmoid(), classes.labels, classes.indices)
