"""A scorecard's points, as a table."""

from itertools import groupby

import numpy as np
import pandas as pd
from scipy.special import logit

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...comparison.store import WEIGHTS
from ...data.columns import Column
from ...data.encoding import Bands, Encoding, OneHot, SpecialCodes, Step
from ...data.precision import as_written
from ...data.segments import band_names
from ...models.fitted import Fitted, split_folds
from ...models.spec import ModelSpec
from .frames import titled

# Twenty points double the odds.
_POINTS_PER_LOGIT = 20 / np.log(2)
# What the table calls the band of empty cells.
_EMPTY = "(blank)"


def scorecard_points(comparison: Comparison, result: Result) -> pd.DataFrame | None:
    """The points of the model that is deployed if this scorecard wins. None if its weights were not kept.

    A row's points add up to the logit of its calibrated chance.
    """
    schema = comparison.data.schema
    trial = comparison.refits(result).get(result.best_trial, result.best_trial)
    if schema is None or not comparison.store.is_whole(WEIGHTS, trial):
        return None
    folds = split_folds(comparison.store.tensors(WEIGHTS, trial))
    encoding = Fitted(ModelSpec.from_json(comparison.records[trial].model), folds[0]).encoding
    assert encoding is not None
    slopes = np.mean([fold["slopes"] for fold in folds], axis=0)
    offset = np.mean([fold["offset"] for fold in folds], axis=0)[0]

    # Both calibrations are linear in the logit, so together they scale it and shift it.
    member_calibration = comparison.calibrations(result.finals[0])[0]
    rule_calibration = result.rule.calibration
    scale = member_calibration.slope * rule_calibration.slope
    shift = logit(rule_calibration.chances(member_calibration.chances(np.array([0.5]))))[0]
    base = float(shift + scale * offset)

    rows = []
    start = 0
    for number, steps_of_column in groupby(encoding.steps, lambda step: step.column):
        steps = list(steps_of_column)
        end = start + Encoding(steps).width
        column = schema.columns[number]
        header = schema.headers.get(column.name, column.name)
        logits = _logits_by_band(column, steps, scale * slopes[start:end])
        start = end
        # Each column's best band gets no points, as on a card for a loan officer.
        least = min(logits.values())
        base += least
        for band, band_logit in logits.items():
            rows.append({"column": header, "band": band, "points": _POINTS_PER_LOGIT * (band_logit - least)})

    every_row = {"column": "every row", "band": "", "points": _POINTS_PER_LOGIT * base}
    title = f"{result.name}: a row's points add up. 0 is even odds, and each 20 more double them"
    return titled(title, [every_row, *rows], whole=True)


def _logits_by_band(column: Column, steps: list[Step], slopes: np.ndarray) -> dict[str, float]:
    """What each category or band of a column adds to the logit, from the slopes of that column's encoding."""
    step, *steps_of_codes = steps
    if isinstance(step, OneHot):
        names = [column.as_cell(code) or _EMPTY for code in step.codes]
        return dict(zip([*names, "(any other)"], slopes.tolist(), strict=True))
    assert isinstance(step, Bands)
    names = band_names(step.edges) if step.edges else ["any"]
    # Each edge that a value passes adds its slope.
    sums = np.append(0, np.cumsum(slopes[: len(step.edges)]))
    logits = dict(zip(names, sums.tolist(), strict=True))

    def logit_of(value: float) -> float:
        features = np.concatenate([each(np.array([value]))[0] for each in steps])
        return float(features @ slopes)

    for codes in steps_of_codes:
        assert isinstance(codes, SpecialCodes)
        for code, written in zip(codes.codes, as_written(np.array(codes.codes)), strict=True):
            logits[f"code {written:.15g}"] = logit_of(code)
    if step.flags_missing:
        logits[_EMPTY] = logit_of(np.nan)
    return logits
