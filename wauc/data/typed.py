"""Typed rows: a structured array with a field for each column, so that each column has a dtype of its own."""

from collections.abc import Sequence

import numpy as np


def join_columns(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Typed rows, from the values of each column. A column may have a vector for each row."""
    by_field = {f"f{index}": values for index, values in enumerate(columns)}
    layout = [(field, values.dtype, values.shape[1:]) for field, values in by_field.items()]
    rows = np.empty(len(columns[0]), layout)
    for field, values in by_field.items():
        rows[field] = values
    return rows


def split_columns(rows: np.ndarray) -> list[np.ndarray]:
    """A view of each column's values in typed rows."""
    return [rows[field] for field in rows.dtype.names or ()]
