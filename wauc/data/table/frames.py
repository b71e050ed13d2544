"""Data frames of pandas and polars, and Arrow tables."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...common.messages import first_line
from ...errors import InputError
from ...settings.datasets import Dialect
from .sheet import Sheet


def read_frame(frame: Any, dialect: Dialect, called: str = "the data frame") -> Sheet:
    """Also anything that makes a pandas frame. The index is no column."""
    if hasattr(type(frame), "collect"):
        raise InputError("the data frame is lazy: call its collect() first")
    try:
        if not isinstance(frame, pd.DataFrame | pd.Series) and hasattr(frame, "__arrow_c_stream__"):
            table = pa.table(frame)
        else:
            frame = frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(frame)
            table = pa.table([_as_arrow(column) for _, column in frame.items()], list(map(str, frame.columns)))
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"cannot read a table from this {type(frame).__name__}: {first_line(error)}") from None
    if not len(table):
        raise InputError(f"{called} has no rows")
    return Sheet(table, [(Path(called), np.arange(1, len(table) + 1))], dialect)


def _as_arrow(column: pd.Series) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pa.array(column.values, from_pandas=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = pa.chunked_array([_as_arrow(column.astype(object))]).combine_chunks()
        return values if pa.types.is_null(values.type) else values.dictionary_encode()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, TypeError, OverflowError):
        pass
    # Mixed objects and intervals have no plain type, but they do have a text.
    return pa.array(column.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
