"""A method that sleeps in place of training, so that 2 cores can stand in for a cluster's many."""

import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wauc.methods.base import Method
from wauc.models.rows import Rows
from wauc.space import Range

METHOD = "sleeping:Sleeper"


class Sleeper(Method):
    """Each fold takes `seconds`. It scores a row by the sum of its features, times `slope`."""

    space = {"seconds": Range(default=1.0, low=1.0, high=1.0), "slope": Range(default=1.0, low=0.1, high=2.0)}
    # Draws are rounded, and this keeps thousands of them apart.
    space |= {name: Range(default=1.0, low=1e-9, high=1.0, log=True) for name in ("unused", "unused_too")}
    fixed_model, fixed_epochs, libraries = "logistic", 1, ()
    sleep = staticmethod(time.sleep)

    def run_epoch(self, epoch: int) -> None:
        self.sleep(self.settings["seconds"])

    def logits(self, rows: Rows) -> np.ndarray:
        return self.settings["slope"] * rows.tensor.sum(dim=1).numpy()[None]

    def weights(self, member: int) -> dict[str, torch.Tensor]:
        slopes = torch.full(self.task.model.shape, self.settings["slope"]).double()
        return {"slopes": slopes, "offset": torch.zeros(1).double()}


def sleeping_study(folder: Path, changes: dict[str, Any]) -> Path:
    """A prepared study of this method, on 500 rows."""
    from wauc.settings.presets import params_text

    from ..commands import WAUC, measure

    folder.mkdir()
    shutil.copy(__file__, folder)
    rows = np.random.default_rng(0).normal(size=(500, 3))
    table = np.column_stack([rows[:, :2], rows.sum(axis=1) > 1])
    np.savetxt(folder / "mine.csv", table, "%.3g", ",", header="a,b,label", comments="")
    sleeping = {"study.methods": [METHOD], "sweep.race": False, "train.features": "one-hot"}
    (folder / "params.yaml").write_text(params_text("own-data", sleeping | changes))
    measure(WAUC, "prepare", "--study", folder)
    return folder
