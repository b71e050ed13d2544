"""Fits a deployed model's chances and decision rule to newly labelled rows. Its members stay as they are."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...common.messages import counted
from ...comparison.bootstrap import effective_rows
from ...data.splitting.folds import as_binary
from ...decisions.pricing import PricedRows
from ...decisions.rule import DecisionRule
from ...errors import InputError
from ..model import Model
from ..score_drift import Sample, UsualScores, by_weekday_and_hour
from ..scoring.new_cells import read_days
from .labelled import LaterRows, LaterTable, read_later_rows
from .later_labels import EXPLORE

# With fewer rows of a class, a calibration cannot be fitted. An action with fewer rows need have no label.
_LEAST_ROWS = 10
# With fewer rows of a class, the calibration is rough.
_ENOUGH_ROWS = 100


class Recalibration(NamedTuple):
    """A recalibrated model, with what to tell its user."""

    model: Model
    # What changed, in words.
    summary: str
    warnings: list[str]


def recalibrate_table(model: Model, table: LaterTable) -> Recalibration:
    """Fits the model's chances and decision rule to a table of later rows."""
    later = read_later_rows(model, table, live=False)
    rows = later.labelled_rows
    scores = later.scores[later.labelled]
    _require_labels_of_every_action(model, later)
    warnings = [*later.warnings, *_check_labels(later, rows)]
    # Rows with no label use up capacity too, so all rows set the prices of live decisions.
    rule = DecisionRule.fit(rows, scores, "calibrated").priced(later.rows, later.scores)
    summary = _summary(rows, scores, model.rule, rule)
    card = f"{model.card}\n{summary} The test figures above are from before that.\n" if model.card else ""
    recalibrated = replace(model, rule=rule, usual_scores=_usual_scores(model, rule, later), card=card)
    return Recalibration(recalibrated, " ".join([summary, *later.notes]), warnings)


def _summary(rows: PricedRows, scores: np.ndarray, old_rule: DecisionRule, new_rule: DecisionRule) -> str:
    summary = f"Recalibrated on {counted(len(rows), 'row')}."
    if scores.ndim > 1:
        return summary
    before = rows.mean(old_rule.chances(scores))
    after = rows.mean(new_rule.chances(scores))
    positive = rows.mean(rows.labels)
    return f"{summary} Their mean chance goes from {before:.2%} to {after:.2%}, and {positive:.2%} are positive."


def _usual_scores(model: Model, rule: DecisionRule, later: LaterRows) -> UsualScores:
    """What is usual from now on: the scores of the later rows, and what the new rule flags among them."""
    is_flagged = rule.worth_acting(later.rows, later.scores, model.unflagged)
    sample = Sample(later.scores, is_flagged, later.rows.weights)
    days = read_days(model, later.sheet)
    if days is None:
        return UsualScores.fit([sample])
    return UsualScores.fit([sample, *by_weekday_and_hour(sample, days)])


def _require_labels_of_every_action(model: Model, later: LaterRows) -> None:
    for action in sorted(later.gaps.blind):
        if np.count_nonzero(later.ripe & (later.actions == action)) >= _LEAST_ROWS:
            problem = f"none of {model.actions.rows_that_got(action)} has a label, so their chances cannot be fitted"
            fix = "Label a random share" if action == model.passing else EXPLORE
            raise InputError(f"{later.sheet.path}: {problem}. {fix}")


def _check_labels(later: LaterRows, rows: PricedRows) -> list[str]:
    """Warnings of labels that may give the chances badly. Raises an InputError if they are too few to give them."""
    is_uncommon = as_binary(rows.labels)
    rarer_rows = int(np.bincount(is_uncommon, minlength=2).min())
    if rarer_rows < _LEAST_ROWS:
        problem = f"needs {_LEAST_ROWS} new labelled rows of each class, and one class has {rarer_rows}"
        raise InputError(f"{later.sheet.path}: recalibrating {problem}")
    warnings = []
    if later.gaps.are_unexplained:
        warnings.append("labels depend on the decision, so the chances are right only if each one's are typical of it")
    stands_for = later.gaps.stands_for[later.labelled]
    least_worth = round(min(effective_rows(stands_for[is_uncommon == side]) for side in (0, 1)))
    if least_worth < _ENOUGH_ROWS:
        if least_worth == rarer_rows:
            size = f"has only {rarer_rows} rows"
        else:
            size = f"is worth only {least_worth} rows, with its label weights"
        warnings.append(f"one class {size}, so the new chances are rough")
    return warnings
