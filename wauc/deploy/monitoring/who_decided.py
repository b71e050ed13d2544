"""What a model itself decided about later rows: as their table has it stored, or else as the model would decide now."""

from dataclasses import dataclass, replace

import numpy as np

from ...common.messages import counted
from ...data.roles import LABEL_WEIGHT
from ...data.table.sheet import Sheet
from ...decisions.actions import Decisions
from ...decisions.pricing import PricedRows
from ..scoring.request import Scoring
from .later_labels import LaterLabels
from .written import Written, decision_columns, know_the_labels, written_by


@dataclass(frozen=True)
class ModelDecisions:
    """A model's scores and actions, whatever exploring made of those actions."""

    scores: np.ndarray
    actions: np.ndarray
    # The same as `actions`, but that a heavy row may get a limited action in part.
    decisions: Decisions
    # A mask of the rows that this model's exploring let through.
    explored: np.ndarray


def model_decisions(
    scoring: Scoring,
    sheet: Sheet,
    label: str,
    rows: PricedRows,
    labels: LaterLabels,
    scores: np.ndarray,
    decision_column: np.ndarray,
    notes: list[str],
) -> ModelDecisions:
    """The decisions that count as the model's. Adds to `notes` where they are from.

    `scoring` has just scored the sheet, which gave the `scores` and the `decision_column`.
    """
    anew = _decided_anew(scoring, rows, labels, scores, decision_column)
    written = _stored_output(scoring, sheet, label, rows, labels, anew, notes)
    if written:
        return _with_stored(scoring, sheet, rows, anew, written)
    was_stopped = labels.weights != 1
    if not np.array_equal(was_stopped, anew.actions != scoring.model.passing):
        # The label weights are of another model's exploring.
        return replace(anew, explored=np.zeros(len(sheet), bool))
    return anew


def _decided_anew(
    scoring: Scoring, rows: PricedRows, labels: LaterLabels, scores: np.ndarray, decision_column: np.ndarray
) -> ModelDecisions:
    """The decisions that the model makes now. The label weights show which rows were explored."""
    if scoring.limits:
        actions = scoring.actions_within_capacity()
        decisions = scoring.rule.decide(rows, scores)
    else:
        as_written = scoring.actions.written(np.arange(len(scoring.actions.names)))
        actions = (decision_column[:, None] == as_written).argmax(axis=1)
        decisions = Decisions(actions)
    return ModelDecisions(scores, actions, decisions, explored=labels.weights > 1)


def _stored_output(
    scoring: Scoring,
    sheet: Sheet,
    label: str,
    rows: PricedRows,
    labels: LaterLabels,
    anew: ModelDecisions,
    notes: list[str],
) -> Written | None:
    """What `predict` wrote into the table for this model, unless nothing shows that, or a person has overruled it."""
    written = written_by(scoring.model, sheet, anew.scores, label)
    if written is None:
        columns = decision_columns(scoring.model, sheet, label)
        if columns:
            unproven = f"No column `chance` shows that `predict` wrote {sheet.headers[columns[0]]!r} for this model"
            notes.append(f"{unproven}, so the rows were decided again.")
        return None
    header = sheet.headers[written.column]
    # A nearly perfect model's own decisions would seem to know the labels too.
    differs = (written.actions != anew.actions)[written.rows].any()
    if differs and _was_overruled(scoring, rows, labels, written):
        notes.append(f"The column {header!r} knows more than the model did, so the rows were decided again.")
        return None
    note = f"The decisions are those in the column {header!r}"
    if not written.rows.all():
        note += f", but for {counted(int((~written.rows).sum()), 'row')} that this model had not decided"
    notes.append(f"{note}.")
    return written


def _was_overruled(scoring: Scoring, rows: PricedRows, labels: LaterLabels, written: Written) -> bool:
    """Whether the stored decisions know the labels better than the scores do."""
    passing = scoring.model.passing
    preferences = scoring.rule.preferences_of(rows, written.scores)
    # What stopping a row gains orders the rows as they would be stopped.
    gains = preferences[:, passing] - np.delete(preferences, passing, axis=1).min(axis=1)
    compared = written.rows & labels.labelled & (labels.weights == 1)
    return know_the_labels(written.actions[compared] != passing, rows.labels[compared], gains[compared])


def _with_stored(
    scoring: Scoring, sheet: Sheet, rows: PricedRows, anew: ModelDecisions, written: Written
) -> ModelDecisions:
    """The stored scores and actions where the table has them, with exploring undone; and else those made `anew`."""
    passing = scoring.model.passing
    explored = anew.explored & written.rows
    if LABEL_WEIGHT in sheet.headers and (written.actions[written.rows] == passing).all():
        # Where every stopped row is explored, each label stands only for itself, so the weights cannot show them.
        explored |= written.rows & (anew.actions != passing)
    actions = np.where(written.rows, written.actions, anew.actions)
    actions[explored] = _stopping_actions(scoring, rows, written.scores, anew.actions)[explored]
    decisions = anew.decisions if np.array_equal(actions, anew.actions) else Decisions(actions)
    return ModelDecisions(written.scores, actions, decisions, explored)


def _stopping_actions(scoring: Scoring, rows: PricedRows, scores: np.ndarray, actions_now: np.ndarray) -> np.ndarray:
    """The action that would have stopped each row: its action now or, if that passes it, the cheapest of the others."""
    passing = scoring.model.passing
    preferences = scoring.rule.preferences_of(rows, scores).copy()
    preferences[:, passing] = np.inf
    return np.where(actions_now == passing, preferences.argmin(axis=1), actions_now)
