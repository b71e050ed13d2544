"""What a logged model takes and gives."""

from typing import Any

import numpy as np
import pandas as pd

from wauc.data.dataset import Dataset
from wauc.data.schema import Column
from wauc.model.model import Model


def signature(model: Model) -> Any:
    """Columns may have any type, as the model reads them itself. MLflow's own types refuse much that it can read.

    No inputs are declared for images, which come as paths or as an array, or where the file's names were not stored.
    """
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

    inputs = None
    if model.schema and model.schema.headers:
        # MLflow drops the columns that are not declared, and costs may name any.
        needed = {column.name for column in model.schema.columns}
        inputs = Schema([ColSpec(AnyType(), header, name in needed) for name, header in model.schema.headers.items()])
    outputs = Schema([ColSpec("double", "score"), ColSpec("integer", "decision")])
    options = [ParamSpec("costs", "string", model.costs), ParamSpec("capacity", "string", model.capacity or "none")]
    return ModelSignature(inputs, outputs, ParamSchema([*options, ParamSpec("explain", "long", 0)]))


def input_example(model: Model, data: Dataset) -> Any:
    """A typical row, not a real one: a model may travel further than its data should."""
    if model.schema is None:
        return np.full((1, *model.shape), 128, np.uint8)
    rows = data.array("val", "x") if data.is_typed else np.zeros((1, len(model.schema.columns)))
    row = {column.name: _typical(column, rows[:, at]) for at, column in enumerate(model.schema.columns)}
    for name in sorted({*data.amounts} & (model.schema.headers.keys() - data.roles.baselines.keys() - row.keys())):
        row[name] = _typical(Column(name, "date" if name == data.roles.day else "number"), data.column("val", name))
    return pd.DataFrame([row]).rename(columns=model.schema.headers)


def _typical(column: Column, values: np.ndarray) -> Any:
    if column.kind == "category":
        return column.categories[np.bincount(values.astype(int)).argmax()] if column.categories else ""
    middle = float(np.median(present)) if len(present := values[~np.isnan(values)]) else 0.0
    return str(np.datetime64(int(middle), "D")) if column.kind == "date" else middle
