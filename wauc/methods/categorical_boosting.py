"""Boosted symmetric trees, by CatBoost, which also learns from pairs of categories."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..common.deferred import deferred, torch
from ..models.rows import Rows
from ..models.tabular import catboost_pool
from ..models.trees import as_tensor
from ..options import TrainOptions
from ..space import FROM_ZERO, Choice, Range, Settings
from .base import DERIVED, PATIENCE, Method, Task

if TYPE_CHECKING:
    import catboost
    from torch import Tensor
else:
    catboost = deferred("catboost")


# The epochs share these out, so a short schedule for the networks does not weaken the trees.
_TREES = 500
# The most values of a category that CatBoost can encode one-hot.
_MOST_ONE_HOT = 255
# CatBoost's line search rounds otherwise on another number of threads, and then grows other trees.
# So a large refit, which other cores would only wait for, takes this many threads wherever it runs.
_REFIT_THREADS = 8
_LARGE_REFIT_ROWS = 50_000


class CatBoost(Method):
    """CatBoost on log-loss. It cannot add trees to a model, so it grows them all at once, and each epoch uses more."""

    fixed_model = "catboost"
    fixed_style = "native"
    multiclass = "together"
    weighs_rows_by = "loss"
    keeps_monotone = True
    trains_at_once = True
    rewinds = True
    monotone_revision = 2
    libraries = ("catboost",)
    space = {
        "learning_rate": Range(0.05, 0.02, 0.2, log=True, legal=(1e-6, 1.0)),
        "depth": Range(6, 3, 8, integer=True, legal=(1, 16)),
        "l2_leaf_reg": Range(3.0, 1, 30, log=True, legal=FROM_ZERO),
        "rsm": Range(1.0, 0.3, 1.0, legal=(1e-3, 1.0)),
        "one_hot_max_size": Choice(32, (8, 32), integer=True, legal=(0, _MOST_ONE_HOT)),
        DERIVED: Choice(False, (False, True)),
        "max_ctr_complexity": Choice(2, (2,), integer=True, legal=(1, 8)),
    }
    large_table_defaults = {"learning_rate": 0.1, "rsm": 0.3, "max_ctr_complexity": 1, "leaf_estimation_iterations": 1}

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        self.trees_in_use = 0
        # The rows that are scored after every epoch are converted only once.
        self._pools: dict[Rows, catboost.Pool] = {}

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        return [
            {"depth": 7, "rsm": 0.5, "l2_leaf_reg": 5.0, "one_hot_max_size": 8, DERIVED: True},
            {"depth": 4, "learning_rate": 0.08},
        ]

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return _trees_per_epoch(options)

    @classmethod
    def rewound(cls, weights: dict[str, Tensor], epochs: int, options: TrainOptions) -> dict[str, Tensor]:
        return weights | {"trees": weights["trees"].clamp(max=epochs * _trees_per_epoch(options))}

    def run_epoch(self, epoch: int) -> None:
        if epoch == 0:
            self._grow_all_trees()
        self.trees_in_use = min((epoch + 1) * _trees_per_epoch(self.task.options), self.model.tree_count_)

    def after_iteration(self, info: object) -> bool:
        """Whether to grow another tree. CatBoost calls this after each."""
        self.hit_deadline = time.time() > self.deadline
        return not self.hit_deadline

    def logits(self, rows: Rows) -> np.ndarray:
        if rows not in self._pools:
            self._pools[rows] = catboost_pool(rows.tensor.cpu().numpy(), list(self.task.categorical))
        logits = self.model.predict(self._pools[rows], ntree_end=self.trees_in_use, thread_count=1)
        return logits.astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        return {"model": self._model_file, "trees": torch.tensor([self.trees_in_use])}

    def _grow_all_trees(self) -> None:
        self.model = catboost.CatBoost(self._catboost_parameters())
        training_pool = self._labelled_pool(self.task.rows, self.task.labels, self.task.weights)
        fit_options: dict[str, Any] = {}
        if math.isfinite(self.deadline):
            fit_options["callbacks"] = [self]
        validation = self.task.stopping_rows
        if validation is not None:
            fit_options["eval_set"] = self._labelled_pool(validation.rows, validation.labels, validation.weights)
            fit_options["early_stopping_rounds"] = PATIENCE
            fit_options["use_best_model"] = False
        self.model.fit(training_pool, **fit_options)

    def _catboost_parameters(self) -> dict[str, Any]:
        task = self.task
        is_large_refit = task.last_epoch and len(task.rows) >= _LARGE_REFIT_ROWS
        parameters = {name: value for name, value in self.settings.items() if name != DERIVED}
        parameters |= {
            "loss_function": "Logloss",
            "boost_from_average": True,
            "border_count": 128,
            "iterations": task.epochs * _trees_per_epoch(task.options),
            "random_seed": task.seed,
            "thread_count": _REFIT_THREADS if is_large_refit else task.threads,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }
        if task.classes > 2:
            parameters["loss_function"] = "MultiClass"
            parameters["boost_from_average"] = False
        if task.directions:
            parameters["monotone_constraints"] = list(task.directions)
            # CatBoost's default shrinks earlier trees as later ones come, and then the first so many are no model.
            parameters["model_shrink_rate"] = 0
            # It would pair a category with a split on a monotone column, and such pairs escape the constraint.
            parameters["max_ctr_complexity"] = 1
        if task.weights is not None:
            # CatBoost's rates of a category ignore weights, and its penalty grows with their mean.
            parameters["one_hot_max_size"] = _MOST_ONE_HOT
            parameters["l2_leaf_reg"] = self.settings["l2_leaf_reg"] * task.capped_weight_share
        return parameters

    def _labelled_pool(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> catboost.Pool:
        pool = catboost_pool(rows, list(self.task.categorical), np.array(labels))
        if weights is not None:
            pool.set_weight(weights)
        return pool

    @cached_property
    def _model_file(self) -> Tensor:
        """The bytes of the model with all its trees. CatBoost saves only to a file."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            self.model.save_model(str(path))
            return as_tensor(path.read_bytes())


def _trees_per_epoch(options: TrainOptions) -> int:
    return math.ceil(_TREES / options.epochs)
