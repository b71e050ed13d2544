"""What text and vectors share: in each fold, a linear model sums up a cell's many numbers as one logit."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..encoding import Step, Style
from ..splitting.folds import FoldRows
from ..splitting.sampling import sample_by_class
from ..weights import is_even, relative_weights, unless_ones
from .base import Bin, Column

_PARTS = 5
# The linear models learn from at most this many rows.
_MOST_ROWS = 50_000
_DRIFT_QUANTILES = (0.5, 0.75, 0.95)
_FURTHEST = 10.0

# From the features, labels and any weights of some rows to a weight for each feature, and last the offset.
Learner = Callable[[Any, np.ndarray, np.ndarray | None], np.ndarray]


@dataclass(frozen=True)
class Scored(Column):
    """Once fitted, a value is a vector: how unusual the cell is, features that need no label, and each fold's logit.

    A fold's training rows have the logits of models that did not see them, so that no label leaks into its own row.
    """

    # How many of the features, before the logits, only trees get.
    only_for_trees: ClassVar[int] = 0

    # What it has learnt. `weights` has a column for each fold, and a last one for the refit.
    arrays: dict[str, np.ndarray] = field(default_factory=dict, compare=False, repr=False)
    fold: int = 0
    # How many logits, and columns of `weights`, a fold has: with more than two classes, one for each.
    logits: int = 1

    def in_fold(self, fold: int) -> Self:
        return replace(self, fold=fold)

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        if style == "bands":
            # Points for a learnt score would explain nothing.
            return []
        first_logit = values.shape[1] - self.arrays["weights"].shape[1]
        end = first_logit - self.only_for_trees if style in ("one-hot", "splines") else first_logit
        own = first_logit + self.fold * self.logits
        places = [*range(own, own + self.logits), *range(1, end)]
        scales = values[:, places].std(axis=0, dtype=float)
        centres = values[:, places].mean(axis=0, dtype=float)
        return [Picked(at, places, centres.tolist(), np.where(scales > 1e-6, scales, 1).tolist())]

    def logit(self, values: np.ndarray, place: int = 0) -> np.ndarray:
        """Each row's logit in its fold. With more than two classes, that of the class at this place."""
        return values[:, values.shape[1] - self.arrays["weights"].shape[1] + self.fold * self.logits + place]

    def identity(self, values: np.ndarray) -> np.ndarray:
        unlearnt = values[:, 1 : values.shape[1] - self.arrays["weights"].shape[1]].astype(float)
        return (unlearnt @ np.sqrt(np.arange(2, 2 + unlearnt.shape[1]))).round(3)

    def measure(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0].astype(float)

    def describe(self, values: np.ndarray) -> str:
        return self.name

    def typical(self, values: np.ndarray, weights: np.ndarray | None = None) -> list[float]:
        return np.median(np.nan_to_num(values[:: len(values) // _MOST_ROWS + 1]), axis=0).tolist()

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        unusual = self.measure(values)
        edges = np.unique(np.nanquantile(unusual, _DRIFT_QUANTILES, method="lower")).tolist()
        above: list[Bin] = [(edge, None, float(np.average(unusual > edge, weights=weights))) for edge in edges]
        return super().bins(values, weights) + above


@dataclass(frozen=True)
class Picked(Step):
    """Some places of a vector, standardised."""

    places: list[int]
    centres: list[float]
    scales: list[float]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return ((values[:, self.places] - self.centres) / self.scales).clip(-_FURTHEST, _FURTHEST)

    @property
    def width(self) -> int:
        return len(self.places)


def rows_to_learn_from(
    labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """All rows of some weight, or a sample of a large table; and their weights in each fold, and last in the refit.

    A row that does not train a fold has the weight 0 there. Only the refit uses the test rows.
    """
    random = np.random.default_rng(0)
    stands_for = sample_by_class(labels, ~folds.test, _MOST_ROWS, random, weights)
    stands_for += sample_by_class(labels, folds.test, _MOST_ROWS // 5, random, weights)
    some, by_fold = np.flatnonzero(stands_for), []
    for training in folds.training:
        in_fold, rows = training[some].astype(float), some[training[some]]
        if weights is not None and not is_even(weights[training], labels[training]):
            relative = relative_weights(weights[rows] * stands_for[rows], labels[rows])
            in_fold[training[some]] = 1 if relative is None else relative
        by_fold.append(in_fold)
    return some, by_fold


def parts_of(cells: Iterable[bytes]) -> np.ndarray:
    """The part of the rows in which each cell is held out. Equal cells share one."""
    return np.array([zlib.crc32(cell) % _PARTS for cell in cells])


def cross_fit(
    features: Any, labels: np.ndarray, parts: np.ndarray, row_weights: np.ndarray, learn: Learner
) -> tuple[np.ndarray, np.ndarray]:
    """The features' weights that the weighted rows give; and each row's logit, under weights that it had no say in."""
    training = row_weights > 0

    def weights_of(rows: np.ndarray) -> np.ndarray:
        if len(np.unique(labels[rows])) < 2:
            return np.zeros(features.shape[1] + 1, np.float32)
        return learn(features[rows], labels[rows], unless_ones(row_weights[rows])).astype(np.float32)

    weights = weights_of(training)
    logits = linear(features, weights)
    for part in range(_PARTS):
        held = training & (parts == part)
        logits[held] = linear(features[held], weights_of(training & ~held))
    return weights, logits


def linear(features: Any, weights: np.ndarray) -> np.ndarray:
    return features @ weights[:-1] + weights[-1]
