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
from ..methods import get_method
from ..methods.base import Task, Watched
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
    blank = stack.blanks[0][0]
    watches = stack.options.early_stopping and not blank.refit_epochs
    return Task(
        rows=fold.rows,
        labels=fold.labels,
        costs=_costs(stack, data) if get_method(stack.method).uses_costs else None,
        model=replace(stack.model, shape=fold.rows.shape[1:]),
        options=stack.options,
        seed=blank.seed * data.folds + index % data.folds,
        device=device,
        backbone=backbone,
        categorical=tuple(fold.encoding.categorical) if fold.encoding else (),
        directions=tuple(fold.encoding.directions) if fold.encoding else (),
        last_epoch=blank.refit_epochs,
        cores=stack.threads,
        watched=_watched(fold, data.validation("y", index)) if watches else None,
    )


def _fold(data: Dataset, index: int, sample: int | None, style: Style | None, derive: bool) -> Fold:
    if data.training_rows_in(sample) > _LARGE_ROWS:
        forget_folds()
        release_memory()
    is_refit, encoding = index == data.folds, None
    rows, labels = (data.everything(it, sample) if is_refit else data.training(it, index, sample) for it in "xy")
    if data.classes > 2 and len(absent := np.setdiff1d(np.arange(data.classes), labels)):
        # Every library numbers the classes that it sees. One borrowed row makes a class known, and hardly likely.
        rows, labels = np.concatenate([rows, rows[: len(absent)]]), np.append(labels, absent).astype(np.int8)
    if data.schema and style == "bands":
        # All folds and the refit share the first fold's bands, so that the mean of their scorecards is one too.
        encoding = data.schema.fit_encoding(style, data.training("x", 0, sample), data.training("y", 0, sample))[0]
        rows = encoding(rows)
    elif data.schema and style:
        encoding, rows = data.schema.fit_encoding(style, rows, labels, derive, index)
    if len(rows) > _LARGE_ROWS:
        release_memory()
    if is_refit:
        return Fold(encoding, rows, labels, rows[:_CHECKED_ROWS])
    held = data.validation("x", index)
    return Fold(encoding, rows, labels, encoding(held) if encoding else held)


def _copy(fold: Fold) -> Fold:
    return Fold(fold.encoding, fold.rows.copy(), fold.labels.copy(), fold.held.copy())


def _costs(stack: Stack, data: Dataset) -> np.ndarray:
    """Training counts every row once, so what each class weighs goes into its cost."""
    by_class, weights = stack.costs[0].by_class, data.class_weights(stack.blanks[0][0].sample)
    costs = stack.costs[0].values if by_class is None else by_class
    if weights is None:
        return costs
    negative, positive = weights[:2]
    if by_class is not None:
        shares = class_shares(data)
        negative, positive = ((1 - shares) / (np.sum(shares / weights) - shares / weights))[:, None], weights[:, None]
    return costs * positive / (costs * positive + (1 - costs) * negative)


def _watched(fold: Fold, labels: np.ndarray) -> Watched | None:
    """None if the held rows are all of one class."""
    trained, held = (np.bincount(it, minlength=2) / max(len(it), 1) for it in (fold.labels, labels))
    return Watched(fold.held, labels, trained[labels] / held[labels]) if np.count_nonzero(held) > 1 else None
