"""A small boosted model, quick enough to be fitted many times while a table is prepared."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..data.columns import Typed
from ..data.encoding import Step
from ..data.splitting.sampling import weighted_sample

_TRAINING_ROWS, VALIDATION_ROWS = 20_000, 30_000
_BOOSTING = {"objective": "binary", "learning_rate": 0.15, "num_leaves": 12, "min_data_in_leaf": 20, "lambda_l2": 5.0}
_BOOSTING |= {"max_bin": 63, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1}
_TREES = 40


@dataclass(frozen=True)
class Predictions:
    """The probe's logits for rows that it did not learn from."""

    labels: np.ndarray
    logits: np.ndarray
    # How many real rows each stands for.
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Predictions"]) -> "Predictions":
        arrays = zip(*((part.labels, part.logits, part.weights) for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    def log_loss(self) -> float:
        losses = np.logaddexp(0, np.where(self.labels, -self.logits, self.logits))
        return float(np.average(losses, weights=self.weights))


@dataclass(frozen=True)
class Probe:
    """Learns one class of a table against the rest, from a sample of the rows."""

    labels: np.ndarray
    # Each row's weight, if the table has any.
    weights: np.ndarray | None = None

    def can_learn_from(self, rows: np.ndarray) -> bool:
        """Whether the rows of a mask have both classes."""
        labels = self.labels[rows if self.weights is None else rows & (self.weights > 0)]
        return bool(labels.any() and not labels.all())

    def predict(self, typed: list[Typed], training: np.ndarray, held_out: np.ndarray, fold: int = 0) -> Predictions:
        """Learns from one mask of rows, and scores another. A column that is fitted by fold is used as in `fold`."""
        import lightgbm

        train, train_weights = self.sample(training, _TRAINING_ROWS)
        held, held_weights = self.sample(held_out, VALIDATION_ROWS)
        labels, steps = self.labels[train], list[tuple[Step, np.ndarray]]()
        positive_weight, negative_weight = train_weights[labels].mean(), train_weights[~labels].mean()
        within_class = None
        if self.weights is not None:
            within_class = train_weights / np.where(labels, positive_weight, negative_weight)
        for column, values in typed:
            fitted = column.in_fold(fold).steps(0, values[train], labels, "rates", len(typed), within_class)
            steps += [(step, values) for step in fitted]
        learnt = [step.training_features(values[train], labels, within_class) for step, values in steps]
        scored = [step(values[held]) for step, values in steps]
        features = lightgbm.Dataset(_side_by_side(learnt, len(train)), labels, weight=within_class)
        booster = lightgbm.train(_BOOSTING, features, _TREES)
        logits = booster.predict(_side_by_side(scored, len(held)), raw_score=True, num_threads=1)
        # The sample's odds of a positive are not the table's.
        return Predictions(self.labels[held], logits + np.log(positive_weight / negative_weight), held_weights)

    def sample(self, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Some of a mask's rows, the same in every call; and weights that make them stand for all."""
        return weighted_sample(self.labels, rows, size, np.random.default_rng(0), self.weights)


def _side_by_side(features: list[np.ndarray], rows: int) -> np.ndarray:
    """One matrix. Its first column is constant, as there may be no other."""
    return np.hstack([np.zeros((rows, 1)), *features], dtype=np.float32)
