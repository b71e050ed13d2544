"""Fits a column's linear models, so that no training row gets a logit that knows its own label."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..splitting.folds import FoldRows, against_rest
from ..splitting.sampling import sample_by_class
from ..weights import is_even, relative_weights, unless_ones

# The models learn from at most this many rows, and in the refit from a fifth as many test rows too.
MOST_ROWS = 50_000
# The training rows are cut into this many parts, and each part gets the logits of a model of the others.
_PARTS = 5


class Features(Protocol):
    """A row of features for each cell, as in an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: np.ndarray, /) -> Any: ...

    def __matmul__(self, coefficients: np.ndarray, /) -> np.ndarray: ...


# From the features, labels and any weights of some rows to a coefficient for each feature, and last the intercept.
Learner = Callable[[Any, np.ndarray, np.ndarray | None], np.ndarray]


class LinearFit(NamedTuple):
    """A linear model, with the logits of the rows that it was fitted on. For several models, each has a column."""

    # One for each feature, and last the intercept.
    coefficients: np.ndarray
    logits: np.ndarray


@dataclass(frozen=True)
class LearningSample:
    """The rows that a column's linear models learn from."""

    # Their positions in the table.
    rows: np.ndarray
    # Their weights in each fold, and last in the refit. A row has the weight 0 in a fold that it does not train.
    weights_by_fold: list[np.ndarray]
    # Their labels for each model of a fold: the positives, or each class against the rest.
    targets: list[np.ndarray]
    # For each fold, the positions of the rows that train it and have weight, but are outside the sample.
    left_out_by_fold: list[np.ndarray]

    def fit_all(self, fit_one: Callable[[np.ndarray, np.ndarray], LinearFit]) -> LinearFit:
        """The models of all targets, fold after fold. `fit_one` fits one to the rows' labels and weights."""
        fits = [fit_one(target, weights) for weights in self.weights_by_fold for target in self.targets]
        coefficients = np.column_stack([fit.coefficients for fit in fits])
        logits = np.column_stack([fit.logits for fit in fits])
        return LinearFit(coefficients, logits)

    def hide_labels(self, logits: np.ndarray, models: LinearFit, keys: Callable[[], np.ndarray]) -> None:
        """Gives training rows the held-out logits of `models`, in place of logits that know their labels.

        Those rows are the sample, and any copy of one of its cells in the rest of a large table.

        Args:
            logits: Those of all the table's rows, with a column for each model. They are changed in place.
            models: What `fit_all` gave.
            keys: Gives a number for each of the table's cells, which equal cells share.
        """
        logits[self.rows] = models.logits
        if not any(len(left_out) for left_out in self.left_out_by_fold):
            return
        cells = keys().astype(np.intp)
        for fold, (weights, left_out) in enumerate(zip(self.weights_by_fold, self.left_out_by_fold, strict=True)):
            learnt = self.rows[weights > 0]
            # For each distinct cell, a row with it that this fold's models learnt from, or -1.
            learnt_row = np.full(cells.max() + 1, -1)
            learnt_row[cells[learnt]] = learnt
            originals = learnt_row[cells[left_out]]
            is_copy = originals >= 0
            columns = slice(fold * len(self.targets), (fold + 1) * len(self.targets))
            logits[left_out[is_copy], columns] = logits[originals[is_copy], columns]


def learning_sample(labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None) -> LearningSample:
    """All rows of some weight, or a sample of a large table. Only the refit gives weight to the test rows."""
    random = np.random.default_rng(0)
    stands_for = sample_by_class(labels, ~folds.test, MOST_ROWS, random, weights)
    stands_for += sample_by_class(labels, folds.test, MOST_ROWS // 5, random, weights)
    rows = np.flatnonzero(stands_for)

    weights_by_fold = []
    for trains_fold in folds.training:
        is_training = trains_fold[rows]
        fold_weights = is_training.astype(float)
        if weights is not None and not is_even(weights[trains_fold], labels[trains_fold]):
            training_rows = rows[is_training]
            relative = relative_weights(weights[training_rows] * stands_for[training_rows], labels[training_rows])
            if relative is not None:
                fold_weights[is_training] = relative
        weights_by_fold.append(fold_weights)
    targets = [target[rows] for target in against_rest(labels).values()]
    is_left_out = stands_for == 0
    if weights is not None:
        is_left_out &= weights > 0
    left_out_by_fold = [np.flatnonzero(trains_fold & is_left_out) for trains_fold in folds.training]
    return LearningSample(rows, weights_by_fold, targets, left_out_by_fold)


def parts_of(cells: Iterable[bytes]) -> np.ndarray:
    """The part of the rows with which each cell is held out. Equal cells are in the same part."""
    return np.array([zlib.crc32(cell) % _PARTS for cell in cells])


def cross_fit(
    features: Features, labels: np.ndarray, parts: np.ndarray, weights: np.ndarray, learn: Learner
) -> LinearFit:
    """The model of the rows that have weight. Each such row's logit comes from a model of the other `parts`."""

    def coefficients_of(rows: np.ndarray) -> np.ndarray:
        has_both_classes = len(np.unique(labels[rows])) >= 2
        if not has_both_classes:
            return np.zeros(features.shape[1] + 1, np.float32)
        return learn(features[rows], labels[rows], unless_ones(weights[rows])).astype(np.float32)

    training = weights > 0
    coefficients = coefficients_of(training)
    logits = linear_logits(features, coefficients)
    for part in range(_PARTS):
        held_out = training & (parts == part)
        logits[held_out] = linear_logits(features[held_out], coefficients_of(training & ~held_out))
    return LinearFit(coefficients, logits)


def linear_logits(features: Features, coefficients: np.ndarray) -> np.ndarray:
    """The rows' logits under the coefficients of a `LinearFit`."""
    slopes = coefficients[:-1]
    intercept = coefficients[-1]
    return features @ slopes + intercept
