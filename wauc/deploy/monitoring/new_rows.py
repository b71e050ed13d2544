"""Tells which rows of a later table a model has not learnt from."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtrc

from ...data.columns import Recent
from ...data.learnt import LearntRows, twin_share
from ...data.table.row_ids import read_distinct_ids
from ...data.table.sheet import Sheet
from ...data.typed import join_columns
from ...errors import InputError
from ..parts import ModelParts

# Matches are commoner than chance if chance gives so many this rarely, even at this multiple of its estimated rate.
_BY_CHANCE, _MARGIN = 1e-4, 1.5
# A fingerprint tells old rows from new ones if at most this share of the new ones have an old row's by nature.
_MOST_MISTAKEN = 0.05


@dataclass(frozen=True)
class NewRows:
    mask: np.ndarray
    # What told them: `time`, `id` or `values`; or nothing, for a model that kept no record of its rows.
    told_by: str
    # Why old rows may be among them, if that is so.
    doubt: str = ""
    # Whether every row that the model learnt from was found, so that none can be hiding behind revised values.
    found_all: bool = False


def row_times(model: ModelParts, sheet: Sheet) -> np.ndarray | None:
    """Each row's tick, if the model was trained in time."""
    if (delay := model.roles.label_delay) is None:
        return None
    if delay.clock.name not in sheet.headers:
        raise InputError(f"{sheet.path} has no column {delay.clock.name!r}, and that time tells which rows are new")
    ticks = delay.clock.ticks(sheet)
    sheet.require(delay.clock.name, ~np.isnan(ticks), "{} is no time. Fill it in, or remove the row")
    return ticks


def new_rows(model: ModelParts, sheet: Sheet, ticks: np.ndarray | None, id_column: str | None) -> NewRows:
    """Goes by the rows' times and ids where the model kept those, and else by hashes of their values."""
    learnt, ids = model.learnt, _ids(model, sheet, id_column)
    if learnt is None:
        return NewRows(np.ones(len(sheet), bool), "")
    has_new_id = np.ones(len(sheet), bool)
    if ids is not None and learnt.ids is not None:
        has_new_id = ~np.isin(ids, learnt.ids)
    if ticks is not None and learnt.last_tick is not None:
        return NewRows(has_new_id & (ticks > learnt.last_tick), "time")

    found = _by_values(model, learnt, sheet) if ids is None else NewRows(has_new_id, "id")
    # A file with the column of weights is such a sample itself.
    is_whole_again = model.roles.sampled_by == "user" and model.roles.weight not in sheet.headers
    if not found.mask.all() and (is_whole_again or (model.roles.sampled_by == "wauc" and ids is None)):
        return replace(found, doubt="it learnt from a sample, and the old rows that were left out of that look new")
    return found


def _ids(model: ModelParts, sheet: Sheet, named: str | None) -> np.ndarray | None:
    """The hashes of the rows' ids, if the user has named their column, now or in training."""
    if not named:
        return read_distinct_ids(sheet, model.roles.id) if model.roles.id in sheet.headers else None
    ids = read_distinct_ids(sheet, named)
    has_kept_them = model.roles.id or sheet.find(named) == model.roles.likely_id
    if has_kept_them:
        return ids
    if model.learnt and model.learnt.last_tick is not None:
        return None
    raise InputError(f"the model kept no ids, so {named!r} cannot tell which rows are new. It needs --id in training")


def _by_values(model: ModelParts, learnt: LearntRows, sheet: Sheet) -> NewRows:
    if not learnt.fingerprints:
        return NewRows(np.ones(len(sheet), bool), "values")
    whole, *halves = _fingerprints(model, sheet)
    learnt_whole, *learnt_halves = learnt.fingerprints
    is_new, doubt = np.ones(len(sheet), bool), ""
    found_all = bool(np.isin(learnt_whole, whole).all())
    has_old_rows = _match_beyond_chance(learnt_whole, whole, learnt.unkept_repeats)
    if found_all or has_old_rows:
        if _mistaken_share(learnt_whole, whole, learnt.unkept_repeats, found_all) <= _MOST_MISTAKEN:
            is_new = ~np.isin(whole, learnt_whole)
        elif has_old_rows:
            doubt = "rows that it learnt from are among these, and many new rows have the same values"
        else:
            # Rows of few values hold every old one by chance.
            found_all = False
    if not found_all:
        for learnt_half, half in zip(learnt_halves, halves, strict=False):
            if twin_share(learnt_half) <= _MOST_MISTAKEN and _match_beyond_chance(learnt_half, half[is_new]):
                is_new &= ~np.isin(half, learnt_half)
    return NewRows(is_new, "values", doubt, found_all)


def _fingerprints(model: ModelParts, sheet: Sheet) -> list[np.ndarray]:
    """Of the rows as they are given: with their blanks, and without the history."""
    assert model.schema is not None
    schema = model.schema.as_spelt_in(sheet)
    schema = replace(schema, columns=[column for column in schema.columns if not isinstance(column, Recent)])
    if not schema.columns:
        return [np.zeros(len(sheet), np.uint32)]
    sheet = replace(sheet, notes=[], encoder=model.backbone.encode if model.backbone else None)
    return schema.fingerprints(join_columns([column.read(sheet)[0] for column in schema.columns]))


def _match_beyond_chance(learnt: np.ndarray, given: np.ndarray, unkept_repeats: int = 0) -> bool:
    """Whether more of the rarest learnt rows recur than would among as many fresh rows.

    By Good and Turing's estimate, the rows that came r times will recur as often as those that came r + 1 times did.
    """
    values, counts = np.unique(learnt, return_counts=True)
    rarest = values[counts == counts.min()]
    next_rarest = np.count_nonzero(counts == counts.min() + 1) + unkept_repeats
    at_most = (math.sqrt(next_rarest) + 1) ** 2
    recurrences = _MARGIN * (counts.min() + 1) * at_most * len(given) / (len(learnt) + unkept_repeats)
    found = np.count_nonzero(np.isin(rarest, given))
    return bool(found and bdtrc(found - 1, len(rarest), -math.expm1(-recurrences / len(rarest))) < _BY_CHANCE)


def _mistaken_share(learnt: np.ndarray, given: np.ndarray, unkept_repeats: int, found_all: bool) -> float:
    """The share of the new rows that have the values of a learnt row."""
    if not found_all:
        return twin_share(learnt) + unkept_repeats / len(learnt)
    matches, old = int(np.isin(given, learnt).sum()), len(learnt) + unkept_repeats
    return max(matches - old, 0) / max(len(given) - old, 1)
