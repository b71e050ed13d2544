"""Random forests and extremely randomised trees, by scikit-learn."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from ..common.deferred import deferred, torch
from ..data.weights import capped
from ..models.forest import forest_arrays, vote_logits
from ..models.rows import Rows
from ..models.tabular import flat
from ..options import TrainOptions
from ..space import FROM_ONE, Choice, Range, Settings
from .base import Method

if TYPE_CHECKING:
    from sklearn import ensemble
    from torch import Tensor
else:
    ensemble = deferred("sklearn.ensemble")


# The deadline is looked at after so many trees.
_TREES_AT_A_TIME = 25
# A tree grows on at most this many rows, or a large table's forest would take gigabytes.
_MOST_ROWS = 20_000
# With weighted rows, so many trees share a sample.
_TREES_A_SAMPLE = 5
# Such a sample has this share of the effective number of rows, unless that leaves fewer than `_FEWEST_SAMPLED`.
_SAMPLED_SHARE = 0.25
_FEWEST_SAMPLED = 500


class Forest(Method):
    """A random forest, or with `splits: random` extremely randomised trees. All trees grow in one epoch."""

    fixed_model = "forest"
    fixed_style = "rates"
    fixed_epochs = 1
    multiclass = "together"
    weighs_rows_by = "loss"
    uses_threads = True
    trains_at_once = True
    libraries = ("scikit-learn",)
    space = {
        "splits": Choice("best", ("best", "random")),
        "min_samples_leaf": Range(3, 1, 30, log=True, integer=True, legal=FROM_ONE),
        # A split looks at features ** breadth of the features: 0.5 is the usual square root.
        "breadth": Range(0.5, 0.3, 0.8, legal=(0.0, 1.0)),
        "trees": Choice(150, (150,), integer=True, legal=(1, 100_000)),
    }
    large_table_defaults = {"splits": "random", "min_samples_leaf": 10, "trees": 50}

    @classmethod
    def known_settings(cls, options: TrainOptions) -> Sequence[Settings]:
        return [{"splits": "random", "breadth": 0.75}, {"min_samples_leaf": 1}]

    def run_epoch(self, epoch: int) -> None:
        if epoch > 0:
            return
        rows = flat(self.task.rows)
        self.forest = self._empty_forest(rows)
        sample_weights: Iterator[np.ndarray | None]
        if self.task.weights is None:
            trees_at_a_time = _TREES_AT_A_TIME
            sample_weights = repeat(None)
        else:
            trees_at_a_time = _TREES_A_SAMPLE
            sample_weights = self._weighted_samples(self.task.weights)

        for grown in range(0, self.settings["trees"], trees_at_a_time):
            if grown > 0 and time.time() > self.deadline:
                self.hit_deadline = True
                break
            self.forest.set_params(n_estimators=min(grown + trees_at_a_time, self.settings["trees"]))
            self.forest.fit(rows, self.task.labels, sample_weight=next(sample_weights))

    def logits(self, rows: Rows) -> np.ndarray:
        # One thread adds the votes in a fixed order.
        self.forest.set_params(n_jobs=1)
        vote_shares = self.forest.predict_proba(flat(rows.tensor.cpu().numpy()))  # (rows, classes)
        if self.task.classes == 2:
            vote_shares = vote_shares[:, 1]
        return vote_logits(vote_shares, self.forest.n_estimators).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        arrays = forest_arrays([estimator.tree_ for estimator in self.forest.estimators_], self.task.classes)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def _empty_forest(self, rows: np.ndarray) -> ensemble.RandomForestClassifier | ensemble.ExtraTreesClassifier:
        """A forest that keeps its trees from one call of `fit` to the next."""
        row_count, feature_count = rows.shape
        forest_class = (
            ensemble.RandomForestClassifier if self.settings["splits"] == "best" else ensemble.ExtraTreesClassifier
        )
        forest = forest_class(
            criterion="entropy",
            min_samples_leaf=self.settings["min_samples_leaf"],
            max_features=round(feature_count ** self.settings["breadth"]),
            random_state=self.task.seed,
            warm_start=True,
            n_jobs=self.task.threads,
        )
        if self.task.weights is not None:
            # `_weighted_samples` draws the samples instead.
            forest.set_params(bootstrap=False)
        elif row_count > _MOST_ROWS:
            forest.set_params(bootstrap=True, max_samples=_MOST_ROWS)
        return forest

    def _weighted_samples(self, weights: np.ndarray) -> Iterator[np.ndarray]:
        """Endless bootstrap samples that are drawn by weight. Each is given as the weight that every row has in it.

        A leaf of a few rows takes little notice of their weights, so the weights must decide which rows a tree gets.
        A sample is small enough that heavy rows seldom come twice, which would again leave it to the leaves.
        Outsize rows would fill it, so they are drawn by their capped weight and carry the rest.
        """
        random = np.random.default_rng(self.task.seed)
        capped_weights = capped(weights, self.task.labels)
        effective_rows = capped_weights.sum() ** 2 / np.square(capped_weights).sum()
        size = round(np.clip(_SAMPLED_SHARE * effective_rows, min(effective_rows, _FEWEST_SAMPLED), _MOST_ROWS))
        while True:
            times_drawn = random.multinomial(size, capped_weights / capped_weights.sum())
            yield times_drawn * weights / capped_weights
