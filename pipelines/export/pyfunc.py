"""What `mlflow.pyfunc.load_model` runs. Logged models name this module, so it must stay where it is."""

from typing import Any

import pandas as pd

import wauc


class _Predictor:
    def __init__(self, path: str) -> None:
        self.model = wauc.load_model(path)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return self.model.predict(model_input)


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(path)
