"""The one reader of a deployed model's later rows: which are new, which labels are ripe, and who decided."""

from dataclasses import dataclass, replace

import numpy as np

from ...common.messages import counted
from ...comparison.label_gaps import LabelGaps
from ...data.counts import is_table_of_counts
from ...data.history.log import Log
from ...data.history.ripeness import READ_LATER, ripe_rows
from ...data.splitting.assignment import read_weights
from ...data.table.sheet import Sheet
from ...decisions.actions import Decisions
from ...decisions.costs import Costs
from ...decisions.pricing import PricedRows
from ...errors import InputError
from ..arguments import CapacityLike
from ..parts import ModelParts
from ..scoring.fields import with_known_fields
from ..scoring.new_cells import read_row_weights
from ..scoring.request import Scoring
from .later_labels import LaterLabels, read_labels, require_labels_of_stopped_rows
from .new_rows import new_rows, row_times
from .who_decided import model_decisions


@dataclass(frozen=True)
class LaterTable:
    """A table of later rows, with what the user says of it. None keeps what the model had in training."""

    sheet: Sheet
    label: str | None = None
    # When the labels were read. By default, at the last row's time.
    as_of: str | None = None
    id_column: str | None = None
    log: Log | None = None


@dataclass(frozen=True, kw_only=True)
class LaterRows:
    """The rows of a later table that are new to a model. All of them use up capacity, with or without a label."""

    scoring: Scoring
    sheet: Sheet
    # A row that is not `labelled` has the label 0 here.
    rows: PricedRows
    scores: np.ndarray
    chances: np.ndarray
    # The model's own actions, whatever exploring made of them.
    actions: np.ndarray
    # The same as `actions`, but that a heavy row may get a limited action in part.
    decisions: Decisions
    # A mask of the rows that are as old as the label delay.
    ripe: np.ndarray
    # A mask of the rows that have a label which counts.
    labelled: np.ndarray
    # A mask of the labelled rows that exploring let through.
    explored: np.ndarray
    gaps: LabelGaps
    # Sentences on how the table was read.
    notes: list[str]
    warnings: list[str]

    @property
    def labelled_rows(self) -> PricedRows:
        """The labelled rows, weighted by what their labels stand for."""
        rows = self.rows.among(np.flatnonzero(self.labelled))
        return replace(rows, weights=rows.weights * self.gaps.stands_for[self.labelled])

    def real_rows(self, among: np.ndarray) -> np.ndarray:
        """How many real rows each row of a mask is itself, whatever its label stands for; and 0 for the others."""
        weights = read_row_weights(self.scoring.model, self.sheet)
        return among * (1.0 if weights is None else weights)


def read_later_rows(
    model: ModelParts, table: LaterTable, live: bool, capacity: CapacityLike | None = None
) -> LaterRows:
    """The new rows, with the decisions that `predict` stored for them, or else with those that it would make now."""
    label = table.label or model.roles.label
    if model.promise is None or model.schema is None or not label:
        raise InputError("this needs the model of a table of yours, as this version exports it. Run `dvc repro`")
    table = replace(table, sheet=with_known_fields(model, table.sheet, label, table.id_column))
    notes: list[str] = []
    ticks = row_times(model, table.sheet)
    is_new = _new_rows(model, table, ticks, notes)
    is_ripe = _ripe_rows(model, table, ticks, is_new, notes)
    all_labels, warnings = read_labels(model, table.sheet, label, is_ripe)
    delay = model.roles.label_delay
    if table.as_of and ticks is not None and delay:
        # Still later rows would look back on labels that were not read.
        is_new &= ticks <= delay.after(ticks[is_ripe]).max()
    sheet = table.sheet.filter(is_new)
    labels = all_labels[is_new]
    if not labels.labelled.any():
        raise InputError(f"{sheet.path}: none of the {counted(len(sheet), 'new row')} has a label in {label!r}")

    scoring = Scoring(model, capacity=capacity, log=table.log, live=live)
    sheet.recent = scoring.look_back(table.sheet, all_labels.known, is_new)
    scores, predicted = scoring.add_with_scores(sheet)
    rows, label_weights = _priced(scoring, sheet, labels)
    decided = model_decisions(scoring, sheet, label, rows, labels, scores, predicted["decision"], notes)
    chances = model.rule.chances(decided.scores)
    require_labels_of_stopped_rows(model, sheet, labels, decided.actions, chances)
    return LaterRows(
        scoring=scoring,
        sheet=sheet,
        rows=rows,
        scores=decided.scores,
        chances=chances,
        actions=decided.actions,
        decisions=decided.decisions,
        ripe=labels.ripe,
        labelled=labels.labelled,
        explored=decided.explored & labels.labelled,
        gaps=LabelGaps.of(rows, decided.actions, labels.ripe, labels.labelled, label_weights),
        notes=notes,
        warnings=warnings,
    )


def _new_rows(model: ModelParts, table: LaterTable, ticks: np.ndarray | None, notes: list[str]) -> np.ndarray:
    """A mask of the rows that the model has not learnt from. Refuses a table where that is unclear, or none is."""
    path = table.sheet.path
    found = new_rows(model, table.sheet, ticks, table.id_column)
    if found.doubt:
        fix = "Give only the new rows"
        if found.told_by != "id":
            fix += "; or name each row's id with --id, as when the model was trained"
        raise InputError(f"{path}: it is not clear which rows are new to the model, as {found.doubt}. {fix}")
    which_are_old = "from the time of training" if found.told_by == "time" else "that the model has learnt from"
    if not found.mask.any():
        raise InputError(f"{path} has no row that is new to the model, only rows {which_are_old}. Give later rows")
    if not found.mask.all():
        notes.append(f"Left out {counted(int((~found.mask).sum()), 'row')} {which_are_old}.")
    return found.mask


def _ripe_rows(
    model: ModelParts, table: LaterTable, ticks: np.ndarray | None, is_new: np.ndarray, notes: list[str]
) -> np.ndarray:
    """A mask of the rows that were as old as the label delay when the labels were read."""
    delay = model.roles.label_delay
    if delay is None or ticks is None:
        if table.as_of:
            raise InputError("--as-of needs a model that was trained with --time")
        return np.ones(len(is_new), bool)
    is_ripe = ripe_rows(delay, ticks, table.as_of, table.sheet.dialect, notes)
    if not is_ripe[is_new].any():
        raise InputError(f"every row that is new to the model is younger than the label delay of {delay}. {READ_LATER}")
    return is_ripe


def _priced(scoring: Scoring, sheet: Sheet, labels: LaterLabels) -> tuple[PricedRows, np.ndarray]:
    """The rows with their costs and weights; and the label weights that are not already part of those weights."""
    model = scoring.model
    assert model.schema is not None
    assert model.promise is not None
    weights = np.ones(len(sheet))
    are_counts = False
    if model.roles.weight in sheet.headers:
        weights = read_weights(sheet, model.roles.weight)
        identities = model.schema.identities(scoring.as_given(sheet))
        labelled = labels.labelled
        are_counts = is_table_of_counts(identities[labelled], labels.codes[labelled], weights[labelled])
    label_weights = labels.weights
    if label_weights.all():
        # The stopped rows are not in the table, so the explored ones stand for them in every way.
        weights = weights * label_weights
        label_weights = np.ones(len(sheet))
    row_costs = scoring.row_costs(model.schema.as_spelt_in(sheet), sheet)
    costs = Costs(model.costs, model.promise.cost_set, scoring.per_row(sheet), scoring.limits, model.table)
    rows = PricedRows(costs, labels.codes, row_costs, weights, queues=scoring.queues(), are_counts=are_counts)
    return rows, label_weights
