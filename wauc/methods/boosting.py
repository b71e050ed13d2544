"""Gradient-boosted trees, by LightGBM."""

from collections.abc import Sequence
from typing import ClassVar

import lightgbm
import numpy as np
import torch
from scipy.special import expit, log_softmax
from torch import Tensor

from ..data.encoding import Style
from ..models.tabular import flat
from ..models.trees import pack_trees, tree_logits
from ..options import TrainOptions
from ..space import FROM_ONE, FROM_ZERO, Choice, Range, Settings, Space
from ..training.batches import Rows
from .base import DERIVED, PATIENCE, Method, Task
from .tailored import EMPHASIS_SPACE, LOGITS, emphasis

# The epochs share these out, so a short schedule for the networks does not weaken the trees.
_TREES = 400
_SMALL_TABLE = 1000
_SHARE = (1e-3, 1.0)
_WHEN_TYPED = {"extra_trees": Choice(False, (False, True)), DERIVED: Choice(True, (False, True))}
_KNOWN: list[Settings] = [
    {"extra_trees": True, "min_data_in_leaf": 5, "feature_fraction": 0.7, DERIVED: False},
    {"learning_rate": 0.03, "min_data_in_leaf": 10, "feature_fraction": 0.5},
    {"num_leaves": 6, "lambda_l2": 5.0, "feature_fraction": 0.5},
]


class BoostedTrees(Method):
    own_model = "trees"
    libraries = ("lightgbm",)
    revision = 2
    uses_threads = rewinds = keeps_monotone = True
    many_classes: ClassVar[str | None] = "together"
    weighs_rows_by = "loss"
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
        # Each tree is scored once: the validation rows, the trees summed so far, and their logits.
        self._scored: tuple[Rows | None, int, Tensor | float] = None, 0, 0.0
        # The least log-loss of the watched rows, and how many trees gave it.
        self._best = np.inf, 0
        parameters = self.settings | {
            "objective": "binary",
            "bagging_freq": 1,
            "seed": task.seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": task.threads,
            "verbosity": -1,
        }
        if task.categorical and len(task.rows) < _SMALL_TABLE:
            # LightGBM wants 100 rows on each side of a split by categories, and a small table then gets none.
            parameters |= {"min_data_per_group": len(task.rows) // 10 + 1, "cat_smooth": len(task.rows) / 100}
        if task.classes > 2:
            parameters |= {"objective": "multiclass", "num_class": task.classes}
        if task.directions:
            parameters["monotone_constraints"] = list(task.directions)
        # LightGBM counts a leaf's rows by their share of the weight, which outsize rows leave next to nothing of.
        parameters["min_data_in_leaf"] = round(self.settings["min_data_in_leaf"] * task.ordinary_share)
        for own in (DERIVED, *EMPHASIS_SPACE):
            parameters.pop(own, None)
        categorical = list(task.categorical)
        features, labels = flat(task.rows), np.array(task.labels)
        rows = lightgbm.Dataset(
            features, labels, weight=task.weights, categorical_feature=categorical, params=parameters
        )
        self.booster = lightgbm.Booster(parameters, rows)

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        return {**cls.space, **_WHEN_TYPED} if options.features == "typed" else cls.space

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        return _KNOWN if options.features == "typed" else ()

    @classmethod
    def encoding_style(cls, options: TrainOptions) -> Style:
        return "native-or-rates" if options.features == "typed" else "one-hot"

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return -(-_TREES // options.epochs)

    @classmethod
    def rewound(cls, weights: dict[str, Tensor], epochs: int, options: TrainOptions) -> dict[str, Tensor]:
        booster = lightgbm.Booster(model_str=weights["text"].numpy().tobytes().decode())
        return pack_trees(booster.model_to_string(num_iteration=epochs * int(cls.steps_per_epoch(0, options))))

    def run_epoch(self, epoch: int) -> None:
        if epoch and self._has_stalled():
            return
        for _ in range(int(self.steps_per_epoch(len(self.task.rows), self.task.options))):
            self.add_tree()

    def add_tree(self) -> None:
        self.booster.update()

    def _has_stalled(self) -> bool:
        """The trainer has just scored the watched rows."""
        if (watched := self.task.watched) is None:
            return False
        _, trees, logits = self._scored
        if self.task.classes > 2:
            losses = -log_softmax(np.asarray(logits)[0], axis=1)[np.arange(len(watched.labels)), watched.labels]
        else:
            losses = np.logaddexp(0, (1 - 2 * watched.labels) * np.ravel(logits))
        self._best = min(self._best, (float(np.average(losses, weights=watched.weights)), trees))
        return trees - self._best[1] >= PATIENCE

    def logits(self, rows: Rows) -> np.ndarray:
        _, done, logits = self._scored if self._scored[0] is rows else (None, 0, 0.0)
        if (trees := self.booster.current_iteration()) > done or not done:
            added = [tree_logits(self.booster, chunk, done, torch.float64) for chunk in rows.chunks()]
            logits = logits + torch.cat(added, dim=1)
        self._scored = rows, trees, logits
        return np.asarray(logits, dtype=np.float32)

    def weights(self, member: int) -> dict[str, Tensor]:
        return pack_trees(self.booster.model_to_string())


class TailoredTrees(BoostedTrees):
    """The objective is the loss of `tailored`."""

    uses_costs = True
    many_classes = None
    space = {**BoostedTrees.space, **EMPHASIS_SPACE}

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        assert task.costs is not None
        self.emphasis = emphasis(task.costs, self.settings["floor"], self.settings["width"])

    def add_tree(self) -> None:
        # The first tree is on log-loss, as only LightGBM's own objective starts from the share of positives.
        self.booster.update(fobj=self.derivatives if self.booster.current_iteration() else None)

    def derivatives(self, logits: np.ndarray, rows: object) -> tuple[np.ndarray, np.ndarray]:
        """The curvature is that expected at the model's own chances, which is never negative."""
        weights, chances = np.interp(logits, LOGITS, self.emphasis), expit(logits)
        if self.task.weights is not None:
            weights *= self.task.weights
        return weights * (chances - self.task.labels), weights * chances * (1 - chances)
