"""Tells which rows of a later table a model has not learnt from."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import bdtrc

from ...data.columns import Recent
from ...data.learnt import LearntRows, twin_share
from ...data.table.row_ids import read_distinct_ids
from ...data.table.sheet import Sheet
from ...errors import InputError
from ..parts import ModelParts
from ..scoring.new_cells import read_as_given

# Matches are commoner than chance if chance gives so many this rarely...
_BY_CHANCE = 1e-4
# ...even at this multiple of its estimated rate.
_MARGIN = 1.5
# A fingerprint tells old rows from new ones if at most this share of the new ones have an old row's by nature.
_MOST_MISTAKEN = 0.05


@dataclass(frozen=True)
class NewRows:
    """Which rows of a table are new to a model, and how sure that is."""

    mask: np.ndarray
    # What told the new rows from the old. None for a model that kept no record of its rows.
    told_by: Literal["time", "id", "values"] | None
    # Why old rows may be among the new, if that is so.
    doubt: str = ""
    # Whether every row that the model learnt from was found, so that none can be hiding behind revised values.
    found_all: bool = False


def row_times(model: ModelParts, sheet: Sheet) -> np.ndarray | None:
    """Each row's time in ticks, if the model was trained in time."""
    delay = model.roles.label_delay
    if delay is None:
        return None
    clock = delay.clock
    if clock.name not in sheet.headers:
        raise InputError(f"{sheet.path} has no column {clock.name!r}, and that time tells which rows are new")
    ticks = clock.ticks(sheet)
    sheet.require(clock.name, ~np.isnan(ticks), "{} is no time. Fill it in, or remove the row")
    return ticks


def new_rows(model: ModelParts, sheet: Sheet, ticks: np.ndarray | None, id_column: str | None) -> NewRows:
    """The new rows: by their times and ids where the model kept those, and else by hashes of their values."""
    learnt = model.learnt
    ids = _ids(model, sheet, id_column)
    if learnt is None:
        return NewRows(np.ones(len(sheet), bool), told_by=None)
    has_new_id = np.ones(len(sheet), bool)
    if ids is not None and learnt.ids is not None:
        has_new_id = ~np.isin(ids, learnt.ids)
    if ticks is not None and learnt.last_tick is not None:
        return NewRows(has_new_id & (ticks > learnt.last_tick), "time")

    found = _by_values(model, learnt, sheet) if ids is None else NewRows(has_new_id, "id")
    if not found.mask.all() and _may_have_unsampled_rows(model, sheet, has_ids=ids is not None):
        return replace(found, doubt="it learnt from a sample, and the old rows that were left out of that look new")
    return found


def _may_have_unsampled_rows(model: ModelParts, sheet: Sheet, has_ids: bool) -> bool:
    """Whether a table with old rows may also have old rows that training's sample left out, which would look new."""
    if model.roles.sampled_by == "user":
        # A file with the column of weights is such a sample itself.
        return model.roles.weight not in sheet.headers
    # wauc keeps the ids of the rows that its own sample leaves out.
    return model.roles.sampled_by == "wauc" and not has_ids


def _ids(model: ModelParts, sheet: Sheet, id_column: str | None) -> np.ndarray | None:
    """The hashes of the rows' ids, if the user has named their column, now or in training."""
    roles = model.roles
    if not id_column:
        return read_distinct_ids(sheet, roles.id) if roles.id in sheet.headers else None
    ids = read_distinct_ids(sheet, id_column)
    model_has_ids = roles.id or sheet.find(id_column) == roles.likely_id
    if model_has_ids:
        return ids
    if model.learnt and model.learnt.last_tick is not None:
        # The times are enough.
        return None
    raise InputError(
        f"the model kept no ids, so {id_column!r} cannot tell which rows are new. It needs --id in training"
    )


def _by_values(model: ModelParts, learnt: LearntRows, sheet: Sheet) -> NewRows:
    """The new rows by the hashes of whole rows and, unless those find every old row, of each half of the columns."""
    if not learnt.fingerprints:
        return NewRows(np.ones(len(sheet), bool), "values")
    whole, *halves = _fingerprints(model, sheet)
    learnt_whole, *learnt_halves = learnt.fingerprints
    found = _by_whole_rows(learnt_whole, whole, learnt.unkept_repeats)
    if found.found_all:
        return found
    # An old row with a revised column still has the other half of its columns as they were.
    is_new = found.mask
    for learnt_half, half in zip(learnt_halves, halves, strict=False):
        if twin_share(learnt_half) <= _MOST_MISTAKEN and _match_beyond_chance(learnt_half, half[is_new]):
            is_new = is_new & ~np.isin(half, learnt_half)
    return replace(found, mask=is_new)


def _by_whole_rows(learnt: np.ndarray, given: np.ndarray, unkept_repeats: int) -> NewRows:
    """The new rows among those with the `given` fingerprints."""
    all_new = NewRows(np.ones(len(given), bool), "values")
    found_all = bool(np.isin(learnt, given).all())
    has_old_rows = _match_beyond_chance(learnt, given, unkept_repeats)
    if not (found_all or has_old_rows):
        return all_new
    if _mistaken_share(learnt, given, unkept_repeats, found_all) <= _MOST_MISTAKEN:
        return NewRows(~np.isin(given, learnt), "values", found_all=found_all)
    if has_old_rows:
        doubt = "rows that it learnt from are among these, and many new rows have the same values"
        return replace(all_new, doubt=doubt, found_all=found_all)
    # Rows of few values hold every old one by chance.
    return all_new


def _fingerprints(model: ModelParts, sheet: Sheet) -> list[np.ndarray]:
    """The fingerprints of the rows as they are given: with their blanks, and without the history."""
    assert model.schema is not None
    schema = model.schema.as_spelt_in(sheet)
    schema = replace(schema, columns=[column for column in schema.columns if not isinstance(column, Recent)])
    if not schema.columns:
        return [np.zeros(len(sheet), np.uint32)]
    sheet = replace(sheet, notes=[], encoder=model.backbone.encode if model.backbone else None)
    return schema.fingerprints(read_as_given(schema, sheet))


def _match_beyond_chance(learnt: np.ndarray, given: np.ndarray, unkept_repeats: int = 0) -> bool:
    """Whether more of the rarest learnt rows recur among the given ones than would among as many fresh rows.

    By Good and Turing's estimate, the rows that came r times will recur as often as those that came r + 1 times did.
    """
    fingerprints, counts = np.unique(learnt, return_counts=True)
    least_count = counts.min()
    rarest = fingerprints[counts == least_count]
    recurring = np.count_nonzero(np.isin(rarest, given))
    if not recurring:
        return False
    next_rarest = np.count_nonzero(counts == least_count + 1) + unkept_repeats
    # That number is a Poisson count, so this is about two standard deviations above it.
    next_rarest_at_most = (math.sqrt(next_rarest) + 1) ** 2
    learnt_rows = len(learnt) + unkept_repeats
    expected_recurrences = _MARGIN * (least_count + 1) * next_rarest_at_most * len(given) / learnt_rows
    chance_of_each = -math.expm1(-expected_recurrences / len(rarest))
    chance_of_so_many = bdtrc(recurring - 1, len(rarest), chance_of_each)
    return bool(chance_of_so_many < _BY_CHANCE)


def _mistaken_share(learnt: np.ndarray, given: np.ndarray, unkept_repeats: int, found_all: bool) -> float:
    """The share of the new rows that have the values of a learnt row."""
    if not found_all:
        return twin_share(learnt) + unkept_repeats / len(learnt)
    matches = int(np.isin(given, learnt).sum())
    old_rows = len(learnt) + unkept_repeats
    return max(matches - old_rows, 0) / max(len(given) - old_rows, 1)
