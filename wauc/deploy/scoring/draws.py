"""A seeded random number for each row, which is the same wherever and with whichever other rows it is scored."""

import hashlib
from collections.abc import Iterator

import numpy as np

from ...data.columns import Category, Clock, Column, Date, Recent
from ...data.learnt import twin_share
from ...data.schema import Schema
from ...data.table.cell_hashes import combined, exact_bits, rough_bits, word_hashes
from ...data.table.row_ids import read_ids
from ...data.table.sheet import Sheet, is_text
from ...errors import InputError
from ..parts import ModelParts

# Cells tell rows apart if at most this share of the training rows had a twin.
_MOST_REPEATED = 0.05
_SECONDS_IN_A_DAY = 86_400


def row_draws(model: ModelParts, schema: Schema, sheet: Sheet, id_column: str) -> np.ndarray:
    """Uniform in [0, 1): a hash of each row's id, or else of its cells, its time and its entities."""
    if id_column and sheet.key(id_column) not in sheet.headers:
        raise InputError(f"{sheet.path} has no column {id_column!r}, and exploring draws each row by that id")
    # The trials name a model's weights, so they outlast a recalibration and a new history.
    trials = " ".join(member.trial for member in model.members)
    salt = int.from_bytes(hashlib.sha256(trials.encode()).digest()[:8])
    parts = [read_ids(sheet, id_column)] if id_column else _cells(model, schema, sheet)
    return (combined(parts, len(sheet), salt) >> np.uint64(11)) / 2.0**53


def needs_id(model: ModelParts) -> bool:
    """Whether its rows repeat by nature. Twins share a draw, so whole kinds of row would never be explored."""
    return not model.roles.id and _repeated_share(model) > _MOST_REPEATED


def require_distinct_cells(model: ModelParts) -> None:
    if model.schema and needs_id(model):
        repeated = f"{_repeated_share(model):.0%} of the training rows had the same values as another"
        fix = f"Name the column with --id {model.schema.headers.get(model.roles.likely_id, 'COL')}, or `id=`"
        raise InputError(
            f"exploring needs each row's id: {repeated}, and such rows would be explored all together or never. {fix}"
        )


def _repeated_share(model: ModelParts) -> float:
    """The share of the training rows that would have had another's draw."""
    learnt, schema = model.learnt, model.schema
    if learnt is None or schema is None:
        return 0
    if not learnt.fingerprints:
        # It learnt from a table of counts.
        return 1
    if schema.history or (model.roles.time and not any(isinstance(column, Clock) for column in schema.columns)):
        # Their hashes leave out what tells them apart.
        return 0
    return twin_share(learnt.fingerprints[0], learnt.unkept_repeats)


def _cells(model: ModelParts, schema: Schema, sheet: Sheet) -> Iterator[np.ndarray]:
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
        yield exact_bits(ticks // 1000 if delay.clock.has_unit else ticks.round(6))
    for entity in schema.history.windows if schema.history else ():
        yield word_hashes(sheet, entity)


def _of_column(column: Column, sheet: Sheet) -> np.ndarray:
    if column.kind in ("text", "encoded text") and is_text(sheet.column(column.name).type):
        return word_hashes(sheet, column.name)
    values = column.identity(column.read(sheet)[0])
    if values is None:
        return np.zeros(len(sheet), np.uint64)
    if isinstance(column, Category):
        return np.where(np.isnan(values), word_hashes(sheet, column.name), exact_bits(values))
    if isinstance(column, Date):
        return exact_bits(np.round(values * _SECONDS_IN_A_DAY, 3) // 1)
    return rough_bits(values)
