"""What `mlflow.pyfunc.load_model` runs. Logged models name this module, so it must stay where it is."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE

import wauc
from wauc.common.names import normal_name
from wauc.data.schema import Schema
from wauc.data.table import request_bodies
from wauc.data.table.frames import read_frame
from wauc.data.table.sheet import Sheet
from wauc.deploy.arguments import RowsLike
from wauc.deploy.scoring.following import FollowedLog
from wauc.deploy.scoring.replies import doubts_by_row
from wauc.deploy.scoring.request import Scoring
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

# By NumPy's kind: the type of a cost table's decisions, where those are a label's numbers.
_DECISION_TYPES = {"i": "int64", "u": "int64", "f": "float64"}


class _RefusedError(MlflowException, InputError):
    """A request that the model refuses.

    MLflow's server gives its caller the message of only its own errors, here with the status 400.
    """


@dataclass(frozen=True)
class _Body:
    """The rows of a request as they were sent, until it is known which model reads them."""

    # A file's suffix, or the key under which a JSON request has its rows.
    layout: str
    content: Any
    parse_as_mlflow_does: Callable[[], Any]

    def __str__(self) -> str:
        """What MLflow's message of a refusal calls the rows."""
        return "the request"


class _Predictor:
    """A saved model, as MLflow calls one."""

    def __init__(self, path: str) -> None:
        self.model = wauc.load_model(path)
        schema = self.model.schema
        self.log: FollowedLog | None = None
        log_path = os.environ.get("WAUC_HISTORY")
        if log_path and schema and schema.history:
            self.log = FollowedLog(self.model, Path(log_path).absolute())

    def predict(self, model_input: RowsLike | _Body, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """What `Model.predict` gives under the options in `params`, with the request's doubts as further columns."""
        try:
            scoring = self._scoring(params or {})
            predicted = self.model.predict_with(scoring, self._rows(model_input))
        except InputError as error:
            raise _RefusedError(str(error), INVALID_PARAMETER_VALUE) from None
        if predicted.empty:
            predicted = predicted.assign(warning="")
        else:
            predicted = predicted.assign(**doubts_by_row(scoring, len(predicted)))
        # The types that the signature declares.
        decision_type = _DECISION_TYPES.get(predicted.decision.dtype.kind) if scoring.table else "int32"
        return predicted.astype({"decision": decision_type}) if decision_type else predicted

    def _rows(self, model_input: RowsLike | _Body) -> RowsLike | Sheet:
        schema = self.model.schema
        if schema is None:
            return model_input.parse_as_mlflow_does() if isinstance(model_input, _Body) else model_input
        if isinstance(model_input, _Body):
            return _read_body(model_input, schema, self.model.dialect)
        if isinstance(model_input, dict) and _is_one_row(model_input, schema):
            return read_frame([model_input], self.model.dialect)
        return model_input

    def _scoring(self, params: dict[str, Any]) -> Scoring:
        costs = params.get("costs")
        if costs == self.model.costs:
            # MLflow fills in the model's own costs, whose file the server need not have.
            costs = None
        return Scoring(
            self.model,
            costs,
            capacity=params.get("capacity"),
            explain=params.get("explain") or 0,
            log=self.log,
            live=params.get("live"),
            explore=params.get("explore"),
            id=params.get("id"),
        )


def _read_body(body: _Body, schema: Schema, dialect: Dialect) -> Sheet:
    """The rows of a request to a table's model. `inputs` and `instances` may hold columns, records or lists."""
    match body.layout, body.content:
        case ".csv" | ".parquet" as suffix, content:
            return request_bodies.read_file_body(content, suffix, dialect, schema.inputs)
        case "dataframe_split", split:
            return request_bodies.read_split(split, dialect)
        case _, dict() as row if _is_one_row(row, schema):
            return request_bodies.read_records([row], dialect)
        case _, dict() as columns:
            return request_bodies.read_columns(columns, dialect)
        case _, [first, *_] as rows if not isinstance(first, dict):
            names = schema.inputs if len(schema.inputs) == 1 and not isinstance(first, list) else []
            return request_bodies.read_split({"columns": names, "data": rows}, dialect)
    return request_bodies.read_records(body.content, dialect)


def _is_one_row(cells_by_name: dict[str, Any], schema: Schema) -> bool:
    """Whether a dict has one cell for each column, and not all of that column's cells."""
    values = list(cells_by_name.values())
    if not all(map(pd.api.types.is_list_like, values)):
        return True
    objects = [name for name, value in cells_by_name.items() if isinstance(value, dict)]
    if objects:
        # pandas writes each column as an object with a key for each row.
        return len(objects) < len(values) or {*map(normal_name, map(str, objects))}.isdisjoint(schema.inputs)
    has_only_vectors = all(column.kind == "embedding" for column in schema.columns)
    return has_only_vectors and all(pd.api.types.is_number(cell) for value in values for cell in value)


def _load_pyfunc(path: str) -> _Predictor:
    """Opens the model in a folder. MLflow calls this function by its name."""
    _keep_bodies_whole()
    _pass_rows_unchanged()
    return _Predictor(path)


def _is_ours(metadata: Any) -> bool:
    """Whether MLflow's description is that of a model which this module loads."""
    flavor = getattr(metadata, "flavors", {}).get("python_function", {})
    return flavor.get("loader_module") == __name__


@cache
def _keep_bodies_whole() -> None:
    """Has MLflow's parsers of requests give a `_Body`. MLflow has no public hook for that.

    They would make a data frame, whose guessed types round long ids and turn 007 into 7. Those of CSV and Parquet are
    not told which model a request is for, so `_pass_rows_unchanged` has them parse it later for any other model.
    """
    from mlflow.pyfunc import scoring_server

    parse_csv = scoring_server.parse_csv_input
    parse_parquet = scoring_server.parse_parquet_input
    parse_json = scoring_server._parse_json_data

    def keep_csv(csv_input: IO[str] | str, schema: Any = None) -> _Body:
        # `mlflow models predict` gives a path.
        content = Path(csv_input).read_bytes() if isinstance(csv_input, str) else csv_input.read().encode()
        return _Body(".csv", content, partial(parse_csv, BytesIO(content), schema))

    def keep_parquet(parquet_input: IO[bytes]) -> _Body:
        content = parquet_input.read()
        return _Body(".parquet", content, partial(parse_parquet, BytesIO(content)))

    def keep_json(data: str | bytes, metadata: Any, input_schema: Any) -> Any:
        if not _is_ours(metadata):
            return parse_json(data, metadata, input_schema)
        try:
            request = request_bodies.decode_json(data)
        except InputError as error:
            raise _RefusedError(str(error), INVALID_PARAMETER_VALUE) from None
        layouts = scoring_server.SUPPORTED_FORMATS.intersection(request) if isinstance(request, dict) else set()
        if len(layouts) != 1:
            # MLflow's message names the layouts.
            return parse_json(data, metadata, input_schema)
        (layout,) = layouts
        body = _Body(layout, request[layout], lambda: parse_json(data, metadata, input_schema).data)
        return scoring_server.ParsedJsonInput(body, request.get("params"), is_unified_llm_input=False)

    scoring_server.parse_csv_input = keep_csv
    scoring_server.parse_parquet_input = keep_parquet
    scoring_server._parse_json_data = keep_json


@cache
def _pass_rows_unchanged() -> None:
    """Has MLflow give our models their rows as they came. Any other model gets what it always did.

    To enforce a signature, MLflow would drop the columns that are spelt otherwise, and guess the others' types anew.
    """
    from mlflow.pyfunc import PyFuncModel, _validate_params

    predict_as_mlflow_does = PyFuncModel._predict

    def predict(self: PyFuncModel, data: Any, params: dict[str, Any] | None = None) -> Any:
        if _is_ours(self.metadata):
            return self._predict_fn(data, params=_validate_params(params, self.metadata))
        if isinstance(data, _Body):
            data = data.parse_as_mlflow_does()
        return predict_as_mlflow_does(self, data, params)

    PyFuncModel._predict = predict  # type: ignore[method-assign]
