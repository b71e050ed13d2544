"""What a method is given to train one fold of a stack: its rows as features, and the costs."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from ..common.memory import release_memory
from ..data.costs import class_shares
from ..data.dataset import Dataset
from ..data.encoding import Encoding, Style
from ..data.weights import copies_of_cells, in_units, tempered, unless_ones
from ..methods import get_method
from ..methods.base import Method, Task, Watched
from .stacks import Stack

# A refit is scored on this many of its own rows, only to see that it has not diverged.
_CHECKED_ROWS = 256
_SHARED_BYTES, _LARGE_ROWS = 128 << 20, 100_000


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold's training rows and the rows that it holds out, as features."""

    encoding: Encoding | None
    rows: np.ndarray
    labels: np.ndarray
    held: np.ndarray
    # Of the training rows, in the typical unit of the data's `weighting`, if it has one.
    weights: np.ndarray | None


# A process's trials share the encoded folds that were used last.
_shared: dict[tuple[object, ...], Fold] = {}
_lock = threading.Lock()


def fold_of(stack: Stack, data: Dataset, index: int) -> Fold:
    """The refit counts as the fold after the last."""
    blank, method = stack.blanks[0][0], get_method(stack.method)
    if not data.is_typed:
        return _fold(data, index, blank.sample, None, False)
    asked = index, blank.sample, method.encoding_style(stack.options), method.derives(blank.settings, stack.options)
    key = data.folder, data.fingerprint, type(data), *asked
    fold = _shared.get(key) or _fold(data, *asked)
    with _lock:
        _shared.pop(key, None)
        _shared[key] = fold
        while sum(it.rows.nbytes + it.held.nbytes for it in _shared.values()) > _SHARED_BYTES:
            del _shared[next(iter(_shared))]
    # A user's method might change its rows in place.
    return fold if method.__module__.startswith("wauc.") and method.own_model != "estimator" else _copy(fold)


def forget_folds() -> None:
    with _lock:
        _shared.clear()


def task_of(stack: Stack, data: Dataset, index: int, fold: Fold, backbone: Path | None, device: torch.device) -> Task:
    blank, method = stack.blanks[0][0], get_method(stack.method)
    watches = stack.options.early_stopping and not blank.refit_epochs
    weights = None
    if data.weighting and fold.weights is not None:
        weights = unless_ones(in_units(fold.weights, fold.labels, _units(data, method) / data.weighting.typical))
    return Task(
        rows=fold.rows,
        labels=fold.labels,
        weights=weights,
        costs=_costs(stack, data) if method.uses_costs else None,
        model=replace(stack.model, shape=fold.rows.shape[1:]),
        options=stack.options,
        seed=blank.seed * data.folds + index % data.folds,
        device=device,
        backbone=backbone,
        categorical=tuple(fold.encoding.categorical) if fold.encoding else (),
        directions=tuple(fold.encoding.directions) if fold.encoding else (),
        last_epoch=blank.refit_epochs,
        cores=stack.threads,
        watched=_watched(data, index, fold, weights) if watches else None,
    )


def _fold(data: Dataset, index: int, sample: int | None, style: Style | None, derive: bool) -> Fold:
    if data.training_rows_in(sample) > _LARGE_ROWS:
        forget_folds()
        release_memory()
    is_refit, encoding = index == data.folds, None
    rows, labels, weights = _training_rows(data, index, sample)
    if len(absent := np.flatnonzero(np.bincount(labels, minlength=data.classes) == 0)):
        # Every library numbers the classes that it sees. One borrowed row makes a class known, and hardly likely.
        rows, labels = np.concatenate([rows, rows[: len(absent)]]), np.append(labels, absent).astype(np.int8)
        weights = None if weights is None else np.append(weights, np.ones(len(absent)))
    if data.schema and style == "bands":
        # All folds and the refit share the first fold's bands, so that the mean of their scorecards is one too.
        first_rows, first_labels, first_weights = _training_rows(data, 0, sample)
        encoding = data.schema.fit_encoding(style, first_rows, first_labels, weights=first_weights)[0]
        rows = encoding(rows)
    elif data.schema and style:
        encoding, rows = data.schema.fit_encoding(style, rows, labels, derive, index, weights)
    if len(rows) > _LARGE_ROWS:
        release_memory()
    if is_refit:
        return Fold(encoding, rows, labels, rows[:_CHECKED_ROWS], weights)
    held = data.validation("x", index)
    return Fold(encoding, rows, labels, encoding(held) if encoding else held, weights)


def _training_rows(data: Dataset, index: int, sample: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """A fold's typed rows, labels and any weights. Rows of weight 0 are left out, and counted rows are repeated."""

    def gathered(name: str) -> np.ndarray:
        return data.everything(name, sample) if index == data.folds else data.training(name, index, sample)

    rows, labels = gathered("x"), gathered("y")
    if data.weighting is None:
        return rows, labels, None
    weights = in_units(gathered(data.own_weights), labels, data.weighting.typical / data.shares(sample))
    copies = (weights > 0) * (copies_of_cells(weights, labels) if data.weighting.repeats else 1)
    if (copies == 1).all():
        return rows, labels, weights
    return rows.repeat(copies, axis=0), labels.repeat(copies), (weights / copies.clip(1)).repeat(copies)


def _units(data: Dataset, method: type[Method]) -> np.ndarray:
    """For each class, the weight that counts as one training row for this method."""
    assert data.weighting is not None
    return data.weighting.typical if method.weighs_rows_by == "loss" else data.weighting.mean


def _copy(fold: Fold) -> Fold:
    return replace(fold, rows=fold.rows.copy(), labels=fold.labels.copy(), held=fold.held.copy())


def _costs(stack: Stack, data: Dataset) -> np.ndarray:
    """Training weighs rows only within their class, so what each class weighs goes into its cost."""
    by_class, sample = stack.costs[0].by_class, stack.blanks[0][0].sample
    if data.weighting:
        weights: np.ndarray | None = _units(data, get_method(stack.method)) / data.shares(sample)
    else:
        weights = data.class_weights(sample)
    costs = stack.costs[0].values if by_class is None else by_class
    if weights is None:
        return costs
    negative, positive = weights[:2]
    if by_class is not None:
        shares = class_shares(data)
        negative, positive = ((1 - shares) / (np.sum(shares / weights) - shares / weights))[:, None], weights[:, None]
    return costs * positive / (costs * positive + (1 - costs) * negative)


def _watched(data: Dataset, index: int, fold: Fold, training_weights: np.ndarray | None) -> Watched | None:
    """The fold's held rows, weighted to give each class its share in training. None if they are all of one class."""
    labels = data.validation("y", index)
    weights = data.validation("weights", index) if data.weighting else np.ones(len(labels))
    if data.roles.has_label_weights:
        weights = tempered(weights, data.validation("label_weights", index))
    trained, held = np.bincount(fold.labels, training_weights), np.bincount(labels, weights)
    if np.count_nonzero(held) < 2:
        return None
    held_shares = np.where(held > 0, held / held.sum(), 1)
    return Watched(
        fold.held, labels, weights / weights.mean() * (trained / trained.sum())[labels] / held_shares[labels]
    )
