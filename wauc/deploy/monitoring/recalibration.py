"""Fits a deployed model's chances and decision rule to newly labelled rows. Its members stay as they are."""

from dataclasses import replace

import numpy as np

from ...common.messages import counted
from ...comparison.intervals import effective_rows
from ...data.columns import Date
from ...data.splitting.folds import uncommon
from ...decisions.pricing import PricedRows
from ...decisions.rule import DecisionRule
from ...errors import InputError
from ..model import Model
from ..score_drift import UsualScores, by_weekday_and_hour
from .labelled import EXPLORE, LaterRows, LaterTable, read_later_rows

_LEAST_OF_A_CLASS, _ENOUGH = 10, 100


def recalibrate_table(model: Model, table: LaterTable) -> tuple[Model, str, list[str]]:
    """The new model, what changed in words, and any warnings."""
    later = read_later_rows(model, table, live=False)
    rows, scores = later.judged, later.scores[later.labelled]
    warnings = [*later.warnings, *_doubts_about_labels(model, later, rows)]
    rule = DecisionRule.fit(rows, scores, "calibrated").priced(later.rows, later.scores)
    summary = f"Recalibrated on {counted(len(rows), 'row')}."
    if scores.ndim == 1:
        before, after = (rows.mean(each.chances(scores)) for each in (model.rule, rule))
        summary += (
            f" Their mean chance goes from {before:.2%} to {after:.2%}, and {rows.mean(rows.labels):.2%} are positive."
        )
    samples = [(later.scores, rule.worth_acting(later.rows, later.scores, model.unflagged), later.rows.weights)]
    if model.roles.day in later.sheet.headers:
        days = Date(model.roles.day, model.roles.day_first, model.roles.zones).read(later.sheet)[0]
        samples += by_weekday_and_hour(samples[0], days)
    usual = UsualScores.fit(samples)
    card = model.card and f"{model.card}\n{summary} The test figures above are from before that.\n"
    return replace(model, rule=rule, usual_scores=usual, card=card), " ".join([summary, *later.notes]), warnings


def _doubts_about_labels(model: Model, later: LaterRows, rows: PricedRows) -> list[str]:
    """Refuses labels that cannot give the chances, and warns of those that may give them badly."""
    path, warnings = later.sheet.path, []
    for action in sorted(later.gaps.blind):
        if np.count_nonzero(later.ripe & (later.actions == action)) >= _LEAST_OF_A_CLASS:
            problem = f"none of {model.actions.rows_that_got(action)} has a label, so their chances cannot be fitted"
            raise InputError(f"{path}: {problem}. {EXPLORE if action != model.passing else 'Label a random share'}")
    if later.gaps.are_unexplained:
        warnings.append("labels depend on the decision, so the chances are right only if each one's are typical of it")
    classes = uncommon(rows.labels)
    rarer = int(np.bincount(classes, minlength=2).min())
    if rarer < _LEAST_OF_A_CLASS:
        problem = f"needs {_LEAST_OF_A_CLASS} new labelled rows of each class, and one class has {rarer}"
        raise InputError(f"{path}: recalibrating {problem}")
    stands_for = later.gaps.stands_for[later.labelled]
    worth = round(min(effective_rows(stands_for[classes == label]) for label in (0, 1)))
    if worth < _ENOUGH:
        size = f"has only {rarer} rows" if worth == rarer else f"is worth only {worth} rows, with its label weights"
        warnings.append(f"one class {size}, so the new chances are rough")
    return warnings
