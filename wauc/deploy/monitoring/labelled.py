"""The one reader of a deployed model's later rows: which are new, which labels are ripe, and who decided."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...common.messages import counted
from ...comparison.label_gaps import LabelGaps
from ...data.counts import is_table_of_counts
from ...data.history.log import Log
from ...data.history.ripeness import READ_LATER, ripe_rows
from ...data.roles import LABEL_WEIGHT
from ...data.splitting.assignment import given_label_weights, read_weights
from ...data.table.labels import read_later_classes, read_later_labels
from ...data.table.sheet import Sheet
from ...decisions.actions import Decisions
from ...decisions.costs import Costs
from ...decisions.pricing import PricedRows
from ...errors import InputError
from ..parts import ModelParts
from ..scoring.request import Scoring
from .new_rows import new_rows, row_times
from .written import Written, decision_columns, know_the_labels, written_by

# Stopped rows with no positive among them have lost their labels, if their chances expect this many.
_SURELY_SOME = 20
EXPLORE = "Let a random share of the stopped rows through with `predict --explore`, and keep its column label_weight"


@dataclass(frozen=True)
class LaterTable:
    """A table of later rows, with what the user says of it. None keeps what the model had in training."""

    sheet: Sheet
    label: str | None = None
    # When the labels were read. By default, at the last row's time.
    as_of: str | None = None
    id_column: str | None = None
    log: Log | None = None


@dataclass(frozen=True)
class LaterRows:
    """The rows of a later table that are new to a model. All of them take up room, with or without a label."""

    scoring: Scoring
    sheet: Sheet
    # A row that is not `labelled` has the label 0.
    rows: PricedRows
    scores: np.ndarray
    chances: np.ndarray
    # The model's own, whatever exploring made of them. Unlike `actions`, `decisions` may give a heavy row a part.
    actions: np.ndarray
    decisions: Decisions
    # Masks of the rows that are as old as the label delay, that have a label which counts, and that were explored.
    ripe: np.ndarray
    labelled: np.ndarray
    explored: np.ndarray
    gaps: LabelGaps
    notes: list[str]
    warnings: list[str]

    @property
    def judged(self) -> PricedRows:
        """The labelled rows, weighted by what they stand for."""
        some = self.rows.among(np.flatnonzero(self.labelled))
        return replace(some, weights=some.weights * self.gaps.stands_for[self.labelled])

    def real_rows(self, among: np.ndarray) -> np.ndarray:
        """How many real rows each one of a mask is itself, whatever its label stands for."""
        weights = self.scoring.weights(self.sheet)
        return among * (1.0 if weights is None else weights)


@dataclass(frozen=True)
class _Labels:
    codes: np.ndarray
    # As a history takes them: 1, 0, or NaN for a row that has no label which counts.
    known: np.ndarray
    weights: np.ndarray
    ripe: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Labels":
        return _Labels(self.codes[rows], self.known[rows], self.weights[rows], self.ripe[rows])

    @property
    def labelled(self) -> np.ndarray:
        return ~np.isnan(self.known)


def read_later_rows(model: ModelParts, table: LaterTable, live: bool, capacity: Any = None) -> LaterRows:
    """The new rows, with the decisions that `predict` stored for them, or else with those that it would make now."""
    label = table.label or model.roles.label
    if model.promise is None or model.schema is None or not label:
        raise InputError("this needs the model of a table of yours, as this version exports it. Run `dvc repro`")
    notes, warnings, ticks = list[str](), list[str](), row_times(model, table.sheet)
    is_new = _new_rows(model, table, ticks, notes)
    all_labels = _read_labels(model, table, label, _ripe_rows(model, table, ticks, is_new, notes), warnings)
    if table.as_of and ticks is not None and (delay := model.roles.label_delay):
        # Still later rows would look back on labels that were not read.
        is_new &= ticks <= delay.after(ticks[all_labels.ripe]).max()
    labels, sheet = all_labels[is_new], table.sheet.filter(is_new)
    if not labels.labelled.any():
        raise InputError(f"{sheet.path}: none of the {counted(len(sheet), 'new row')} has a label in {label!r}")

    scoring = Scoring(model, capacity=capacity, log=table.log, live=live)
    sheet.recent = scoring.look_back(table.sheet, all_labels.known, is_new)
    scores, predicted = scoring.add_with_scores(sheet)
    rows, label_weights = _priced(scoring, sheet, labels)
    actions = _as_actions(model, scoring.within_capacity() if scoring.limits else predicted["decision"])
    decisions = scoring.rule.decide(rows, scores) if scoring.limits else Decisions(actions)

    explored = labels.weights > 1
    if written := _stored_output(scoring, sheet, label, rows, labels, scores, notes):
        scores = written.scores
        explored &= written.rows
        if LABEL_WEIGHT in sheet.headers and (written.actions[written.rows] == model.passing).all():
            # Where every row is explored, each label stands only for itself.
            explored |= written.rows & (actions != model.passing)
        taken = np.where(written.rows, written.actions, actions)
        taken[explored] = _action_if_not_explored(scoring, rows, scores, actions)[explored]
        if not np.array_equal(taken, actions):
            actions, decisions = taken, Decisions(taken)
    elif not np.array_equal(labels.weights != 1, actions != model.passing):
        # Another model has explored.
        explored[:] = False

    chances = model.rule.chances(scores)
    _require_labels_of_stopped_rows(model, sheet, labels, actions, chances)
    gaps = LabelGaps.of(rows, actions, labels.ripe, labels.labelled, label_weights)
    masks = labels.ripe, labels.labelled, explored & labels.labelled
    return LaterRows(scoring, sheet, rows, scores, chances, actions, decisions, *masks, gaps, notes, warnings)


def _new_rows(model: ModelParts, table: LaterTable, ticks: np.ndarray | None, notes: list[str]) -> np.ndarray:
    found, path = new_rows(model, table.sheet, ticks, table.id_column), table.sheet.path
    if found.doubt:
        fix = "Give only the new rows"
        if found.told_by != "id":
            fix += "; or name each row's id with --id, as when the model was trained"
        raise InputError(f"{path}: it is not clear which rows are new to the model, as {found.doubt}. {fix}")
    old = "from the time of training" if found.told_by == "time" else "that the model has learnt from"
    if not found.mask.any():
        raise InputError(f"{path} has no row that is new to the model, only rows {old}. Give later rows")
    if not found.mask.all():
        notes.append(f"Left out {counted(int((~found.mask).sum()), 'row')} {old}.")
    return found.mask


def _ripe_rows(
    model: ModelParts, table: LaterTable, ticks: np.ndarray | None, is_new: np.ndarray, notes: list[str]
) -> np.ndarray:
    delay = model.roles.label_delay
    if delay is None or ticks is None:
        if table.as_of:
            raise InputError("--as-of needs a model that was trained with --time")
        return np.ones(len(is_new), bool)
    ripe = ripe_rows(delay, ticks, table.as_of, table.sheet.dialect, notes)
    if not ripe[is_new].any():
        raise InputError(f"every row that is new to the model is younger than the label delay of {delay}. {READ_LATER}")
    return ripe


def _read_labels(model: ModelParts, table: LaterTable, label: str, ripe: np.ndarray, warnings: list[str]) -> _Labels:
    """The cell of a row that is young, or that was stopped, is not read."""
    sheet, roles = table.sheet, model.roles
    weights = np.nan_to_num(given_label_weights(sheet), nan=1)
    counts = ripe & (weights > 0)
    counting = sheet.filter(counts)
    labelled, positive, doubts = read_later_labels(counting, label, roles.positive, roles.classes)
    warnings += doubts
    codes, known = np.zeros(len(sheet), np.int8), np.full(len(sheet), np.nan)
    codes[counts] = read_later_classes(counting, label, roles.outcomes) if model.classes > 2 else positive
    known[counts] = np.where(labelled, positive, np.nan)
    return _Labels(codes, known, weights, ripe)


def _priced(scoring: Scoring, sheet: Sheet, labels: _Labels) -> tuple[PricedRows, np.ndarray]:
    """The rows with their costs, and their label weights."""
    model, labelled, label_weights = scoring.model, labels.labelled, labels.weights
    assert model.schema is not None
    assert model.promise is not None
    weights, are_counts = np.ones(len(sheet)), False
    if model.roles.weight in sheet.headers:
        weights = read_weights(sheet, model.roles.weight)
        identities = model.schema.identities(scoring.as_given(sheet))
        are_counts = is_table_of_counts(identities[labelled], labels.codes[labelled], weights[labelled])
    if label_weights.all():
        # The stopped rows are not in the table, so the explored ones stand for them in every way.
        weights, label_weights = weights * label_weights, np.ones(len(sheet))
    row_costs = scoring.row_costs(model.schema.as_spelt_in(sheet), sheet)
    costs = Costs(model.costs, model.promise.cost_set, scoring.per_row(sheet), scoring.limits, model.table)
    rows = PricedRows(costs, labels.codes, row_costs, weights, queues=scoring.queues(), are_counts=are_counts)
    return rows, label_weights


def _as_actions(model: ModelParts, decisions: np.ndarray) -> np.ndarray:
    """The numbers of the actions in the column `decision`."""
    return (decisions[:, None] == model.actions.written(np.arange(len(model.actions.names)))).argmax(axis=1)


def _stored_output(
    scoring: Scoring, sheet: Sheet, label: str, rows: PricedRows, labels: _Labels, scores: np.ndarray, notes: list[str]
) -> Written | None:
    """What `predict` wrote into the table for this model. Notes whose decisions count."""
    model = scoring.model
    written = written_by(model, sheet, scores, label)
    if written is None:
        for column in decision_columns(model, sheet, label)[:1]:
            unproven = f"No column `chance` shows that `predict` wrote {sheet.headers[column]!r} for this model"
            notes.append(f"{unproven}, so the rows were decided again.")
        return None
    header, compared = sheet.headers[written.column], written.rows & labels.labelled & (labels.weights == 1)
    # The rows in the order in which they would be stopped.
    preferences = scoring.rule.preferences_of(rows, written.scores)
    urgency = preferences[:, model.passing] - np.delete(preferences, model.passing, axis=1).min(axis=1)
    if know_the_labels(written.actions[compared] != model.passing, rows.labels[compared], urgency[compared]):
        notes.append(f"The column {header!r} knows more than the model did, so the rows were decided again.")
        return None
    others = counted(int((~written.rows).sum()), "row")
    but = "" if written.rows.all() else f", but for {others} that this model had not decided"
    notes.append(f"The decisions are those in the column {header!r}{but}.")
    return written


def _action_if_not_explored(scoring: Scoring, rows: PricedRows, scores: np.ndarray, again: np.ndarray) -> np.ndarray:
    """An explored row was to be stopped. If deciding `again` passes it, it gets the cheapest of the other actions."""
    preferences, passing = scoring.rule.preferences_of(rows, scores).copy(), scoring.model.passing
    preferences[:, passing] = np.inf
    return np.where(again == passing, preferences.argmin(axis=1), again)


def _require_labels_of_stopped_rows(
    model: ModelParts, sheet: Sheet, labels: _Labels, actions: np.ndarray, chances: np.ndarray
) -> None:
    """Refuses a table in which the labels that were hidden have been filled in as negatives."""
    stopped = labels.labelled & (actions != model.passing)
    if chances.ndim == 2 or labels.codes[stopped].any() or not labels.codes.any():
        return
    if (expected := chances[stopped].sum()) >= _SURELY_SOME:
        problem = f"none of the {counted(int(stopped.sum()), 'row')} that the model stops is positive"
        cause = f"where it expects {expected:,.0f}. If stopping a row hides its label, leave that blank"
        raise InputError(f"{sheet.path}: {problem}, {cause}. {EXPLORE}")
