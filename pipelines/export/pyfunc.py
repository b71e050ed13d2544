"""What `mlflow.pyfunc.load_model` runs. Logged models name this module, so it must stay where it is."""

import os
from functools import cache
from pathlib import Path
from typing import IO, Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE

import wauc
from wauc.deploy.arguments import RowsLike
from wauc.deploy.scoring.following import FollowedLog
from wauc.deploy.scoring.replies import doubts_by_row
from wauc.deploy.scoring.request import Scoring
from wauc.errors import InputError


class _RefusedError(MlflowException, InputError):
    """A request that the model refuses.

    MLflow's server gives its caller the message of only its own errors, here with the status 400.
    """


class _Predictor:
    """A saved model, as MLflow calls one."""

    def __init__(self, path: str) -> None:
        self.model = wauc.load_model(path)
        schema = self.model.schema
        self._has_vectors = schema is not None and any(column.kind == "embedding" for column in schema.columns)
        self.log: FollowedLog | None = None
        log_path = os.environ.get("WAUC_HISTORY")
        if log_path and schema and schema.history:
            self.log = FollowedLog(self.model, Path(log_path).absolute())

    def predict(self, model_input: RowsLike, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """What `Model.predict` gives under the options in `params`, with the request's doubts as further columns."""
        rows = self._unfolded(model_input)
        try:
            scoring = self._scoring(params or {})
            predicted = self.model.predict_with(scoring, rows)
        except InputError as error:
            raise _RefusedError(str(error), INVALID_PARAMETER_VALUE) from None
        predicted = predicted.assign(**doubts_by_row(scoring, len(predicted)))
        if predicted.decision.dtype.kind == "i":
            # The type that the signature declares.
            return predicted.astype({"decision": "int32"})
        return predicted

    def _unfolded(self, model_input: RowsLike) -> RowsLike:
        """The rows that were sent. MLflow takes columns that are all lists of text for the cells of a single row."""
        if not isinstance(model_input, pd.DataFrame) or len(model_input) != 1 or self._has_vectors:
            return model_input
        cells = model_input.iloc[0]
        if all(isinstance(cell, list) for cell in cells):
            return pd.DataFrame(cells.to_dict())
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


def _load_pyfunc(path: str) -> _Predictor:
    """Opens the model in a folder. MLflow calls this function by its name."""
    _serve_csv_as_text()
    return _Predictor(path)


@cache
def _serve_csv_as_text() -> None:
    """Has MLflow's server pass CSV requests to our models as text, so that 007 and None stay what they are.

    The server fails on a CSV request if a column may have any type, and it has no public hook for that. Requests to
    other models go as they did.
    """
    from mlflow.pyfunc import scoring_server
    from mlflow.types.schema import AnyType

    parse_as_mlflow_does = scoring_server.parse_csv_input

    def parse(csv_input: IO[str], schema: Any = None) -> pd.DataFrame:
        if schema is None or not all(isinstance(column.type, AnyType) for column in schema.inputs):
            return parse_as_mlflow_does(csv_input, schema)
        return pd.read_csv(csv_input, dtype=str, keep_default_na=False)

    scoring_server.parse_csv_input = parse
