"""Samples of a large table. They keep every rare class whole, and thin out the common ones, light rows first."""

import numpy as np

from ..weights import draw_by_weight, is_even

# How many of the folds' rows a large table's models are evaluated on.
EVALUATED_ROWS = 80_000
# Users' own data often comes from small seeds, and a sample must not repeat the draws that made its labels.
_SEED = 20_240_917


def sample_generator(*stream: int) -> np.random.Generator:
    """A random generator for sampling. Each `stream` of numbers gives draws of its own."""
    return np.random.default_rng([_SEED, *stream])


def kept_by_class(counts: np.ndarray, size: int) -> np.ndarray:
    """How many rows of each class a sample of this size has: as many of each, so far as the class has them."""
    kept = np.zeros_like(counts)
    rarest_first = np.argsort(counts, kind="stable")
    for classes_done, label in enumerate(rarest_first):
        equal_share = (size - kept.sum()) // (len(counts) - classes_done)
        kept[label] = min(counts[label], equal_share)
    return kept


def chances_by_weight(weights: np.ndarray, size: float) -> np.ndarray:
    """Each row's chance of being in a sample of this size: in proportion to its weight, and at most 1."""
    lightest_first = np.sort(weights[weights > 0])
    if size >= len(lightest_first):
        return (weights > 0).astype(float)
    # For each row: the chance that a unit of weight would have, if all heavier rows were sure to be in.
    heavier_counts = np.arange(len(lightest_first))[::-1]
    rates = (size - heavier_counts) / np.cumsum(lightest_first)
    # The right rate is that of the heaviest row whose own chance stays within 1.
    possible_rates = rates[rates * lightest_first <= 1]
    return np.minimum(weights * possible_rates[-1], 1)


def sample_by_class(
    labels: np.ndarray, among: np.ndarray, size: int, random: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """Draws a sample of the rows of the mask `among`.

    Returns, for each row, how many rows of its weight it stands for. That is 0 for a row outside the sample.
    """
    if weights is not None and is_even(weights[among], labels[among]):
        weights = None
    if weights is not None:
        among = among & (weights > 0)
    rows_by_class = _rows_by_class(labels, among)
    sample_sizes = _sample_sizes(rows_by_class, size)

    stands_for = np.zeros(len(labels))
    # The order of the classes decides which draws each gets, so seeded results depend on it.
    for rows, kept in zip(reversed(rows_by_class), sample_sizes[::-1], strict=True):
        if weights is None:
            drawn = random.permutation(rows)[:kept]
            stands_for[drawn] = len(rows) / max(kept, 1)
        elif kept:
            chances = chances_by_weight(weights[rows], kept)
            drawn = draw_by_weight(chances, kept, random)
            stands_for[rows[drawn]] = 1 / chances[drawn]
    return stands_for


def weighted_sample(
    labels: np.ndarray, among: np.ndarray, size: int, random: np.random.Generator, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `size` rows of the mask `among`, rare and heavy ones first; and weights that make them stand for all."""
    stands_for = sample_by_class(labels, among, size, random, weights)
    if weights is not None:
        stands_for *= weights
    sampled = np.flatnonzero(stands_for)
    return sampled, stands_for[sampled]


def evaluation_weights(
    labels: np.ndarray, in_folds: np.ndarray, seed: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each row, the factor on its weight when models are evaluated on a sample of the folds' rows.

    The factor is 0 for the folds' rows outside the sample, and 1 for the rows outside the folds.
    """
    factors = np.where(in_folds, 0.0, 1.0)
    random = sample_generator(seed, 0)
    if weights is not None and not is_even(weights[in_folds], labels[in_folds]):
        return factors + sample_by_class(labels, in_folds, EVALUATED_ROWS, random, weights)
    rows_by_class = _rows_by_class(labels, in_folds)
    for rows, kept in zip(rows_by_class, _sample_sizes(rows_by_class, EVALUATED_ROWS), strict=True):
        drawn = random.choice(rows, kept, replace=False)
        factors[drawn] = len(rows) / max(kept, 1)
    return factors


def _rows_by_class(labels: np.ndarray, among: np.ndarray) -> list[np.ndarray]:
    return [np.flatnonzero(among & (labels == label)) for label in range(int(labels.max()) + 1)]


def _sample_sizes(rows_by_class: list[np.ndarray], size: int) -> np.ndarray:
    counts = np.array([len(rows) for rows in rows_by_class])
    return kept_by_class(counts, size)
