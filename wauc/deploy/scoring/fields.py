"""Gives new rows the columns that training had, where a file alone does not settle what those are."""

import numpy as np
import pyarrow as pa

from ...data.columns import Category, Column
from ...data.table.nested import with_fields
from ...data.table.sheet import Sheet
from ...data.table.value_labels import respelt
from ..parts import ModelParts


def with_known_fields(model: ModelParts, sheet: Sheet, *further: str | None) -> Sheet:
    """The sheet with a column for each field of an object that training had, or that the `further` names stand for.

    Labelled codes are spelt as in training too, as a few rows cannot show whether they are amounts or categories.
    """
    if model.schema is None:
        return sheet
    for name in sheet.value_labels:
        column = model.schema.find(name)
        if column and name in sheet.headers:
            sheet = respelt(sheet, name, _known_labels(column, sheet))
    names = [model.roles.label, *filter(None, further)]
    headers = {sheet.key(name): name for name in names} | model.schema.headers
    return with_fields(sheet, headers.values())


def _known_labels(column: Column, sheet: Sheet) -> dict[int, str]:
    """Those labels of a column's codes that are its categories."""
    labels = sheet.value_labels[column.name]
    if not isinstance(column, Category) or not labels:
        return {}
    listed = pa.table({column.name: list(labels.values())})
    positions, _ = column.read(Sheet(listed, [(sheet.path, np.arange(len(labels)))], sheet.dialect))
    return {code: labels[code] for code, position in zip(labels, positions, strict=True) if not np.isnan(position)}
