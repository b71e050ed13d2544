"""Which of a table's rows train, validate and test, and how much each weighs."""

import re

import numpy as np

from ...errors import InputError
from ...settings.datasets import TableSettings
from ..roles import LABEL_WEIGHT
from ..table.numbers import read_numbers
from ..table.sheet import Sheet
from . import splits
from .folds import (
    TEST,
    TEST_SPLIT,
    TRAIN_SPLIT,
    TRAINING_ONLY,
    VAL_SPLIT,
    as_binary,
    cut_runs,
    dense_ranks,
    forward_folds,
    renumbered,
    share_out,
    stratified_folds,
)


def assign(
    settings: TableSettings,
    folds: int,
    labels: np.ndarray,
    units: np.ndarray | None,
    given_splits: np.ndarray | None,
    strata: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's part: its fold, TRAINING_ONLY or TEST. A single split validates on fold 0.

    Args:
        settings: They give the shares and the seed, and say whether the rows are in time.
        folds: How many folds to make.
        labels: Each row's class.
        units: A number that the rows which must stay together share. It may be None for a single random split.
        given_splits: Each row's split, if a test file, cuts or a champion have fixed the test rows. Where no row is
            given VAL_SPLIT, the folds are made of the rows of TRAIN_SPLIT.
        strata: Finer kinds of row than the labels, of which each part should get its share.
    """
    if strata is None:
        strata = labels
    if given_splits is None:
        return _by_shares(settings, folds, labels, strata, units, settings.split)

    is_test = given_splits == TEST_SPLIT
    if not is_test.any() or not (given_splits == TRAIN_SPLIT).any():
        raise InputError("a cut leaves no rows on one side. It must lie between the first and the last time")
    parts = np.where(is_test, TEST, TRAINING_ONLY)
    is_validation = given_splits == VAL_SPLIT
    if is_validation.any():
        assert units is not None
        periods = dense_ranks(units[is_validation])
        parts[is_validation] = cut_runs(np.bincount(periods), np.ones(folds))[periods]
    else:
        other_units = None if units is None else dense_ranks(units[~is_test])
        parts[~is_test] = _without_test_rows(settings, folds, labels[~is_test], strata[~is_test], other_units)
    return renumbered(parts)


def _without_test_rows(
    settings: TableSettings, folds: int, labels: np.ndarray, strata: np.ndarray, units: np.ndarray | None
) -> np.ndarray:
    """The parts of rows among which none may be a test row."""
    if folds > 1 and not settings.time:
        assert units is not None
        return share_out(units, strata, [1 / folds] * folds, settings.seed)
    train_share, val_share, _ = settings.split
    total = train_share + val_share
    parts = _by_shares(settings, folds, labels, strata, units, [train_share / total, val_share / total, 0])
    # Even a share of 0 gets a few test rows, which join the last fold.
    last_fold = max(parts.max(), 0)
    return np.where(parts == TEST, last_fold, parts)


def _by_shares(
    settings: TableSettings,
    folds: int,
    labels: np.ndarray,
    strata: np.ndarray,
    units: np.ndarray | None,
    shares: list[float],
) -> np.ndarray:
    """Each row's part, where `shares` are those of the training, validation and test rows."""
    if units is not None and folds > 1:
        if settings.time:
            return forward_folds(units, folds, shares[TEST_SPLIT])
        return stratified_folds(units, strata, folds, shares[TEST_SPLIT], settings.seed)

    if units is None:
        assigned = splits.stratified(strata, shares, settings.seed)
    elif settings.time:
        assigned = splits.time_ordered(units, shares)
    else:
        assigned = splits.grouped(units, labels, shares, settings.seed)
    part_of_split = np.array([TRAINING_ONLY, 0, TEST])
    return part_of_split[assigned]


def row_weights(
    settings: TableSettings,
    sheet: Sheet,
    labels: np.ndarray,
    from_test_file: np.ndarray,
    label_weights: np.ndarray | None = None,
) -> np.ndarray | None:
    """How many real rows each row stands for, or None if that is one each.

    With a true share of positives, the negatives are scaled to give that share, in the table and in a test file apart.
    """
    if not (settings.weight or settings.true_share or label_weights is not None):
        return sheet.stands_for
    if settings.true_share and labels.max() > 1:
        raise InputError("a true share is that of the positives, among two classes. For more, give a column of weights")
    is_positive = as_binary(labels)
    weights = row_sizes(settings, sheet)
    if label_weights is not None:
        weights *= label_weights
    for file in np.unique(from_test_file):
        in_file = from_test_file == file
        positive_weight = weights[in_file & is_positive].sum()
        negative_weight = weights[in_file & ~is_positive].sum()
        if not (positive_weight and negative_weight):
            raise InputError("each class needs rows of some weight, among the test rows too")
        if settings.true_share:
            weights[in_file & ~is_positive] *= positive_weight / negative_weight * (1 / settings.true_share - 1)
    return weights


def row_sizes(settings: TableSettings, sheet: Sheet) -> np.ndarray:
    """How many real rows each row is, by the user's weights and any sampling, whether it has a label or not."""
    sizes = read_weights(sheet, settings.weight) if settings.weight else np.ones(len(sheet))
    if sheet.stands_for is None:
        return sizes
    return sizes * sheet.stands_for


def read_weights(sheet: Sheet, name: str) -> np.ndarray:
    """A column of weights, as an array that the caller may change. Refuses a blank or negative weight."""
    weights = read_numbers(sheet, name).copy()
    sheet.require(name, weights >= 0, "{} is no weight, which must be there and not be negative")
    return weights


def given_label_weights(sheet: Sheet) -> np.ndarray:
    """The column that `predict --explore` wrote, with NaN for a row from before exploring began."""
    if LABEL_WEIGHT not in sheet.headers:
        _refuse_respelt_label_weights(sheet)
        return np.full(len(sheet), np.nan)
    weights = read_numbers(sheet, LABEL_WEIGHT)
    is_negative = weights < 0
    sheet.require(LABEL_WEIGHT, ~is_negative, "{} is no weight, which must not be negative")
    return weights


def _refuse_respelt_label_weights(sheet: Sheet) -> None:
    """Stops at a header such as Label Weight beside the decisions, whose stopped rows would pass for labelled ones."""
    if "decision" not in sheet.headers:
        return
    for name, header in sheet.headers.items():
        if re.fullmatch(r"label\W?weight", name):
            problem = f"the column {header!r} seems to be the one that `predict --explore` wrote"
            raise InputError(f"{sheet.path}: {problem}. Name it {LABEL_WEIGHT} if it is, and anything else if not")
