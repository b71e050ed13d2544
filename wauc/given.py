"""What `wauc.compare` is given, as tables: a path, a data frame, or arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .data.table.frames import read_frame
from .data.table.sheet import Sheet
from .errors import InputError
from .settings.datasets import Dialect

# The options that may be an array with a value for each row, in place of a column's name.
BY_ROW = ("label", "group", "time", "weight")


def with_arrays(rows: Any, arrays: dict[str, Any], names: dict[str, str]) -> tuple[pd.DataFrame, np.ndarray | None]:
    """A frame that has the arrays as further columns; and the images, if `rows` are those. `names` gets the columns."""
    if isinstance(rows, str | Path):
        raise InputError(f"with a file, {next(iter(arrays))} must name one of its columns")
    if hasattr(rows, "toarray"):
        rows = rows.toarray()
    images = None
    if not isinstance(rows, pd.DataFrame) and hasattr(rows, "__arrow_c_stream__"):
        rows = read_frame(rows, Dialect()).table.to_pandas()
    elif not isinstance(rows, pd.DataFrame | pd.Series | dict) and np.ndim(rows) > 2:
        images = np.asarray(rows)
        rows = pd.DataFrame(index=range(len(images)))
    frame = pd.DataFrame(rows).copy(deep=False)
    for option, values in arrays.items():
        if np.shape(values) not in ((len(frame),), (len(frame), 1)):
            raise InputError(
                f"{option} must have one value for each of the {len(frame):,} rows, got {np.shape(values)}"
            )
        name = names.setdefault(option, option if getattr(values, "name", None) is None else str(values.name))
        if name.strip().lower() in (str(column).strip().lower() for column in frame.columns):
            raise InputError(f"the rows have a column {name!r} too. Name that column as the {option}, or drop it")
        frame[name] = values.array if isinstance(values, pd.Series) else np.asarray(values).reshape(-1)
    return frame, images


def as_table(rows: Any, dialect: Dialect) -> Path | Sheet:
    """A path as a Path, and a data frame as a Sheet."""
    return Path(rows) if isinstance(rows, str | Path) else read_frame(rows, dialect)
