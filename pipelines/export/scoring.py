"""Scores and decisions for new rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from wauc.errors import InputError

from ..data.costing import RowCosts, read_cost_set
from ..data.images import read_image
from ..data.table.cost_file import read_amounts
from ..data.table.encoder import Encoder
from ..data.table.sheet import Sheet
from .model import ExportedModel
from .writer import expected_cost

_IMAGE_CHUNK = 256
# From scores, and the table that they belong to if there is one, to decisions.
Decide = Callable[[np.ndarray, Sheet | None], np.ndarray]


def score_sheet(model: ExportedModel, sheet: Sheet) -> np.ndarray:
    encoder = Encoder.from_json(model.encoder)
    values, size = encoder.read(sheet), encoder.chunk_rows
    chunks = (encoder.encode(values, slice(start, start + size)) for start in range(0, len(sheet), size))
    return np.concatenate([model.scores(rows) for rows in chunks])


def score_images(model: ExportedModel, paths: list[Path]) -> np.ndarray:
    chunks = (paths[start : start + _IMAGE_CHUNK] for start in range(0, len(paths), _IMAGE_CHUNK))
    return np.concatenate([model.scores(np.stack([read_image(path, model.shape) for path in it])) for it in chunks])


def decision_rule(model: ExportedModel, spec: str | None) -> tuple[Decide, str]:
    """The rule, and a sentence that states it. Without `spec`, the costs are those of the model's study."""
    if spec in (None, model.costs) and model.threshold is not None:
        threshold, basis = float(model.threshold), model.costs
    elif per_row := RowCosts.parse(spec or model.costs):
        if not per_row.known:
            raise InputError("amounts that are known only afterwards cannot decide a row; add those costs to the study")
        stated = f"Deciding row by row: a miss costs {per_row.miss}, a false alarm {per_row.alarm}"
        return partial(_by_row, model, per_row), stated
    else:
        costs = read_cost_set(str(spec), Path(str(spec)))
        threshold, basis = model.threshold_at(expected_cost(costs)), costs.description
    return lambda scores, _: scores > threshold, f"Flagging scores above {threshold:.6g}, for the costs: {basis}"


def _by_row(model: ExportedModel, costs: RowCosts, scores: np.ndarray, sheet: Sheet | None) -> np.ndarray:
    if sheet is None:
        raise InputError("per-row costs need a table, and images have no columns")
    return model.decide_by_row(scores, costs, partial(read_amounts, sheet))
