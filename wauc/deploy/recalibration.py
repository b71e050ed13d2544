"""Fits a deployed model's chances and decision rule to newly labelled rows. Its members stay as they are."""

from dataclasses import replace

import numpy as np

from ..common.messages import counted
from ..data.columns import Date
from ..data.folds import uncommon
from ..data.log import Log
from ..data.table.sheet import Sheet
from ..decisions.rule import DecisionRule
from ..errors import InputError
from .labelled import LaterRows
from .model import Model
from .new_rows import new_rows
from .score_drift import UsualScores, by_weekday_and_hour
from .scoring import Scoring

_LEAST_OF_A_CLASS, _ENOUGH = 10, 100


def recalibrate_sheet(model: Model, sheet: Sheet, label: str | None, log: Log | None) -> tuple[Model, str, list[str]]:
    """The new model, what changed in words, and any warnings."""
    scoring = Scoring(model, log=log, live=False)
    later, unseen = LaterRows.read(scoring, sheet, label), new_rows(model, sheet, None, None).mask
    usable, warnings = later.labelled if unseen is None else later.labelled & unseen, list(later.doubts)
    if seen := int(np.count_nonzero(later.labelled & ~usable)):
        warnings.append(f"left out {counted(seen, 'row')} that the model has learnt from, as it scores those too well")
    if not later.labelled.all():
        warnings.append(
            "some rows have no label. The chances are right only if the labelled ones are typical of their scores"
        )
    all_rows = later.rows
    rows, scores = all_rows.among(np.flatnonzero(usable)), later.scores[usable]
    rarer = int(np.bincount(uncommon(rows.labels), minlength=2).min()) if len(rows) else 0
    if rarer < _LEAST_OF_A_CLASS:
        problem = f"needs {_LEAST_OF_A_CLASS} new labelled rows of each class, and one class has {rarer}"
        raise InputError(f"{sheet.path}: recalibrating {problem}")
    if rarer < _ENOUGH:
        warnings.append(f"one class has only {rarer} rows, so the new chances are rough")
    rule = DecisionRule.fit(rows, scores, "calibrated").priced(all_rows, later.scores)
    summary = f"Recalibrated on {counted(len(rows), 'row')}."
    if scores.ndim == 1:
        before, after = (rows.mean(own.chances(scores)) for own in (model.rule, rule))
        summary += (
            f" Their mean chance goes from {before:.2%} to {after:.2%}, and {rows.mean(rows.labels):.2%} are positive."
        )
    samples = [(later.scores, rule.worth_acting(all_rows, later.scores, model.unflagged), all_rows.weights)]
    if model.roles.day in sheet.headers:
        days = Date(model.roles.day, model.roles.day_first, model.roles.zones).read(sheet)[0]
        samples += by_weekday_and_hour(samples[0], days)
    usual = UsualScores.fit(samples)
    card = model.card and f"{model.card}\n{summary} The test figures above are from before that.\n"
    return replace(model, rule=rule, usual_scores=usual, card=card), summary, warnings
