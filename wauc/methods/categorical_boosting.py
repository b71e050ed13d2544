"""Boosted symmetric trees, by CatBoost, which also learns from pairs of categories."""

import tempfile
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import catboost
import numpy as np
import torch
from torch import Tensor

from ..models.tabular import as_array, catboost_pool
from ..options import TrainOptions
from ..space import FROM_ZERO, Choice, Range, Settings
from ..training.batches import Rows
from .base import DERIVED, PATIENCE, Method

_TREES = 500
_MOST_ONE_HOT = 255
# Its line search rounds otherwise on another number of threads, and then grows other trees.
# So a large refit, which other cores would only wait for, takes this many wherever it runs.
_REFIT_THREADS, _LARGE_REFIT = 8, 50_000


class CatBoost(Method):
    """CatBoost cannot add trees to a model, so it grows them all at once. Each epoch then uses more of them."""

    own_model = "catboost"
    libraries = ("catboost",)
    trains_at_once = rewinds = keeps_monotone = True
    own_style = "native"
    many_classes = "together"
    weighs_rows_by = "loss"
    monotone_revision = 2
    space = {
        "learning_rate": Range(0.05, 0.02, 0.2, log=True, legal=(1e-6, 1.0)),
        "depth": Range(6, 3, 8, integer=True, legal=(1, 16)),
        "l2_leaf_reg": Range(3.0, 1, 30, log=True, legal=FROM_ZERO),
        "rsm": Range(1.0, 0.3, 1.0, legal=(1e-3, 1.0)),
        "one_hot_max_size": Choice(32, (8, 32), integer=True, legal=(0, _MOST_ONE_HOT)),
        DERIVED: Choice(False, (False, True)),
        "max_ctr_complexity": Choice(2, (2,), integer=True, legal=(1, 8)),
    }

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        return [
            {"depth": 7, "rsm": 0.5, "l2_leaf_reg": 5.0, "one_hot_max_size": 8, DERIVED: True},
            {"depth": 4, "learning_rate": 0.08},
        ]

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return -(-_TREES // options.epochs)

    @classmethod
    def rewound(cls, weights: dict[str, Tensor], epochs: int, options: TrainOptions) -> dict[str, Tensor]:
        return weights | {"trees": weights["trees"].clamp(max=epochs * int(cls.steps_per_epoch(0, options)))}

    def run_epoch(self, epoch: int) -> None:
        task, each = self.task, int(self.steps_per_epoch(0, self.task.options))
        if epoch == 0:
            fixed = {"loss_function": "Logloss", "boost_from_average": True, "border_count": 128}
            if task.classes > 2:
                fixed |= {"loss_function": "MultiClass", "boost_from_average": False}
            if task.directions:
                # Its default shrinks earlier trees as later ones come, and then the first so many are no model.
                fixed |= {"monotone_constraints": list(task.directions), "model_shrink_rate": 0}
                # It would pair a category with a split on a monotone column, and such pairs escape the constraint.
                fixed["max_ctr_complexity"] = 1
            if task.weights is not None:
                # Its rates of a category ignore weights, and its penalty grows with their mean.
                fixed["one_hot_max_size"] = _MOST_ONE_HOT
                fixed["l2_leaf_reg"] = self.settings["l2_leaf_reg"] * task.ordinary_share
            threads = _REFIT_THREADS if task.last_epoch and len(task.rows) >= _LARGE_REFIT else task.threads
            quiet = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": threads}
            settings = {name: value for name, value in self.settings.items() if name != DERIVED}
            trees = each * task.epochs
            self.model = catboost.CatBoost(settings | fixed | quiet | {"iterations": trees, "random_seed": task.seed})
            rows = catboost_pool(task.rows, list(task.categorical), np.array(task.labels))
            if task.weights is not None:
                rows.set_weight(task.weights)
            self.model.fit(rows, callbacks=[self] if np.isfinite(self.deadline) else None, **self._stopping())
            self._pools: dict[Rows, Any] = {}
        self.trees = min(each * (epoch + 1), self.model.tree_count_)

    def _stopping(self) -> dict[str, Any]:
        if (watched := self.task.watched) is None:
            return {}
        rows = catboost_pool(watched.rows, list(self.task.categorical), np.array(watched.labels))
        return {
            "eval_set": rows.set_weight(watched.weights),
            "early_stopping_rounds": PATIENCE,
            "use_best_model": False,
        }

    def after_iteration(self, info: Any) -> bool:
        """CatBoost's callback: whether to go on."""
        self.hurried = time.time() > self.deadline
        return not self.hurried

    def logits(self, rows: Rows) -> np.ndarray:
        if rows not in self._pools:
            self._pools[rows] = catboost_pool(rows.tensor.cpu().numpy(), list(self.task.categorical))
        return self.model.predict(self._pools[rows], ntree_end=self.trees, thread_count=1).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        return {"model": self._stored, "trees": torch.tensor([self.trees])}

    @cached_property
    def _stored(self) -> Tensor:
        with tempfile.TemporaryDirectory() as folder:
            self.model.save_model(path := str(Path(folder, "model")))
            return torch.from_numpy(as_array(Path(path).read_bytes()))
