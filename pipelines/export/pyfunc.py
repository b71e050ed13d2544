"""What `mlflow.pyfunc.load_model` runs. Logged models name this module, so it must stay where it is."""

from functools import cache
from typing import Any

import pandas as pd

import wauc
from wauc.deploy.scoring import Scoring


class _Predictor:
    def __init__(self, path: str) -> None:
        self.model = wauc.load_model(path)
        self.has_vectors = (
            any(column.kind == "embedding" for column in self.model.schema.columns) if self.model.schema else False
        )

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        if isinstance(model_input, pd.DataFrame) and len(model_input) == 1 and not self.has_vectors:
            # MLflow takes columns that are all lists of text for one row.
            if all(isinstance(cell, list) for cell in model_input.iloc[0]):
                model_input = pd.DataFrame(model_input.iloc[0].to_dict())
        costs, capacity, explain = ((params or {}).get(name) for name in ("costs", "capacity", "explain"))
        # MLflow fills in the model's own costs, whose file the server need not have.
        costs = None if costs == self.model.costs else costs
        scoring = Scoring(self.model, costs, capacity, explain or 0, live=(params or {}).get("live"))
        predicted = self.model.predict_with(scoring, model_input)
        # A server's warnings do not reach its caller.
        if unreadable := scoring.tally.unreadable:
            predicted["unreadable"] = [", ".join(unreadable.get(row, ())) for row in range(len(predicted))]
        return predicted.astype({"decision": "int32"}) if predicted.decision.dtype.kind == "i" else predicted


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
