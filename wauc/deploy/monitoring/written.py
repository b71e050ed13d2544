"""Finds what `predict` wrote into a table for this model, among columns of the same names that others wrote.

A model's calibration is its signature: no other gives the same chance for the same score. So a row's history may have
changed since the row was decided, and the row is still known as the model's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common.names import normal_name
from ...data.columns import Number
from ...data.cost_tables import action_numbers
from ...data.splitting.folds import as_binary
from ...data.table.categories import NO, YES
from ...data.table.label_cells import label_categories
from ...data.table.output_names import output_name
from ...data.table.sheet import Sheet
from ...decisions.actions import FLAG, PASS
from ...decisions.naming import Actions
from ..parts import ModelParts

# How far a stored chance may be off, relatively. A spreadsheet keeps six digits of a small number.
_TOLERANCE = 1e-4
# Another model's chances agree with a smaller share of the rows than this, by accident.
_LEAST_SHARE = 0.05
# Decisions are compared with the labels among so many rows of neighbouring scores...
_NEIGHBOURS = 20
# ...and may agree with the labels by up to so many standard errors.
_MOST_ERRORS = 4.0
# The action of a cell that names none.
_NO_ACTION = -1


@dataclass(frozen=True)
class Written:
    """A model's stored output."""

    # The column of its decisions.
    column: str
    # A mask of the rows that the model decided. Outside the mask, the actions mean nothing.
    rows: np.ndarray
    actions: np.ndarray
    # As the rows scored when they were decided, where that is stored; and else as they score now.
    scores: np.ndarray


def decision_columns(model: ModelParts, sheet: Sheet, label: str) -> list[str]:
    """The columns that may hold the decisions of `predict`, the last written first."""
    return _output_columns(model, sheet, "decision", label)


def written_by(model: ModelParts, sheet: Sheet, scores: np.ndarray, label: str) -> Written | None:
    """The stored output of this model, if there is any. `scores` are those that the model gives the rows now."""
    candidates = decision_columns(model, sheet, label)
    if scores.ndim == 1:
        chance_names = ["chance"]
        score_columns = _output_columns(model, sheet, "score", label)
    else:
        chance_names = [normal_name(f"chance_{name}") for name in model.roles.outcomes]
        score_columns = []
    columns_by_class = [_output_columns(model, sheet, name, label) for name in chance_names]
    # Each run of `predict` on the table has added one column for each class.
    for chance_columns in zip(*columns_by_class, strict=False):
        rows, stored_scores = _rows_of_model(model, sheet, scores, chance_columns, score_columns)
        if rows.mean() < _LEAST_SHARE or not candidates:
            continue
        column = _decision_column_beside(sheet, chance_columns[0], candidates)
        actions = _read_actions(model.actions, sheet, column)
        if (actions[rows] != _NO_ACTION).all():
            return Written(column, rows, actions, stored_scores)
    return None


def know_the_labels(acted: np.ndarray, labels: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether, among rows that the model cannot tell apart, those acted on are more often positive, beyond chance.

    Costs and a capacity cannot do that, so a person has overruled the model. This is Cochran, Mantel and Haenszel's
    test, with the rows of neighbouring `ranks` as its strata.
    """
    if not len(labels):
        return False
    places = np.argsort(np.argsort(ranks, kind="stable"))
    strata = places // _NEIGHBOURS
    is_positive = as_binary(labels).astype(float)
    sizes = np.bincount(strata)
    acts = np.bincount(strata, acted)
    positives = np.bincount(strata, is_positive)
    acts_on_positives = np.bincount(strata, acted * is_positive)
    excess = (acts_on_positives - acts * positives / sizes).sum()
    variance = (acts * (sizes - acts) * positives * (sizes - positives) / (sizes**2 * (sizes - 1).clip(1))).sum()
    return bool(variance > 0 and excess > _MOST_ERRORS * math.sqrt(variance))


def _output_columns(model: ModelParts, sheet: Sheet, name: str, label: str) -> list[str]:
    """The columns that `predict` may have written under this name, the last written first.

    Each later one has another `wauc_` before its name.
    """
    assert model.schema is not None
    of_user = {*model.schema.inputs, model.roles.label, sheet.find(label)}
    columns = [column for column in sheet.headers if output_name(column) == name and column not in of_user]
    return sorted(columns, key=len, reverse=True)


def _rows_of_model(
    model: ModelParts, sheet: Sheet, scores: np.ndarray, chance_columns: Sequence[str], score_columns: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the rows whose chances in these columns are the model's, and the scores that go with those chances.

    A chance is the model's if it fits the row's score now, or a score that is stored beside it.
    """
    stored_chances = np.column_stack([_numbers(sheet, column) for column in chance_columns])
    chances_now = model.rule.chances(scores).reshape(stored_chances.shape)
    rows = np.asarray(_agree(stored_chances, chances_now).all(axis=1))
    scores_then = scores
    for column in score_columns:
        stored_scores = _numbers(sheet, column)
        fits = _fit_calibration(model, stored_scores, stored_chances[:, 0])
        if fits.mean() >= _LEAST_SHARE:
            rows = rows | fits
            scores_then = np.where(fits, stored_scores, scores)
    return rows, scores_then


def _decision_column_beside(sheet: Sheet, chance_column: str, candidates: list[str]) -> str:
    """The column of decisions that goes with these chances: `predict` writes it just before them."""
    columns = list(sheet.headers)
    before = columns[columns.index(chance_column) - 1]
    return before if before in candidates else candidates[0]


def _numbers(sheet: Sheet, column: str) -> np.ndarray:
    numbers, _ = Number(column).read(sheet)
    return numbers


def _agree(stored: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.isclose(stored, expected, rtol=_TOLERANCE, atol=1e-9)


def _fit_calibration(model: ModelParts, scores: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """True where the chance is the model's for that score. A chance that is just the score could be any model's."""
    is_score = (scores >= 0) & (scores <= 1)
    expected = model.rule.chances(np.where(is_score, scores, 0.5))
    return is_score & _agree(chances, expected) & (chances != scores)


def _read_actions(actions: Actions, sheet: Sheet, column: str) -> np.ndarray:
    """Each cell's action, or `_NO_ACTION`. Under binary costs, a cell may also say yes or no to the flag."""
    cells = label_categories(sheet, column, actions.names)
    action_of_name = [_NO_ACTION if action is None else action for action in action_numbers(cells.names, actions)]
    numbers = np.array(action_of_name, np.intp)[cells.codes]
    if actions.is_binary:
        names_none = numbers == _NO_ACTION
        numbers[names_none & cells.among(list(YES))] = FLAG
        numbers[names_none & cells.among(list(NO))] = PASS
    return numbers
