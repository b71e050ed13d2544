"""Which of a table's rows train, validate and test, and how much each weighs."""

import numpy as np

from ...errors import InputError
from ...settings.datasets import TableSettings
from ..roles import LABEL_WEIGHT
from ..table.numbers import read_numbers
from ..table.sheet import Sheet
from . import splits
from .folds import TEST, TRAINING_ONLY, cut_runs, forward_folds, renumbered, share_out, stratified_folds, uncommon


def assign(
    settings: TableSettings,
    folds: int,
    labels: np.ndarray,
    units: np.ndarray | None,
    stages: np.ndarray | None,
    strata: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's fold, TRAINING_ONLY or TEST. A single split validates on fold 0.

    `units` stay whole. `stages` is 2 for test rows that the user set, and 1 for such validation rows.
    `strata` are finer kinds of row than the labels, of which each part should get its share.
    """
    strata = labels if strata is None else strata
    if stages is None:
        return _by_shares(settings, folds, labels, strata, units, settings.split)
    parts, given = np.where(stages == 2, TEST, TRAINING_ONLY), stages == 1
    if not (rest := given if given.any() else stages == 0).any() or not (stages == 2).any() or stages.min():
        raise InputError("a cut leaves no rows on one side. It must lie between the first and the last time")
    units = None if units is None else np.unique(units[rest], return_inverse=True)[1]
    if given.any():
        assert units is not None
        parts[rest] = cut_runs(np.bincount(units), np.ones(folds))[units]
    elif folds > 1 and not settings.time:
        assert units is not None
        parts[rest] = share_out(units, strata[rest], [1 / folds] * folds, settings.seed)
    else:
        shares = [it / sum(settings.split[:2]) for it in settings.split[:2]]
        of_rest = _by_shares(settings, folds, labels[rest], strata[rest], units, [*shares, 0])
        parts[rest] = np.where(of_rest == TEST, max(of_rest.max(), 0), of_rest)
    return renumbered(parts)


def _by_shares(
    settings: TableSettings,
    folds: int,
    labels: np.ndarray,
    strata: np.ndarray,
    units: np.ndarray | None,
    shares: list[float],
) -> np.ndarray:
    if units is None:
        assigned = splits.stratified(strata, shares, settings.seed)
    elif folds > 1:
        if settings.time:
            return forward_folds(units, folds, shares[2])
        return stratified_folds(units, strata, folds, shares[2], settings.seed)
    elif settings.time:
        assigned = splits.time_ordered(units, shares)
    else:
        assigned = splits.grouped(units, labels, shares, settings.seed)
    return np.array([TRAINING_ONLY, 0, TEST])[assigned]


def row_weights(
    settings: TableSettings,
    sheet: Sheet,
    labels: np.ndarray,
    files: np.ndarray,
    label_weights: np.ndarray | None = None,
) -> np.ndarray | None:
    """How many real rows each stands for. The negatives of each of the `files` are scaled to give the true share."""
    if not (settings.weight or settings.true_share or label_weights is not None):
        return sheet.stands_for
    if settings.true_share and labels.max() > 1:
        raise InputError("a true share is that of the positives, among two classes. For more, give a column of weights")
    labels = uncommon(labels)
    weights = row_sizes(settings, sheet)
    if label_weights is not None:
        weights *= label_weights
    for own in files == np.unique(files)[:, None]:
        positives, negatives = weights[own & labels].sum(), weights[own & ~labels].sum()
        if not (positives and negatives):
            raise InputError("each class needs rows of some weight, among the test rows too")
        if settings.true_share:
            weights[own & ~labels] *= positives / negatives * (1 / settings.true_share - 1)
    return weights


def row_sizes(settings: TableSettings, sheet: Sheet) -> np.ndarray:
    """How many real rows each is, by the user's weights and any sampling, whether it has a label or not."""
    sizes = read_weights(sheet, settings.weight) if settings.weight else np.ones(len(sheet))
    return sizes if sheet.stands_for is None else sizes * sheet.stands_for


def read_weights(sheet: Sheet, name: str) -> np.ndarray:
    weights = read_numbers(sheet, name).copy()
    sheet.require(name, weights >= 0, "{} is no weight, which must be there and not be negative")
    return weights


def given_label_weights(sheet: Sheet) -> np.ndarray:
    """The column that `predict --explore` wrote, with NaN for a row from before exploring began."""
    if LABEL_WEIGHT not in sheet.headers:
        return np.full(len(sheet), np.nan)
    given = read_numbers(sheet, LABEL_WEIGHT)
    sheet.require(LABEL_WEIGHT, ~(given < 0), "{} is no weight, which must not be negative")
    return given
