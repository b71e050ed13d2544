"""Typed rows: a structured array with a field for each column, so that each column has a dtype of its own."""

from collections.abc import Sequence

import numpy as np


def join_columns(columns: Sequence[np.ndarray]) -> np.ndarray:
    fields = [(f"f{at}", values.dtype, values.shape[1:]) for at, values in enumerate(columns)]
    rows = np.empty(len(columns[0]), fields)
    for at, values in enumerate(columns):
        rows[f"f{at}"] = values
    return rows


def split_columns(rows: np.ndarray) -> list[np.ndarray]:
    """A view of each column's values."""
    return [rows[field] for field in rows.dtype.names or ()]
