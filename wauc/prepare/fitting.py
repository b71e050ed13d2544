"""Leaves out a table's constant columns, and lets the others learn what they must from each fold."""

from collections import defaultdict

import numpy as np

from ..data.columns import Recent, Typed
from ..data.splitting.folds import TRAINING_ONLY, FoldRows, as_binary
from ..data.table.sheet import Sheet
from ..errors import InputError
from .entities import dropped_ids, repeating_ids
from .probe import Probe
from .rows import Rows, Split, TrainingTable

# A table that would give more features than this is refused, before it fills the memory.
MAX_FEATURES = 50_000


def fit_columns(table: TrainingTable, split: Split, fold_count: int) -> dict[str, np.ndarray]:
    """Replaces the table's columns by their fitted forms, without those that are constant in training.

    Returns, by name, the codes of each column that may be a repeating id. Fitting hides that of a text.
    """
    rows = table.rows
    if rows.label_weights:
        rows.label_weights.require_explored_rows(rows.labels, split.parts)
    is_training = split.parts == TRAINING_ONLY if fold_count == 1 else ~split.is_test
    typed = _varying(table.sheet, rows.typed, is_training)
    folds = split.fold_rows(rows)
    if table.timeline:
        _require_both_classes(rows, folds)

    possible_ids = repeating_ids(typed)
    if not table.timeline:
        dropped = [table.sheet.find(name) for name in table.settings.drop]
        without_a_role = [name for name in dropped if name not in rows.beside]
        possible_ids |= dropped_ids(table.sheet, without_a_role, typed)

    weights = rows.training_weights
    rows.typed = [column.fit(values, rows.labels, folds, weights) for column, values in typed]
    return possible_ids


def _varying(sheet: Sheet, typed: list[Typed], is_training: np.ndarray) -> list[Typed]:
    """The columns that vary among the training rows. Notes how each column was read."""
    kept = []
    listed_by_heading = defaultdict(list)
    for column, values in typed:
        if _varies(column.keys(values), is_training):
            kept.append((column, values))
            heading = f"Read as {column.kind}"
            entry = column.describe(values)
        else:
            heading = "Left out, as the same in every training row"
            entry = column.name
        # A history has notes of its own.
        if not isinstance(column, Recent):
            listed_by_heading[heading].append(entry)
    for heading, entries in sorted(listed_by_heading.items()):
        sheet.notes.append(f"{heading}: {', '.join(entries)}.")

    if not kept:
        raise InputError(f"{sheet.path} has no column that varies, apart from the label, ids and those dropped")
    width = sum(column.features for column, _ in kept)
    if width > MAX_FEATURES:
        raise InputError(f"{sheet.path} would give {width:,} features; the limit is {MAX_FEATURES:,}")
    return kept


def _varies(keys: np.ndarray, among: np.ndarray) -> bool:
    """Whether a mask's rows have more than one key. NaN counts as a key."""
    first_key = keys[among.argmax()]
    differs = ~np.isnan(keys) if np.isnan(first_key) else keys != first_key
    return bool((differs & among).any())


def _require_both_classes(rows: Rows, folds: FoldRows) -> None:
    probe = Probe(as_binary(rows.labels), rows.weights)
    if all(probe.can_learn_from(training) for training in folds.training):
        return
    fix = "Bring a longer log, or give a later cut"
    if rows.weights is not None and not rows.weights.all():
        fix = "Leave out the rows of weight 0, bring a longer log, or give a later cut"
    raise InputError(f"a fold would train on one class alone. {fix}")
