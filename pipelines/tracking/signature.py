"""What a logged model takes and gives."""

from typing import Any

import numpy as np
import pandas as pd

from wauc.data.columns import Date, Number
from wauc.data.dataset import Dataset
from wauc.data.history.features import History
from wauc.data.typed import split_columns
from wauc.deploy.model import Model
from wauc.deploy.scoring.draws import needs_id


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
        # A request may bring an id that training lacked, for exploring.
        headers = model.schema.headers | ({} if "id" in model.schema.headers or not needs_id(model) else {"id": "id"})
        inputs = Schema([ColSpec(AnyType(), header, name in needed) for name, header in headers.items()])
    chances = [f"chance_{name}" for name in model.roles.outcomes] if model.classes > 2 else ["chance"]
    decision = ColSpec("string" if model.table else "integer", "decision")
    outputs = Schema(
        [
            ColSpec("double", "score"),
            decision,
            *(ColSpec("double", name) for name in chances),
            ColSpec("string", "warning"),
        ]
    )
    options = [ParamSpec("costs", "string", model.costs), ParamSpec("capacity", "string", model.capacity or "none")]
    # MLflow fills in each default, and without one the size of a call decides whether it is live.
    options += [ParamSpec("explain", "long", 0), ParamSpec("live", "boolean", None)]
    options += [ParamSpec("explore", "string", "none"), ParamSpec("id", "string", "")]
    return ModelSignature(inputs, outputs, ParamSchema(options))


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
    if history := model.schema.history:
        row[history.clock.name] = _end_of(history)
    return pd.DataFrame([row]).rename(columns=model.schema.headers)


def _end_of(history: History) -> Any:
    """The last time of the carried log, as a cell. A row long after that would be refused."""
    clock, tick = history.clock, float(history.log.ticks.max())
    if clock.is_number:
        return tick / (clock.milliseconds or 1)
    return f"{np.datetime64(int(tick), 'ms').astype('datetime64[s]')}{'Z' if clock.zones else ''}"
