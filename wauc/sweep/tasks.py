"""What a method is given to train one fold of a stack: its rows as features, and the costs."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..common.memory import release_memory
from ..data.costs import class_shares
from ..data.dataset import Dataset
from ..data.encoding import Encoding, Style
from ..data.weights import copies_of_cells, in_units, tempered, unless_ones
from ..methods import get_method
from ..methods.base import Method, StoppingRows, Task
from ..training.workers import Workers
from .stacks import Stack

# A refit is scored on this many of its own rows, only to see that it has not diverged.
_CHECKED_ROWS = 256
# A process keeps the folds that it encoded last, up to this size, for its next trials.
_CACHE_BYTES = 128 << 20
# From this many rows on, memory is handed back before and after a fold is encoded.
_LARGE_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold's training rows and the rows that it holds out, as features."""

    # A refit counts as the fold after the last.
    index: int
    encoding: Encoding | None
    rows: np.ndarray
    labels: np.ndarray
    # Of the training rows, in the typical unit of the data's `weighting`, if it has one.
    weights: np.ndarray | None
    held: np.ndarray


class _TrainingRows(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None


# The fold that was used longest ago comes first.
_cache: dict[tuple[object, ...], Fold] = {}
_cache_lock = threading.Lock()


def fold_of(stack: Stack, data: Dataset, index: int) -> Fold:
    """A fold, with the features that the stack's method takes."""
    spec = stack.first_spec
    if not data.is_typed:
        return _make_fold(data, index, spec.sample, style=None, derive=False)
    method = get_method(stack.method)
    style = method.encoding_style(stack.options)
    derive = method.uses_derived_columns(spec.settings, stack.options)
    key = (data.folder, data.fingerprint, type(data), index, spec.sample, style, derive)
    fold = _cache.get(key) or _make_fold(data, index, spec.sample, style, derive)
    _keep(key, fold)
    if method.__module__.startswith("wauc.") and method.fixed_model != "estimator":
        return fold
    # A user's method might change its rows in place.
    return replace(fold, rows=fold.rows.copy(), labels=fold.labels.copy(), held=fold.held.copy())


def forget_folds() -> None:
    """Empties this process's cache of encoded folds."""
    with _cache_lock:
        _cache.clear()


def task_of(
    stack: Stack, data: Dataset, fold: Fold, backbone: Path | None, device: torch.device, workers: Workers | None = None
) -> Task:
    """All that the stack's method needs in order to train on this fold."""
    spec = stack.first_spec
    method = get_method(stack.method)
    weights = None
    if data.weighting and fold.weights is not None:
        units = _weight_units(data, method) / data.weighting.typical
        weights = unless_ones(in_units(fold.weights, fold.labels, units))
    stops_early = stack.options.early_stopping and not spec.refit_epochs
    return Task(
        rows=fold.rows,
        labels=fold.labels,
        weights=weights,
        costs=_training_costs(stack, data) if method.uses_costs else None,
        model=replace(stack.model, shape=fold.rows.shape[1:]),
        options=stack.options,
        seed=spec.seed * data.folds + fold.index % data.folds,
        device=device,
        workers=workers,
        backbone=backbone,
        categorical=tuple(fold.encoding.categorical) if fold.encoding else (),
        directions=tuple(fold.encoding.directions) if fold.encoding else (),
        last_epoch=spec.refit_epochs,
        cores=stack.threads,
        stopping_rows=_stopping_rows(data, fold, weights) if stops_early else None,
    )


def _keep(key: tuple[object, ...], fold: Fold) -> None:
    """Puts a fold last in the cache, and drops the first ones until the rest fit."""
    with _cache_lock:
        _cache.pop(key, None)
        _cache[key] = fold
        while sum(kept.rows.nbytes + kept.held.nbytes for kept in _cache.values()) > _CACHE_BYTES:
            del _cache[next(iter(_cache))]


def _make_fold(data: Dataset, index: int, sample: int | None, style: Style | None, derive: bool) -> Fold:
    if data.training_rows_in(sample) > _LARGE_ROWS:
        forget_folds()
        release_memory()
    rows, labels, weights = _with_every_class(_training_rows(data, index, sample), data.classes)
    encoding = None
    if data.schema and style == "bands":
        # All folds and the refit share the first fold's bands, so that the mean of their scorecards is one too.
        first = _training_rows(data, 0, sample)
        encoding, _ = data.schema.fit_encoding(style, first.rows, first.labels, weights=first.weights)
        rows = encoding(rows)
    elif data.schema and style:
        encoding, rows = data.schema.fit_encoding(style, rows, labels, derive, index, weights)
    if len(rows) > _LARGE_ROWS:
        release_memory()
    if index == data.folds:
        held = rows[:_CHECKED_ROWS]
    elif encoding:
        held = encoding(data.validation("x", index))
    else:
        held = data.validation("x", index)
    return Fold(index, encoding, rows, labels, weights, held)


def _training_rows(data: Dataset, index: int, sample: int | None) -> _TrainingRows:
    """A fold's typed rows, labels and any weights. Rows of weight 0 are left out, and counted rows are repeated."""

    def gathered(name: str) -> np.ndarray:
        return data.everything(name, sample) if index == data.folds else data.training(name, index, sample)

    rows = gathered("x")
    labels = gathered("y")
    if data.weighting is None:
        return _TrainingRows(rows, labels, None)
    weights = in_units(gathered(data.training_weights_name), labels, data.weighting.typical / data.shares(sample))
    copies = np.where(weights > 0, copies_of_cells(weights, labels) if data.weighting.repeats else 1, 0)
    if (copies == 1).all():
        return _TrainingRows(rows, labels, weights)
    weights_of_copies = (weights / copies.clip(1)).repeat(copies)
    return _TrainingRows(rows.repeat(copies, axis=0), labels.repeat(copies), weights_of_copies)


def _with_every_class(training: _TrainingRows, classes: int) -> _TrainingRows:
    """The rows, and one borrowed row for each class that has none.

    Every library numbers the classes that it sees. One row makes a class known, and hardly likely.
    """
    rows, labels, weights = training
    absent = np.flatnonzero(np.bincount(labels, minlength=classes) == 0)
    if len(absent) == 0:
        return training
    return _TrainingRows(
        np.concatenate([rows, rows[: len(absent)]]),
        np.append(labels, absent).astype(np.int8),
        None if weights is None else np.append(weights, np.ones(len(absent))),
    )


def _weight_units(data: Dataset, method: type[Method]) -> np.ndarray:
    """For each class, the weight that counts as one training row for this method."""
    assert data.weighting is not None
    return data.weighting.typical if method.weighs_rows_by == "loss" else data.weighting.mean


def _training_costs(stack: Stack, data: Dataset) -> np.ndarray:
    """The costs to train for. Training weighs rows only within their class, so each class's weight goes into these."""
    sample = stack.first_spec.sample
    by_class = stack.costs[0].by_class
    costs = stack.costs[0].values if by_class is None else by_class
    if data.weighting:
        class_weights: np.ndarray | None = _weight_units(data, get_method(stack.method)) / data.shares(sample)
    else:
        class_weights = data.class_weights(sample)
    if class_weights is None:
        return costs
    if by_class is None:
        negative, positive = class_weights[:2]
    else:
        # Each class stands against the rest, whose weight is their mean over the training rows.
        shares = class_shares(data)
        rows_of_the_rest = np.sum(shares / class_weights) - shares / class_weights
        negative = ((1 - shares) / rows_of_the_rest)[:, None]
        positive = class_weights[:, None]
    return costs * positive / (costs * positive + (1 - costs) * negative)


def _stopping_rows(data: Dataset, fold: Fold, training_weights: np.ndarray | None) -> StoppingRows | None:
    """The fold's held rows, weighted to give each class its share in training. None if they are all of one class."""
    labels = data.validation("y", fold.index)
    weights = data.validation("weights", fold.index) if data.weighting else np.ones(len(labels))
    if data.roles.has_label_weights:
        weights = tempered(weights, data.validation("label_weights", fold.index))
    held_totals = np.bincount(labels, weights)
    if np.count_nonzero(held_totals) < 2:
        return None
    held_shares = np.where(held_totals > 0, held_totals / held_totals.sum(), 1)
    training_totals = np.bincount(fold.labels, training_weights)
    training_shares = training_totals / training_totals.sum()
    return StoppingRows(fold.held, labels, weights / weights.mean() * training_shares[labels] / held_shares[labels])
