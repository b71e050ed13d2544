"""Finds the ids that came in floats too short to hold them, and so may have turned into other ids."""

import numpy as np
import pyarrow as pa

from ...data.columns import Category
from ...data.columns.base import Problems
from ...data.schema import Schema
from ...data.table.sheet import Sheet

_ROUNDED = "with an id that a float may have rounded (send it as text or as an integer)"


def rounded_ids(schema: Schema, sheet: Sheet) -> dict[str, Problems]:
    """By column, the rows of such ids. A category is sure of a 64-bit float, as it knows what its names round to."""
    entities = list(schema.history.windows) if schema.history else []
    categories = [column.name for column in schema.columns if isinstance(column, Category)]
    found = {}
    for name in dict.fromkeys([*entities, *categories]):
        cells = sheet.column(name)
        if pa.types.is_floating(cells.type) and (name in entities or cells.type != pa.float64()):
            numbers = cells.to_numpy(zero_copy_only=False)
            found[name] = {_ROUNDED: np.spacing(np.abs(numbers)) > 1}
    return found
