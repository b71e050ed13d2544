"""Turns what a caller gives `wauc.compare` into tables and settings: paths, data frames, arrays and costs."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from types import FunctionType
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from .data.cost_tables import as_spec
from .data.table.frames import read_frame
from .data.table.sheet import Sheet
from .decisions.cost_sets import CostSet, as_cost_set
from .errors import InputError
from .settings.datasets import Dialect


class ArrowTable(Protocol):
    """Any table that Arrow can read, such as a polars data frame."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


# A data frame, an array of features or images, or a path.
Rows: TypeAlias = pd.DataFrame | ArrowTable | np.ndarray | str | Path
# A column's name, or a value for each row.
Column: TypeAlias = str | int | pd.Series | np.ndarray | Sequence[Any]
# A specification or its file, a set of equally likely costs, or a cost table.
OneCosts: TypeAlias = str | float | Path | CostSet | np.ndarray | pd.DataFrame | Mapping[Any, Any]


@dataclass(frozen=True)
class GivenRows:
    """The caller's rows and any test rows, with each array of a value for each row as a further column."""

    rows: Rows
    test: Rows | None = None
    # The images of the rows and then of the test rows, if those came as arrays.
    images: np.ndarray | None = None
    # The name of the column that each array became, by its option.
    columns: dict[str, str] = field(default_factory=dict)


def given_rows(rows: Rows, test: Rows | Sequence[Any] | None, roles: Mapping[str, Any]) -> GivenRows:
    """Adds those of the `roles` that are arrays to the rows. `test` is then a tuple of rows and the same arrays."""
    arrays = {option: values for option, values in roles.items() if np.ndim(values)}
    if not arrays:
        return GivenRows(rows, test)

    columns = {option: _column_name(option, values) for option, values in arrays.items()}
    frame, images = _with_arrays(rows, arrays, columns)
    if test is None:
        return GivenRows(frame, None, images, columns)

    if not isinstance(test, tuple | list) or len(test) != 1 + len(arrays):
        raise InputError(f"with arrays, test must be a tuple of the same: (rows, {', '.join(arrays)})")
    test_rows, *test_arrays = test
    test_frame, test_images = _with_arrays(test_rows, dict(zip(arrays, test_arrays, strict=True)), columns)
    return GivenRows(frame, test_frame, _joined_images(images, test_images), columns)


def as_table(rows: Rows, dialect: Dialect) -> Path | Sheet:
    """A path as a Path, and a data frame as a Sheet."""
    if isinstance(rows, str | Path):
        return Path(rows)
    return read_frame(rows, dialect)


def named_costs(costs: OneCosts | Sequence[OneCosts] | None) -> tuple[list[Any] | None, dict[str, CostSet]]:
    """The entries of `study.costs`, and by name the cost sets among them that came as objects."""
    if costs is None:
        return None, {}
    given = as_spec(costs)
    entries = given if _is_several_costs(given) else [given]
    specs = []
    cost_sets = {}
    for entry in map(as_spec, entries):
        if np.ndim(entry):
            cost_set = as_cost_set(entry)
            cost_sets[cost_set.name] = cost_set
            specs.append(cost_set.name)
        else:
            specs.append(as_yaml_value(entry))
    return specs, cost_sets


def as_yaml_value(value: Any) -> Any:
    """The value as YAML would give it.

    Numpy's scalars are numbers; tuples, arrays and indexes are lists; and a function is its `module:function`.
    """
    if isinstance(value, Mapping):
        return {key: as_yaml_value(item) for key, item in value.items()}
    if inspect.isfunction(value):
        return _import_path(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif isinstance(value, Path | date):
        return str(value)
    if isinstance(value, list | tuple):
        return [as_yaml_value(item) for item in value]
    return value


def _import_path(function: FunctionType) -> str:
    """A function's `module:function`, by the outermost package that has it: `sklearn.metrics`, not a private module."""
    parts = function.__module__.split(".")
    for depth in range(1, len(parts) + 1):
        module = ".".join(parts[:depth])
        if getattr(sys.modules.get(module), function.__name__, None) is function:
            return f"{module}:{function.__name__}"
    raise InputError(
        f"settings name a function as module:function, and {function.__qualname__} has no such name. "
        "Define it with `def` at the top level of a module or notebook"
    )


def _is_several_costs(costs: Any) -> bool:
    """Whether each item asks for a comparison of its own. An array of numbers is one set of costs."""
    if isinstance(costs, list | tuple):
        return True
    return np.ndim(costs) == 1 and np.asarray(costs).dtype.kind in "OU"


def _column_name(option: str, values: object) -> str:
    """The name of a Series, or else that of the option."""
    name = getattr(values, "name", None)
    return option if name is None else str(name)


def _with_arrays(
    rows: Rows, arrays: Mapping[str, Any], columns: Mapping[str, str]
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """A frame that has the arrays as further columns, and the images if `rows` are those."""
    if isinstance(rows, str | Path):
        raise InputError(f"with a file, {next(iter(arrays))} must name one of its columns")
    frame, images = _frame_and_images(rows)
    for option, values in arrays.items():
        shape = np.shape(values)
        if shape not in ((len(frame),), (len(frame), 1)):
            raise InputError(f"{option} must have one value for each of the {len(frame):,} rows, got {shape}")
        name = columns[option]
        if name.strip().lower() in (str(column).strip().lower() for column in frame.columns):
            raise InputError(f"the rows have a column {name!r} too. Name that column as the {option}, or drop it")
        # By position: a Series would otherwise be aligned by its index.
        frame[name] = values.array if isinstance(values, pd.Series) else np.asarray(values).reshape(-1)
    return frame, images


def _frame_and_images(rows: Any) -> tuple[pd.DataFrame, np.ndarray | None]:
    """A frame of the rows that may be added to. For an array of images, that frame has no columns."""
    if hasattr(rows, "toarray"):
        # A sparse matrix.
        rows = rows.toarray()
    if not isinstance(rows, pd.DataFrame) and hasattr(rows, "__arrow_c_stream__"):
        rows = read_frame(rows, Dialect()).table.to_pandas()
    elif not isinstance(rows, pd.DataFrame | pd.Series | dict) and np.ndim(rows) > 2:
        images = np.asarray(rows)
        return pd.DataFrame(index=range(len(images))), images
    return pd.DataFrame(rows).copy(deep=False), None


def _joined_images(images: np.ndarray | None, test_images: np.ndarray | None) -> np.ndarray | None:
    if images is None and test_images is None:
        return None
    if images is None or test_images is None or images.shape[1:] != test_images.shape[1:]:
        raise InputError("the test images must have the shape of the others")
    return np.concatenate([images, test_images])
