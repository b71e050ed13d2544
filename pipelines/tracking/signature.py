"""What a logged model takes and gives."""

from typing import Any

import numpy as np
import pandas as pd

from wauc.data.columns import Date, Number
from wauc.data.dataset import Dataset
from wauc.data.typed import split_columns
from wauc.deploy.model import Model


def signature(model: Model) -> Any:
    """Columns may have any type, as the model reads them itself. MLflow's own types refuse much that it can read.

    No inputs are declared for images, which come as paths or as an array, or where the file's names were not stored.
    """
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

    inputs = None
    if model.schema and model.schema.headers:
        # MLflow drops the columns that are not declared, and costs may name any.
        needed = {*model.schema.inputs}
        inputs = Schema([ColSpec(AnyType(), header, name in needed) for name, header in model.schema.headers.items()])
    chances = [f"chance_{name}" for name in model.roles.outcomes] if model.classes > 2 else ["chance"]
    decision = ColSpec("string" if model.table else "integer", "decision")
    outputs = Schema([ColSpec("double", "score"), decision, *(ColSpec("double", name) for name in chances)])
    options = [ParamSpec("costs", "string", model.costs), ParamSpec("capacity", "string", model.capacity or "none")]
    return ModelSignature(
        inputs,
        outputs,
        ParamSchema([*options, ParamSpec("explain", "long", 0), ParamSpec("live", "boolean", model.live)]),
    )


def input_example(model: Model, data: Dataset) -> Any:
    """A typical row, not a real one: a model may travel further than its data should."""
    if model.schema is None:
        return np.full((1, *model.shape), 128, np.uint8)
    columns = list(model.schema.columns)
    by_column = split_columns(data.array("val", "x")) if data.is_typed else [np.zeros(1)] * len(columns)
    beside = model.schema.headers.keys() - data.roles.baselines.keys() - {column.name for column in columns}
    for name in sorted(beside & {*data.amounts}):
        columns.append(Date(name) if name == data.roles.day else Number(name))
        by_column.append(data.column("val", name))
    row = {own.name: own.as_cell(own.typical(values)) for own, values in zip(columns, by_column, strict=True)}
    # Entities are no columns of the schema, and the figures of their history are none of the file.
    row = dict.fromkeys(model.schema.inputs, "1") | {
        name: row[name] for name in row if name in model.schema.headers or not model.schema.headers
    }
    return pd.DataFrame([row]).rename(columns=model.schema.headers)
