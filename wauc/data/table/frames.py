"""Reads the data frames of pandas and polars, and Arrow tables."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...common.messages import first_line
from ...errors import InputError
from ...settings.datasets import Dialect
from .sheet import Sheet

# NumPy's kinds for booleans, signed and unsigned integers, and floats.
_NUMERIC_KINDS = "biuf"


def read_frame(frame: object, dialect: Dialect, called: str = "the data frame", may_be_empty: bool = False) -> Sheet:
    """The sheet of a data frame, or of anything that pandas makes one of. The index is left out.

    Messages name the frame as `called` says.
    """
    if hasattr(type(frame), "collect"):
        raise InputError("the data frame is lazy: call its collect() first")
    try:
        if _is_arrow_compatible(frame):
            table = pa.table(frame)
        else:
            table = _as_table(_as_data_frame(frame))
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"cannot read a table from this {type(frame).__name__}: {first_line(error)}") from None
    if len(table) == 0 and not may_be_empty:
        raise InputError(f"{called} has no rows")
    row_numbers = np.arange(1, len(table) + 1)
    return Sheet(table, [(Path(called), row_numbers)], dialect)


def _is_arrow_compatible(frame: object) -> bool:
    """Whether a frame hands over its own Arrow table. Those of pandas can too, but fail on a column of mixed types."""
    return hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.DataFrame | pd.Series)


def _as_data_frame(rows: object) -> pd.DataFrame:
    """The rows as a frame of pandas. Lists keep their cells, as pandas would round long ids beside a blank."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, list | tuple):
        return pd.DataFrame(rows, dtype=object)
    if isinstance(rows, dict):
        columns = {}
        for name, cells in rows.items():
            if isinstance(cells, list | tuple) or getattr(cells, "ndim", 1) > 1:
                cells = np.fromiter(cells, object)
            elif isinstance(cells, dict):
                cells = pd.Series(cells, dtype=object)
            columns[name] = cells
        return pd.DataFrame(columns)
    return pd.DataFrame(rows)


def _as_table(frame: pd.DataFrame) -> pa.Table:
    columns = [_as_array(column) for _, column in frame.items()]
    names = [str(name) for name in frame.columns]
    return pa.table(columns, names)


def _as_array(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in _NUMERIC_KINDS:
        return pa.array(column.values, from_pandas=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = pa.chunked_array([_as_array(column.astype(object))]).combine_chunks()
        return values if pa.types.is_null(values.type) else values.dictionary_encode()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype == object and _holds_maps(column):
        column = column.map(dict, na_action="ignore")
    with suppress(pa.ArrowException, TypeError, OverflowError):
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    # Mixed objects and intervals have no plain type, but they do have a text.
    texts = column.astype(object).map(str, na_action="ignore")
    return pa.array(texts, pa.string(), from_pandas=True)


def _holds_maps(column: pd.Series) -> bool:
    """Whether each filled cell is a list of keys with their values, which is what pandas makes of Parquet's maps."""
    has_pairs = False
    for cell in column:
        if isinstance(cell, list) and all(_is_key_and_value(pair) for pair in cell):
            has_pairs = has_pairs or bool(cell)
        elif cell is not None:
            return False
    return has_pairs


def _is_key_and_value(pair: object) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str)
