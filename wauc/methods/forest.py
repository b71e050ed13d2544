"""Random forests and extremely randomised trees, by scikit-learn."""

import time
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from torch import Tensor

from ..data.weights import capped
from ..models.tabular import flat, vote_logits
from ..options import TrainOptions
from ..space import FROM_ONE, Choice, Range, Settings
from ..training.batches import Rows
from .base import Method

_TREES_AT_A_TIME = 25
# Of weighted rows, so many trees share a sample. It has this share of the effective number of rows, unless that is few.
_TREES_A_SAMPLE, _SAMPLED_SHARE, _LEAST_SAMPLED = 5, 0.25, 500
# A tree grows on at most this many rows, or a large table's forest would take gigabytes.
_MOST_ROWS = 20_000


class Forest(Method):
    own_model = "forest"
    libraries = ("scikit-learn",)
    own_epochs = 1
    own_style = "rates"
    many_classes = "together"
    weighs_rows_by = "loss"
    trains_at_once = uses_threads = True
    space = {
        "splits": Choice("best", ("best", "random")),
        "min_samples_leaf": Range(3, 1, 30, log=True, integer=True, legal=FROM_ONE),
        # A split looks at features ** breadth of the features: 0.5 is the usual square root.
        "breadth": Range(0.5, 0.3, 0.8, legal=(0.0, 1.0)),
        "trees": Choice(150, (150,), integer=True, legal=(1, 100_000)),
    }

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        return [{"splits": "random", "breadth": 0.75}, {"min_samples_leaf": 1}]

    def run_epoch(self, epoch: int) -> None:
        if epoch:
            return
        rows, settings = flat(self.task.rows), self.settings
        sampled = {"bootstrap": True, "max_samples": _MOST_ROWS} if len(rows) > _MOST_ROWS else {}
        at_a_time: int = _TREES_AT_A_TIME
        samples: Iterator[np.ndarray | None] = repeat(None)
        if self.task.weights is not None:
            sampled, at_a_time, samples = {"bootstrap": False}, _TREES_A_SAMPLE, self._samples(self.task.weights)
        self.forest = (RandomForestClassifier if settings["splits"] == "best" else ExtraTreesClassifier)(
            criterion="entropy",
            min_samples_leaf=settings["min_samples_leaf"],
            max_features=round(rows.shape[1] ** settings["breadth"]),
            random_state=self.task.seed,
            warm_start=True,
            n_jobs=self.task.threads,
            **sampled,
        )
        for grown in range(0, settings["trees"], at_a_time):
            if grown and time.time() > self.deadline:
                self.hurried = True
                break
            trees = min(grown + at_a_time, settings["trees"])
            self.forest.set_params(n_estimators=trees).fit(rows, self.task.labels, sample_weight=next(samples))

    def _samples(self, weights: np.ndarray) -> Iterator[np.ndarray]:
        """Bootstrap samples that are drawn by weight, each as the rows' weights in it.

        A leaf of a few rows takes little notice of their weights, so the weights must decide which rows a tree gets.
        A sample is small enough that heavy rows seldom come twice, which would again leave it to the leaves.
        Outsize rows would fill it, so they are drawn by their capped weight and carry the rest.
        """
        random, drawn_by = np.random.default_rng(self.task.seed), capped(weights, self.task.labels)
        effective_rows = drawn_by.sum() ** 2 / np.square(drawn_by).sum()
        size = round(np.clip(_SAMPLED_SHARE * effective_rows, min(effective_rows, _LEAST_SAMPLED), _MOST_ROWS))
        while True:
            yield random.multinomial(size, drawn_by / drawn_by.sum()) * weights / drawn_by

    def logits(self, rows: Rows) -> np.ndarray:
        # One thread adds the votes in a fixed order.
        chances = self.forest.set_params(n_jobs=1).predict_proba(flat(rows.tensor.cpu().numpy()))
        chances = chances if self.task.classes > 2 else chances[:, 1]
        return vote_logits(chances, self.forest.n_estimators).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        """The nodes of all trees, end to end. `value` is a split's threshold, or a leaf's share of positives."""
        trees = [estimator.tree_ for estimator in self.forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        indices = {
            "roots": [roots],
            "left": [root + tree.children_left for root, tree in zip(roots, trees, strict=True)],
            "right": [root + tree.children_right for root, tree in zip(roots, trees, strict=True)],
            "feature": [tree.feature for tree in trees],
        }
        arrays = {name: np.concatenate(parts).astype(np.int32) for name, parts in indices.items()}
        arrays["value"] = np.concatenate([np.where(it.feature >= 0, it.threshold, it.value[:, 0, 1]) for it in trees])
        arrays["blank_left"] = np.concatenate([tree.missing_go_to_left for tree in trees]).astype(bool)
        if self.task.classes > 2:
            arrays["shares"] = np.concatenate([it.value[it.feature < 0, 0] for it in trees], dtype=np.float32)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}
