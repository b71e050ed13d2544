"""What `mlflow.pyfunc.load_model` runs."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wauc.errors import InputError

from ..config.datasets import Dialect
from ..data.table.sheet import Sheet
from .model import ExportedModel
from .scoring import decision_rule, score_images, score_sheet


class _Predictor:
    def __init__(self, model: ExportedModel) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """A data frame; or for images their paths, or an array of (images, channels, height, width) from 0 to 255."""
        model, sheet = self.model, None
        if not model.takes_images:
            sheet = _as_sheet(pd.DataFrame(model_input), Dialect(missing=model.encoder["missing"]))
            scores = score_sheet(model, sheet)
        elif (images := np.asarray(model_input)).dtype.kind in "OU":
            scores = score_images(model, [Path(path) for path in images.flatten()])
        elif list(images.shape[1:]) == model.shape:
            scores = model.scores(images)
        else:
            raise InputError(f"expected images of shape (n, {', '.join(map(str, model.shape))}), got {images.shape}")
        decisions = decision_rule(model, None)[0](scores, sheet)
        index = model_input.index if isinstance(model_input, pd.DataFrame) else None
        return pd.DataFrame({"score": scores, "decision": decisions.astype(np.int8)}, index)


def _as_sheet(frame: pd.DataFrame, dialect: Dialect) -> Sheet:
    if frame.empty:
        raise InputError("the data frame has no rows")
    # A column of mixed objects has no Arrow type, but it does have a text.
    frame = frame.astype({name: "string" for name, kind in frame.dtypes.items() if kind == np.dtype(object)})
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return Sheet(table, [(Path("the data frame"), np.arange(1, len(frame) + 1))], dialect)


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(ExportedModel.load(Path(path)))
