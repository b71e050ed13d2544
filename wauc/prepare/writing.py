"""Hands a prepared table's arrays, schema and notes to the writer of its Dataset."""

import numpy as np

from ..data.columns import Category
from ..data.packing import pack
from ..data.schema import Schema
from ..data.splitting import sampling
from ..data.splitting.folds import split_of
from ..data.weights import is_even
from ..data.writer import DatasetWriter
from ..settings.schema import StudySection
from .rows import Split, TrainingTable


def write_table(table: TrainingTable, split: Split, study: StudySection, writer: DatasetWriter) -> None:
    """Writes the rows, and gives the writer their schema and what there is to say of them."""
    _write_rows(table, split, study, writer)
    schema = _schema(table)
    writer.schema = schema
    writer.notes += table.sheet.notes
    unused = [name for name in dict.fromkeys(table.names.withheld) if not schema.find(name)]
    if unused:
        writer.notes.append(f"Not used as features: {', '.join(unused)}.")
    for column, values in table.rows.typed:
        writer.warnings += column.warnings(values)


def _write_rows(table: TrainingTable, split: Split, study: StudySection, writer: DatasetWriter) -> None:
    """Writes the arrays, each of which has an entry for every row. `Dataset` says what they hold."""
    rows = table.rows
    arrays = {"y": rows.labels, "rows": rows.places.astype(np.int32)}
    arrays |= _split_arrays(split)
    arrays |= _weight_arrays(table)
    if rows.champion:
        rows.beside |= rows.champion.columns(split.is_test)
    if rows.beside:
        writer.amounts = list(rows.beside)
        arrays["amounts"] = np.column_stack(list(rows.beside.values()))
    writer.packing, features = pack([values for _, values in rows.typed])

    if study.folds == 1:
        writer.append_splits(split_of(split.parts), arrays | features)
        return
    in_folds = split.parts >= 0
    is_outside_sample = None
    if study.sample and np.count_nonzero(in_folds) > sampling.EVALUATED_ROWS:
        is_outside_sample = _sample_the_folds(table, in_folds, arrays)
    writer.append_folds(split.parts, arrays | features, is_outside_sample)


def _split_arrays(split: Split) -> dict[str, np.ndarray]:
    """What the split says of each row, beside its part."""
    arrays = {}
    if split.trains_in is not None:
        arrays["trains_in"] = split.trains_in
    if split.groups is not None:
        arrays["groups"] = split.groups.astype(np.int32)
    if split.periods is not None:
        arrays["periods"] = split.periods
    return arrays


def _weight_arrays(table: TrainingTable) -> dict[str, np.ndarray]:
    rows = table.rows
    if rows.weights is None:
        return {}
    if not rows.label_weights:
        return {"weights": rows.weights}
    sizes = table.sizes()
    training_weights = rows.training_weights
    assert sizes is not None
    assert training_weights is not None
    return {
        "weights": rows.weights,
        "label_weights": rows.label_weights.weights,
        "sizes": sizes,
        "training_weights": training_weights,
    }


def _sample_the_folds(table: TrainingTable, in_folds: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Draws the sample of the folds' rows that a large table's models are evaluated on.

    Puts the sample's weights into `arrays`, and returns a mask of the folds' other rows.
    """
    rows = table.rows
    factors = sampling.evaluation_weights(rows.labels, in_folds, table.settings.seed, rows.weights)
    arrays["weights"] = factors if rows.weights is None else factors * rows.weights
    if "sizes" in arrays:
        # The sample has no row with a hidden label, so under a capacity its explored rows count for those too.
        arrays["sizes"] = np.where(in_folds, arrays["weights"], arrays["sizes"])
    if rows.weights is not None:
        in_table = ~rows.from_test_file
        if rows.label_weights or not is_even(rows.weights[in_table], rows.labels[in_table]):
            arrays["row_weights"] = rows.weights
    table.sheet.notes.append(
        f"Choices and calibration go by a weighted sample of {sampling.EVALUATED_ROWS:,} of the folds' rows."
    )
    return factors == 0


def _schema(table: TrainingTable) -> Schema:
    """How a new row is to be read. Categories that may name people are kept only as digests."""
    sheet = table.sheet
    not_needed = {table.names.label, *table.names.index}
    headers = {name: header for name, header in sheet.headers.items() if name not in not_needed}
    entities = {sheet.find(name) for name in table.settings.entity}
    columns = []
    for column, _ in table.rows.typed:
        if isinstance(column, Category):
            column = column.digested(column.name in entities)
        columns.append(column)
    return Schema(columns, sheet.dialect.missing, headers, sheet.delimiter, table.history).settled()
