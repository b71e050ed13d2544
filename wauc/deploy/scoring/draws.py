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

# Cells tell rows apart if at most this share of the training rows had the same values as another.
_MOST_REPEATED = 0.05
_SECONDS_IN_A_DAY = 86_400
# A float holds 53 bits exactly, so the other 11 of a hash are dropped.
_FLOAT_BITS = 53


def row_draws(model: ModelParts, schema: Schema, sheet: Sheet, id_column: str) -> np.ndarray:
    """A uniform draw in [0, 1) for each row: a hash of its id, or else of its cells, its time and its entities."""
    if id_column and sheet.key(id_column) not in sheet.headers:
        raise InputError(f"{sheet.path} has no column {id_column!r}, and exploring draws each row by that id")
    # The trials name a model's weights, so they outlast a recalibration and a new history.
    trials = " ".join(member.trial for member in model.members)
    salt = int.from_bytes(hashlib.sha256(trials.encode()).digest()[:8])
    column_hashes = [read_ids(sheet, id_column)] if id_column else _cell_hashes(model, schema, sheet)
    row_hashes = combined(column_hashes, len(sheet), salt)
    return (row_hashes >> np.uint64(64 - _FLOAT_BITS)) / 2.0**_FLOAT_BITS


def needs_id(model: ModelParts) -> bool:
    """Whether exploring must be told each row's id, because rows repeat by nature and the model knows of no id.

    Rows that are alike share a draw, so whole kinds of row would never be explored.
    """
    return not model.roles.id and _repeated_share(model) > _MOST_REPEATED


def require_distinct_cells(model: ModelParts) -> None:
    """Refuses to explore without an id if the model `needs_id`."""
    if model.schema and needs_id(model):
        repeated = f"{_repeated_share(model):.0%} of the training rows had the same values as another"
        likely_header = model.schema.headers.get(model.roles.likely_id, "COL")
        raise InputError(
            f"exploring needs each row's id: {repeated}, and such rows would be explored all together or never. "
            f"Name the column with --id {likely_header}, or `id=`"
        )


def _repeated_share(model: ModelParts) -> float:
    """The share of the training rows that would have had another's draw."""
    if model.learnt is None or model.schema is None:
        return 0
    if not model.learnt.fingerprints:
        # The model learnt from a table of counts.
        return 1
    time_is_a_feature = any(isinstance(column, Clock) for column in model.schema.columns)
    if model.schema.history or (model.roles.time and not time_is_a_feature):
        # The fingerprints leave out the entities and the time, which tell these rows apart.
        return 0
    of_whole_rows = model.learnt.fingerprints[0]
    return twin_share(of_whole_rows, model.learnt.unkept_repeats)


def _cell_hashes(model: ModelParts, schema: Schema, sheet: Sheet) -> Iterator[np.ndarray]:
    """64 bits for each row, column by column: of the features, the time and the entities."""
    for column in schema.columns:
        if not isinstance(column, Recent | Clock):
            yield _feature_hashes(column, sheet)
    delay = model.roles.label_delay
    if delay:
        yield _time_hashes(delay.clock, sheet)
    if schema.history:
        for entity in schema.history.windows:
            yield word_hashes(sheet, entity)


def _feature_hashes(column: Column, sheet: Sheet) -> np.ndarray:
    if column.kind in ("text", "encoded text") and is_text(sheet.column(column.name).type):
        return word_hashes(sheet, column.name)
    values, _ = column.read(sheet)
    identities = column.identity(values)
    if identities is None:
        return np.zeros(len(sheet), np.uint64)
    if isinstance(column, Category):
        # A category that training did not know goes by its text.
        return np.where(np.isnan(identities), word_hashes(sheet, column.name), exact_bits(identities))
    if isinstance(column, Date):
        whole_seconds = np.round(identities * _SECONDS_IN_A_DAY, 3) // 1
        return exact_bits(whole_seconds)
    return rough_bits(identities)


def _time_hashes(clock: Clock, sheet: Sheet) -> np.ndarray:
    if clock.name not in sheet.headers:
        problem = f"has no column {clock.name!r}, and exploring draws each row by its time and its cells"
        raise InputError(f"{sheet.path} {problem}. Add the column, or name an id with --id")
    ticks = clock.ticks(sheet)
    # Some formats keep no fractions of a second.
    return exact_bits(ticks // 1000 if clock.has_unit else ticks.round(6))
