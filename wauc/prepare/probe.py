"""The probe: a small boosted model, quick enough to be fitted many times while a table is prepared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.columns import Typed
from ..data.splitting.sampling import weighted_sample
from ..models.lightgbm_library import load_lightgbm
from ..models.lightgbm_threads import lightgbm_threads

# The probe learns from a sample of so many rows, so that its time does not grow with the table.
_TRAINING_ROWS = 20_000
# And it scores a sample of so many.
VALIDATION_ROWS = 30_000
# Few, small trees, on one thread so that every machine gets the same ones.
TREES = 40
_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.15,
    "num_leaves": 12,
    "min_data_in_leaf": 20,
    "lambda_l2": 5.0,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Predictions:
    """The probe's logits for rows that it did not learn from."""

    labels: np.ndarray
    logits: np.ndarray
    # How many real rows each stands for.
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """The predictions of all these parts, one after another."""
        return cls(
            labels=np.concatenate([part.labels for part in parts]),
            logits=np.concatenate([part.logits for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
        )

    def log_loss(self) -> float:
        """The weighted mean of the rows' cross-entropy."""
        losses = np.logaddexp(0, np.where(self.labels, -self.logits, self.logits))
        return float(np.average(losses, weights=self.weights))


@dataclass(frozen=True)
class Probe:
    """Learns one class of a table against the rest, from a sample of the rows."""

    labels: np.ndarray
    # Each row's weight, if the table has any.
    weights: np.ndarray | None = None

    def can_learn_from(self, rows: np.ndarray) -> bool:
        """Whether the rows of a mask have both classes, apart from rows of no weight."""
        if self.weights is not None:
            rows = rows & (self.weights > 0)
        labels = self.labels[rows]
        return bool(labels.any() and not labels.all())

    def predict(self, typed: list[Typed], training: np.ndarray, held_out: np.ndarray, fold: int = 0) -> Predictions:
        """Learns from one mask of rows, and scores another. A column that is fitted by fold is used as in `fold`."""
        return self.predict_each(typed, training, [held_out], fold)

    def predict_each(
        self, typed: list[Typed], training: np.ndarray, held_out: Sequence[np.ndarray], fold: int = 0
    ) -> Predictions:
        """What `predict` gives for each of several masks of `held_out` rows, joined. It learns only once."""
        lightgbm = load_lightgbm()
        train_rows, train_weights = self.sample(training, _TRAINING_ROWS)
        held_samples = [self.sample(rows, VALIDATION_ROWS) for rows in held_out]
        held_rows = np.concatenate([rows for rows, _ in held_samples])
        held_weights = np.concatenate([weights for _, weights in held_samples])
        labels = self.labels[train_rows]
        positive_weight = train_weights[labels].mean()
        negative_weight = train_weights[~labels].mean()
        weights_in_class = None
        if self.weights is not None:
            weights_in_class = train_weights / np.where(labels, positive_weight, negative_weight)

        train_features = []
        held_features = []
        for column, values in typed:
            train_values = values[train_rows]
            for step in column.in_fold(fold).steps(0, train_values, labels, "rates", len(typed), weights_in_class):
                train_features.append(step.training_features(train_values, labels, weights_in_class))
                held_features.append(step(values[held_rows]))

        dataset = lightgbm.Dataset(_side_by_side(train_features, len(train_rows)), labels, weight=weights_in_class)
        with lightgbm_threads(1):
            booster = lightgbm.train(_BOOSTING, dataset, TREES)
            logits = booster.predict(_side_by_side(held_features, len(held_rows)), raw_score=True)
        # The sample's odds of a positive are not the table's.
        correction = np.log(positive_weight / negative_weight)
        return Predictions(self.labels[held_rows], logits + correction, held_weights)

    def sample(self, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Some of a mask's rows, the same in every call; and weights that make them stand for all."""
        return weighted_sample(self.labels, rows, size, np.random.default_rng(0), self.weights)


def _side_by_side(features: list[np.ndarray], row_count: int) -> np.ndarray:
    """The features as one matrix. Its first column is constant, as there may be no other."""
    return np.hstack([np.zeros((row_count, 1)), *features], dtype=np.float32)
