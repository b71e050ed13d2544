"""What `mlflow.pyfunc.load_model` runs. Logged models name this module, so it must stay where it is."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE

import wauc
from wauc.deploy.scoring.following import FollowedLog
from wauc.deploy.scoring.replies import doubts_by_row
from wauc.deploy.scoring.request import Scoring
from wauc.errors import InputError


class _RefusedError(MlflowException, InputError):
    """MLflow's server gives its caller the message of only its own errors, here with the status 400."""


class _Predictor:
    def __init__(self, path: str) -> None:
        self.model = wauc.load_model(path)
        schema, followed = self.model.schema, os.environ.get("WAUC_HISTORY")
        self.has_vectors = any(column.kind == "embedding" for column in schema.columns) if schema else False
        self.log = (
            FollowedLog(self.model, Path(followed).absolute()) if followed and schema and schema.history else None
        )

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        if isinstance(model_input, pd.DataFrame) and len(model_input) == 1 and not self.has_vectors:
            # MLflow takes columns that are all lists of text for one row.
            if all(isinstance(cell, list) for cell in model_input.iloc[0]):
                model_input = pd.DataFrame(model_input.iloc[0].to_dict())
        try:
            scoring = self._scoring(params or {})
            predicted = self.model.predict_with(scoring, model_input)
        except InputError as error:
            raise _RefusedError(str(error), INVALID_PARAMETER_VALUE) from None
        predicted = predicted.assign(**doubts_by_row(scoring, len(predicted)))
        return predicted.astype({"decision": "int32"}) if predicted.decision.dtype.kind == "i" else predicted

    def _scoring(self, params: dict[str, Any]) -> Scoring:
        # MLflow fills in the model's own costs, whose file the server need not have.
        costs = None if params.get("costs") == self.model.costs else params.get("costs")
        options = {name: params.get(name) for name in ("capacity", "live", "explore", "id")}
        return Scoring(self.model, costs, explain=params.get("explain") or 0, log=self.log, **options)


def _load_pyfunc(path: str) -> _Predictor:
    _serve_csv_as_text()
    return _Predictor(path)


@cache
def _serve_csv_as_text() -> None:
    """MLflow's server fails on a CSV request if a column may have any type, and it has no public hook for that.

    Such requests now reach the model as text, so that 007 and None stay what they are. Others go as they did.
    """
    from mlflow.pyfunc import scoring_server
    from mlflow.types.schema import AnyType

    original = scoring_server.parse_csv_input

    def parse(csv_input: Any, schema: Any = None) -> pd.DataFrame:
        if schema is None or not all(isinstance(column.type, AnyType) for column in schema.inputs):
            return original(csv_input, schema)
        return pd.read_csv(csv_input, dtype=str, keep_default_na=False)

    scoring_server.parse_csv_input = parse
