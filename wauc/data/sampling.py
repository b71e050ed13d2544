"""Samples of a large table. They keep a rare class whole, and thin out the common one."""

import numpy as np

# How many of the folds' rows a large table's models are judged on.
JUDGED_ROWS = 80_000
# Users' own data often comes from small seeds, and a sample must not repeat the draws that made its labels.
_SEED = 20_240_917


def draws(*stream: int) -> np.random.Generator:
    return np.random.default_rng([_SEED, *stream])


def kept_by_class(counts: np.ndarray, size: int) -> np.ndarray:
    """How many rows of each class a sample of this size has: as many of each, so far as the class has them."""
    kept = np.zeros_like(counts)
    for done, at in enumerate(np.argsort(counts, kind="stable")):
        kept[at] = min(counts[at], (size - kept.sum()) // (len(counts) - done))
    return kept


def judged_weights(labels: np.ndarray, in_folds: np.ndarray, seed: int) -> np.ndarray:
    """For each row, how many it stands for when models are judged: 0 outside the sample, and 1 outside the folds."""
    weights, random = np.where(in_folds, 0.0, 1.0), draws(seed, 0)
    classes = [np.flatnonzero(in_folds & (labels == label)) for label in range(int(labels.max()) + 1)]
    for rows, size in zip(classes, kept_by_class(np.array(list(map(len, classes))), JUDGED_ROWS), strict=True):
        weights[random.choice(rows, size, replace=False)] = len(rows) / max(size, 1)
    return weights
