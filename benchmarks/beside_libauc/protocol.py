"""What both sides are given, and how both are scored."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

MAX_FPR = 0.3


class Split(NamedTuple):
    """Images of 0 to 255 as (images, 3, height, width), and their labels, 0 or 1."""

    images: np.ndarray
    labels: np.ndarray


class Splits(NamedTuple):
    """The rows that train, those that choose epochs and settings, and those that are reported."""

    training: Split
    validation: Split
    test: Split


@dataclass(frozen=True, kw_only=True)
class Run:
    """One training of a ResNet-18 from random weights."""

    settings: dict[str, Any]
    seed: int
    epochs: int
    batch_size: int
    # Of each batch.
    positive_share: float
    # "auc" or "pauc". The epoch that has most of it on the validation rows is kept.
    criterion: str

    def steps_per_epoch(self, training: Split) -> int:
        """As many batches as hold the number of training rows."""
        return math.ceil(len(training.labels) / self.batch_size)


class Trained(NamedTuple):
    """Each epoch's validation metrics, and the test rows' logits at the best epoch."""

    history: list[dict[str, float]]
    test_logits: np.ndarray


def measure(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """The AUC, and the area up to `MAX_FPR` divided by `MAX_FPR`, both from scikit-learn."""
    # scikit-learn stretches the partial area so that random scores get 1/2. This undoes that.
    stretched = roc_auc_score(labels, scores, max_fpr=MAX_FPR)
    by_chance = MAX_FPR / 2
    pauc = by_chance + (2 * stretched - 1) * (1 - by_chance)
    return {"auc": float(roc_auc_score(labels, scores)), "pauc": float(pauc)}
