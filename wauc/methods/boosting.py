"""Gradient-boosted trees, by LightGBM."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import expit, log_softmax

from ..common.deferred import deferred
from ..data.encoding import Style
from ..models.lightgbm_library import load_lightgbm
from ..models.lightgbm_threads import lightgbm_threads
from ..models.rows import Rows
from ..models.tabular import flat
from ..models.trees import as_tensor
from ..options import TrainOptions
from ..space import FROM_ONE, FROM_ZERO, Choice, Range, Settings, Space
from .base import DERIVED, PATIENCE, Method, MulticlassStrategy, Task
from .tailored import EMPHASIS_SPACE, LOGIT_GRID, emphasis

if TYPE_CHECKING:
    import lightgbm
    from torch import Tensor
else:
    lightgbm = deferred("lightgbm", load_lightgbm)


# The epochs share these out, so a short schedule for the networks does not weaken the trees.
_TREES = 400
# LightGBM wants 100 rows on each side of a split by categories, and a table of fewer rows than this then gets none.
_SMALL_TABLE_ROWS = 1000
_LEGAL_FRACTIONS = (1e-3, 1.0)
# What is also searched with typed features, and the settings that are then tried first.
_TYPED_SPACE = {
    "extra_trees": Choice(False, (False, True)),
    DERIVED: Choice(True, (False, True)),
}
_TYPED_KNOWN_SETTINGS: list[Settings] = [
    {"extra_trees": True, "min_data_in_leaf": 5, "feature_fraction": 0.7, DERIVED: False},
    {"learning_rate": 0.03, "min_data_in_leaf": 10, "feature_fraction": 0.5},
    {"num_leaves": 6, "lambda_l2": 5.0, "feature_fraction": 0.5},
]
# These settings are ours. All others are LightGBM's parameters.
_NOT_FOR_LIGHTGBM = {DERIVED, *EMPHASIS_SPACE}


@dataclass(frozen=True, eq=False)
class _PartialScores:
    """Some rows' logits under the first so many trees. Later trees are added to them, so each tree is scored once."""

    rows: Rows
    trees: int
    # In float64, as (rows,) or (rows, classes).
    logits: np.ndarray


class BoostedTrees(Method):
    """LightGBM on log-loss. Each epoch adds an equal share of the trees."""

    fixed_model = "trees"
    multiclass: ClassVar[MulticlassStrategy | None] = "together"
    weighs_rows_by = "loss"
    keeps_monotone = True
    uses_threads = True
    rewinds = True
    revision = 2
    libraries = ("lightgbm",)
    space = {
        "learning_rate": Range(0.05, 0.01, 0.2, log=True),
        "num_leaves": Range(31, 4, 128, log=True, integer=True, legal=(2, 131072)),
        "min_data_in_leaf": Range(20, 5, 200, log=True, integer=True, legal=FROM_ONE),
        "lambda_l2": Range(1.0, 1e-3, 100, log=True, legal=FROM_ZERO),
        "feature_fraction": Range(0.8, 0.4, 1.0, legal=_LEGAL_FRACTIONS),
        "bagging_fraction": Range(0.8, 0.5, 1.0, legal=_LEGAL_FRACTIONS),
    }

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        self._scored: _PartialScores | None = None
        # For early stopping: the least log-loss so far, and how many trees gave it.
        self._best_loss = math.inf
        self._best_trees = 0
        parameters = self._lightgbm_parameters()
        dataset = lightgbm.Dataset(
            flat(task.rows),
            np.array(task.labels),
            weight=task.weights,
            categorical_feature=list(task.categorical),
            params=parameters,
        )
        with lightgbm_threads(task.threads):
            self.booster = lightgbm.Booster(parameters, dataset)

    @classmethod
    def search_space(cls, options: TrainOptions) -> Space:
        return {**cls.space, **_TYPED_SPACE} if options.features == "typed" else cls.space

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        return _TYPED_KNOWN_SETTINGS if options.features == "typed" else ()

    @classmethod
    def encoding_style(cls, options: TrainOptions) -> Style:
        return "native-or-rates" if options.features == "typed" else "one-hot"

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return _trees_per_epoch(options)

    @classmethod
    def rewound(cls, weights: dict[str, Tensor], epochs: int, options: TrainOptions) -> dict[str, Tensor]:
        with lightgbm_threads(1):
            booster = lightgbm.Booster(model_str=weights["text"].numpy().tobytes().decode())
            return _stored(booster.model_to_string(num_iteration=epochs * _trees_per_epoch(options)))

    def run_epoch(self, epoch: int) -> None:
        if epoch > 0 and self._has_stalled():
            return
        with lightgbm_threads(self.task.threads):
            for _ in range(_trees_per_epoch(self.task.options)):
                self.add_tree()

    def add_tree(self) -> None:
        """Grows one more tree, or with more than two classes one for each class."""
        self.booster.update()

    def logits(self, rows: Rows) -> np.ndarray:
        trees = self.booster.current_iteration()
        scored = self._scored
        if scored is None or scored.rows is not rows or scored.trees == 0:
            logits = self._logits_from(0, rows)
        elif scored.trees < trees:
            logits = scored.logits + self._logits_from(scored.trees, rows)
        else:
            logits = scored.logits
        self._scored = _PartialScores(rows, trees, logits)
        return logits.astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        with lightgbm_threads(self.task.threads):
            return _stored(self.booster.model_to_string())

    def _lightgbm_parameters(self) -> dict[str, Any]:
        task = self.task
        parameters = {name: value for name, value in self.settings.items() if name not in _NOT_FOR_LIGHTGBM}
        parameters |= {
            "objective": "binary",
            "bagging_freq": 1,
            "seed": task.seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        if task.categorical and len(task.rows) < _SMALL_TABLE_ROWS:
            parameters["min_data_per_group"] = len(task.rows) // 10 + 1
            parameters["cat_smooth"] = len(task.rows) / 100
        if task.classes > 2:
            parameters["objective"] = "multiclass"
            parameters["num_class"] = task.classes
        if task.directions:
            parameters["monotone_constraints"] = list(task.directions)
        # LightGBM counts a leaf's rows by their share of the weight, which outsize rows leave next to nothing of.
        parameters["min_data_in_leaf"] = round(self.settings["min_data_in_leaf"] * task.capped_weight_share)
        return parameters

    def _logits_from(self, first_tree: int, rows: Rows) -> np.ndarray:
        """The sum of this tree and all later ones, in float64."""
        parts = []
        for chunk in rows.chunks():
            features = chunk.flatten(1).cpu().numpy()
            with lightgbm_threads(self.task.threads):
                logits = self.booster.predict(features, start_iteration=first_tree, raw_score=True)
            parts.append(np.asarray(logits))
        return np.concatenate(parts)

    def _has_stalled(self) -> bool:
        """Whether early stopping ends the training. The trainer has just scored the rows that decide it."""
        validation = self.task.stopping_rows
        if validation is None:
            return False
        assert self._scored is not None
        row_losses = _log_losses(self._scored.logits, validation.labels)
        loss = float(np.average(row_losses, weights=validation.weights))
        if loss < self._best_loss:
            self._best_loss = loss
            self._best_trees = self._scored.trees
        return self._scored.trees - self._best_trees >= PATIENCE


class TailoredTrees(BoostedTrees):
    """LightGBM on the loss of `tailored`."""

    uses_costs = True
    multiclass = None
    space = {**BoostedTrees.space, **EMPHASIS_SPACE}

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        assert task.costs is not None
        self.emphasis = emphasis(task.costs, self.settings["floor"], self.settings["width"])

    def add_tree(self) -> None:
        if self.booster.current_iteration() == 0:
            # The first tree is on log-loss, as only LightGBM's own objective starts from the share of positives.
            self.booster.update()
        else:
            self.booster.update(fobj=self.derivatives)

    def derivatives(self, logits: np.ndarray, dataset: object) -> tuple[np.ndarray, np.ndarray]:
        """Each training row's gradient and curvature, for LightGBM.

        The curvature is the one expected at the model's own probabilities, which is never negative.
        """
        weights = np.interp(logits, LOGIT_GRID, self.emphasis)
        if self.task.weights is not None:
            weights *= self.task.weights
        probabilities = expit(logits)
        gradients = weights * (probabilities - self.task.labels)
        curvatures = weights * probabilities * (1 - probabilities)
        return gradients, curvatures


def _trees_per_epoch(options: TrainOptions) -> int:
    return math.ceil(_TREES / options.epochs)


def _stored(model_text: str) -> dict[str, Tensor]:
    """The weights that stand for a model in LightGBM's text format."""
    return {"text": as_tensor(model_text.encode())}


def _log_losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's log-loss, from logits of (rows,) or (rows, classes)."""
    if logits.ndim == 2:
        return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]
    return np.logaddexp(0, (1 - 2 * labels) * logits)
