"""Gradient-boosted trees, by LightGBM."""

from collections.abc import Sequence

import lightgbm
import numpy as np
import torch
from torch import Tensor

from ..models.trees import pack_trees, tree_logits
from ..options import TrainOptions
from ..space import FROM_ONE, FROM_ZERO, Range, Settings
from ..training.batches import Rows
from .base import Method, Task

# The epochs share these out, so a short schedule for the networks does not weaken the trees.
_TREES = 400
_SHARE = (1e-3, 1.0)


class BoostedTrees(Method):
    own_model = "trees"
    space = {
        "learning_rate": Range(0.05, 0.01, 0.2, log=True),
        "num_leaves": Range(31, 4, 128, log=True, integer=True, legal=(2, 131072)),
        "min_data_in_leaf": Range(20, 5, 200, log=True, integer=True, legal=FROM_ONE),
        "lambda_l2": Range(1.0, 1e-3, 100, log=True, legal=FROM_ZERO),
        "feature_fraction": Range(0.8, 0.4, 1.0, legal=_SHARE),
        "bagging_fraction": Range(0.8, 0.5, 1.0, legal=_SHARE),
    }

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        parameters = self.settings | {
            "objective": "binary",
            "bagging_freq": 1,
            "seed": task.seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": torch.get_num_threads(),
            "verbosity": -1,
        }
        rows = np.asarray(task.rows, dtype=np.float32).reshape(len(task.rows), -1)
        self.booster = lightgbm.Booster(parameters, lightgbm.Dataset(rows, np.array(task.labels), params=parameters))

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return -(-_TREES // options.epochs)

    def run_epoch(self, epoch: int) -> None:
        for _ in range(int(self.steps_per_epoch(len(self.task.rows), self.task.options))):
            self.booster.update()

    def logits(self, rows: Rows) -> np.ndarray:
        return torch.cat([tree_logits(self.booster, chunk) for chunk in rows.chunks()], dim=1).numpy()

    def weights(self, member: int) -> dict[str, Tensor]:
        return pack_trees(self.booster.model_to_string())
