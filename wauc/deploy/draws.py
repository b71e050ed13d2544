"""A seeded random number for each row, which is the same wherever and with whichever other rows it is scored."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..common.names import normal_name
from ..data.columns import Category, Clock, Column, Date, Recent
from ..data.schema import Schema
from ..data.table.categories import read_categories
from ..data.table.row_ids import read_ids
from ..data.table.sheet import Sheet, is_text
from ..errors import InputError

if TYPE_CHECKING:
    from .model import Model

# Cells tell rows apart if at most this share of the training rows had a twin.
_MOST_REPEATED = 0.05
_SECONDS_IN_A_DAY = 86_400
# A fraction counts with 16 of a float's bits, as JSON and 32-bit columns keep few more.
_KEPT_BITS = np.uint32(0xFFFFFF80)


def row_draws(model: "Model", schema: Schema, sheet: Sheet, id_column: str) -> np.ndarray:
    """Uniform in [0, 1): a hash of each row's id, or else of its cells, its time and its entities."""
    if id_column and sheet.key(id_column) not in sheet.headers:
        raise InputError(f"{sheet.path} has no column {id_column!r}, and exploring draws each row by that id")
    # The trials name a model's weights, so they outlast a recalibration and a new history.
    trials = " ".join(member.trial for member in model.members)
    salt = int.from_bytes(hashlib.sha256(trials.encode()).digest()[:8])
    hashes = np.full(len(sheet), salt, np.uint64)
    for part in [read_ids(sheet, id_column)] if id_column else _cells(model, schema, sheet):
        hashes = _mixed(hashes ^ part)
    return (hashes >> np.uint64(11)) / 2.0**53


def require_distinct_cells(model: "Model") -> None:
    """Refuses a model whose rows repeat by nature: twins share a draw, so whole kinds would never be explored."""
    learnt, schema = model.learnt, model.schema
    if learnt is None or schema is None:
        return
    has_time_beside = model.roles.time and not any(isinstance(column, Clock) for column in schema.columns)
    if schema.history or has_time_beside:
        return
    counts = np.unique(learnt.fingerprints[0], return_counts=True)[1]
    repeated = 1 - np.count_nonzero(counts == 1) / (counts.sum() + learnt.unkept_repeats)
    if repeated > _MOST_REPEATED:
        column = schema.headers.get(model.roles.likely_id, "COL")
        raise InputError(
            f"exploring needs each row's id: {repeated:.0%} of the training rows had the same values as another, and "
            f"such rows would be explored all together or never. Name the column with --id {column}, or `id=`"
        )


def _cells(model: "Model", schema: Schema, sheet: Sheet) -> Iterator[np.ndarray]:
    """64 bits for each row, column by column."""
    for column in schema.columns:
        if not isinstance(column, Recent | Clock):
            yield _of_column(column, sheet)
    if delay := model.roles.label_delay:
        if delay.clock.name not in sheet.headers:
            problem = f"has no column {delay.clock.name!r}, and exploring draws each row by its time and its cells"
            raise InputError(f"{sheet.path} {problem}. Add the column, or name an id with --id")
        ticks = delay.clock.ticks(sheet)
        # Some formats keep no fractions of a second.
        yield _bits(ticks // 1000 if delay.clock.has_unit else ticks.round(6))
    for entity in schema.history.windows if schema.history else ():
        yield _of_words(sheet, entity)


def _of_column(column: Column, sheet: Sheet) -> np.ndarray:
    if column.kind in ("text", "encoded text") and is_text(sheet.column(column.name).type):
        return _of_words(sheet, column.name)
    values = column.identity(column.read(sheet)[0])
    if values is None:
        return np.zeros(len(sheet), np.uint64)
    if isinstance(column, Category):
        return np.where(np.isnan(values), _of_words(sheet, column.name), _bits(values))
    if isinstance(column, Date):
        return _bits(np.round(values * _SECONDS_IN_A_DAY, 3) // 1)
    with np.errstate(over="ignore"):
        rough = (values.astype(np.float32).view(np.uint32) & _KEPT_BITS).view(np.float32)
    return _bits(np.where(values == values.round(), values, rough))


def _of_words(sheet: Sheet, name: str) -> np.ndarray:
    """The same for 007 and 7, as spreadsheets turn one into the other."""
    found = read_categories(sheet, name)
    words = np.array([normal_name(word).lstrip("0") for word in found.names], object)
    return pd.util.hash_array(words, categorize=False)[found.codes]


def _bits(values: np.ndarray) -> np.ndarray:
    """One pattern for every NaN, and one for both zeros."""
    return np.where(np.isnan(values), np.pi, values + 0.0).astype(float).view(np.uint64)


def _mixed(hashes: np.ndarray) -> np.ndarray:
    """The step of SplitMix64, in which every bit changes all others."""
    hashes = hashes + np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ hashes >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    hashes = (hashes ^ hashes >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return hashes ^ hashes >> np.uint64(31)
