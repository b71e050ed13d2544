"""Samples of a large table. They keep every rare class whole, and thin out the common ones, light rows first."""

import numpy as np

from ..weights import draw_by_weight, is_even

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


def chances_by_weight(weights: np.ndarray, size: float) -> np.ndarray:
    """Each row's chance of being in a sample of this size: in proportion to its weight, and at most 1."""
    lightest_first = np.sort(weights[weights > 0])
    if size >= len(lightest_first):
        return (weights > 0).astype(float)
    # If the rows after each were sure to be in, the chance that a unit of weight would have.
    heavier = np.arange(len(lightest_first))[::-1]
    rates = (size - heavier) / np.cumsum(lightest_first)
    return np.minimum(weights * rates[rates * lightest_first <= 1][-1], 1)


def sample_by_class(
    labels: np.ndarray, among: np.ndarray, size: int, random: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each row, how many rows of its weight it stands for in a sample of the mask's rows. It is 0 outside that."""
    if weights is not None and is_even(weights[among], labels[among]):
        weights = None
    stands_for = np.zeros(len(labels))
    classes = _rows_by_class(labels, among if weights is None else among & (weights > 0))
    for rows, kept in reversed(list(zip(classes, _sizes(classes, size), strict=True))):
        if weights is None:
            stands_for[random.permutation(rows)[:kept]] = len(rows) / max(kept, 1)
        elif kept:
            chances = chances_by_weight(weights[rows], kept)
            drawn = draw_by_weight(chances, kept, random)
            stands_for[rows[drawn]] = 1 / chances[drawn]
    return stands_for


def weighted_sample(
    labels: np.ndarray, among: np.ndarray, size: int, random: np.random.Generator, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `size` of a mask's rows, rare and heavy ones first; and weights that make them stand for all."""
    stands_for = sample_by_class(labels, among, size, random, weights)
    if weights is not None:
        stands_for *= weights
    some = np.flatnonzero(stands_for)
    return some, stands_for[some]


def judged_weights(
    labels: np.ndarray, in_folds: np.ndarray, seed: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each row, the factor on its weight when models are judged: 0 outside the sample, and 1 outside the folds."""
    factors, random = np.where(in_folds, 0.0, 1.0), draws(seed, 0)
    if weights is not None and not is_even(weights[in_folds], labels[in_folds]):
        return factors + sample_by_class(labels, in_folds, JUDGED_ROWS, random, weights)
    classes = _rows_by_class(labels, in_folds)
    for rows, size in zip(classes, _sizes(classes, JUDGED_ROWS), strict=True):
        factors[random.choice(rows, size, replace=False)] = len(rows) / max(size, 1)
    return factors


def _rows_by_class(labels: np.ndarray, among: np.ndarray) -> list[np.ndarray]:
    return [np.flatnonzero(among & (labels == label)) for label in range(int(labels.max()) + 1)]


def _sizes(classes: list[np.ndarray], size: int) -> np.ndarray:
    return kept_by_class(np.array([len(rows) for rows in classes]), size)
