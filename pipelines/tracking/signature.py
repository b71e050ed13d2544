"""What a logged model takes and gives."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wauc.data.columns import Date, Number
from wauc.data.dataset import Dataset
from wauc.data.history.features import History
from wauc.data.typed import split_columns
from wauc.deploy.model import Model
from wauc.deploy.scoring.draws import needs_id

if TYPE_CHECKING:
    from mlflow.models import ModelSignature
    from mlflow.types.schema import ParamSchema, Schema

# The value of every pixel in the example of an image.
_MID_GREY = 128


def signature(model: Model) -> "ModelSignature":
    """The columns that a served model takes and gives, and the options of a request."""
    from mlflow.models import ModelSignature

    return ModelSignature(_input_columns(model), _output_columns(model), _request_options(model))


def input_example(model: Model, data: Dataset) -> pd.DataFrame | np.ndarray:
    """One typical row or image. It is not a real one, as a model may travel further than its data should."""
    if model.schema is None:
        return np.full((1, *model.shape), _MID_GREY, np.uint8)
    headers = model.schema.headers
    # Entities are no columns of the schema, so they keep this value.
    row: dict[str, object] = dict.fromkeys(model.schema.inputs, "1")
    for name, cell in _typical_cells(model, data).items():
        # The figures of an entity's history are no columns of the file.
        if not headers or name in headers:
            row[name] = cell
    history = model.schema.history
    if history:
        row[history.clock.name] = _last_time(history)
    return pd.DataFrame([row]).rename(columns=headers)


def _input_columns(model: Model) -> "Schema | None":
    """Every column of the training file, as costs may name any. The model reads them itself, so they have any type.

    None for images, which come as paths or as an array, and where the file's names were not stored.
    """
    from mlflow.types.schema import AnyType, ColSpec, Schema

    if not model.schema or not model.schema.headers:
        return None
    headers = dict(model.schema.headers)
    if "id" not in headers and needs_id(model):
        # A request may bring an id that training lacked, for exploring.
        headers["id"] = "id"
    required = set(model.schema.inputs)
    return Schema([ColSpec(AnyType(), header, required=name in required) for name, header in headers.items()])


def _output_columns(model: Model) -> "Schema":
    from mlflow.types.schema import ColSpec, Schema

    probabilities = ["chance"]
    if model.classes > 2:
        probabilities = [f"chance_{outcome}" for outcome in model.roles.outcomes]
    return Schema(
        [
            ColSpec("double", "score"),
            ColSpec(_decision_type(model), "decision"),
            *(ColSpec("double", name) for name in probabilities),
            ColSpec("string", "warning"),
        ]
    )


def _decision_type(model: Model) -> str:
    """MLflow's type of a decision. That of a cost table is the name of an action, which may be a label's number."""
    if not model.table:
        return "integer"
    kind = model.actions.written(np.arange(0)).dtype.kind
    return {"i": "long", "u": "long", "f": "double", "b": "boolean"}.get(kind, "string")


def _request_options(model: Model) -> "ParamSchema":
    from mlflow.types.schema import ParamSchema, ParamSpec

    return ParamSchema(
        [
            ParamSpec("costs", "string", model.costs),
            ParamSpec("capacity", "string", model.capacity or "none"),
            ParamSpec("explain", "long", 0),
            # MLflow fills in each default, and without one the size of a call decides whether it is live.
            ParamSpec("live", "boolean", None),
            ParamSpec("explore", "string", "none"),
            ParamSpec("id", "string", ""),
        ]
    )


def _typical_cells(model: Model, data: Dataset) -> dict[str, object]:
    """A typical cell for each feature, and for each other column that the costs or the capacity read."""
    assert model.schema is not None
    columns = list(model.schema.columns)
    values_by_column = split_columns(data.array("val", "x")) if data.is_typed else [np.zeros(1)] * len(columns)

    features = {column.name for column in columns}
    other_names = model.schema.headers.keys() - features - data.roles.baselines.keys()
    for name in sorted(other_names & set(data.amounts)):
        columns.append(Date(name) if name == data.roles.day else Number(name))
        values_by_column.append(data.column("val", name))

    cells: dict[str, object] = {}
    for column, values in zip(columns, values_by_column, strict=True):
        cells[column.name] = column.as_cell(column.typical(values))
    return cells


def _last_time(history: History) -> float | str:
    """The last time of the carried log, as a cell. A row long after that would be refused."""
    clock = history.clock
    last_tick = float(history.log.ticks.max())
    if clock.is_number:
        return last_tick / (clock.milliseconds or 1)
    moment = np.datetime64(int(last_tick), "ms").astype("datetime64[s]")
    return f"{moment}Z" if clock.zones else str(moment)
