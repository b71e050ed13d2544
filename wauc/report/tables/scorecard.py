"""A scorecard's points, as a table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import logit

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...comparison.store import WEIGHTS
from ...data.columns import Column
from ...data.encoding import Bands, OneHot, Step
from ...data.segments import band_names
from ...models.fitted import Fitted, split_folds
from ...models.spec import ModelSpec
from .frames import titled

# Twenty points double the odds.
_POINTS = 20 / np.log(2)


def scorecard_points(comparison: Comparison, result: Result) -> pd.DataFrame | None:
    """Of the model that is deployed if it wins. A row's points add up to the logit of its calibrated chance."""
    trial, schema = result.finals[0][0], comparison.data.schema
    trial = comparison.refits(result).get(trial, trial)
    if schema is None or not comparison.store.is_whole(WEIGHTS, trial):
        return None
    folds = split_folds(comparison.store.tensors(WEIGHTS, trial))
    encoding = Fitted(ModelSpec.from_json(comparison.records[trial].model), folds[0]).encoding
    assert encoding is not None
    slopes, offset = (np.mean([fold[name] for fold in folds], axis=0) for name in ("slopes", "offset"))
    own, final = comparison.calibrations(result.finals[0])[0], result.rule.calibration
    scale, start, rows = own.slope * final.slope, 0, []
    base = float(logit(final.chances(own.chances(np.array([0.5]))))[0] + scale * offset[0])
    for step in encoding.steps:
        column = schema.columns[step.column]
        bands = dict(_bands(column, step, scale * slopes[start : start + step.width]))
        # Each column's best band gets no points, as on a card for a loan officer.
        least, start = min(bands.values()), start + step.width
        header, base = schema.headers.get(column.name, column.name), base + least
        rows += [{"column": header, "band": band, "points": _POINTS * (it - least)} for band, it in bands.items()]
    rows.insert(0, {"column": "every row", "band": "", "points": _POINTS * base})
    frame = titled(f"{result.name}: a row's points add up. 0 is even odds, and each 20 more double them", rows)
    frame.attrs["whole"] = True
    return frame


def _bands(column: Column, step: Step, slopes: np.ndarray) -> Iterator[tuple[str, float]]:
    if isinstance(step, OneHot):
        names = [column.as_cell(code) or "(blank)" for code in step.codes]
        yield from zip([*names, "(any other)"], slopes.tolist(), strict=True)
    elif isinstance(step, Bands):
        names = band_names(step.edges) if step.edges else ["any"]
        yield from zip(names, np.append(0, np.cumsum(slopes[: len(step.edges)])).tolist(), strict=True)
        if step.flags_missing:
            yield "(blank)", float(step(np.array([np.nan]))[0] @ slopes)
