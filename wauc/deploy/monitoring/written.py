"""Finds what `predict` wrote into a table for this model, among columns of the same names that others wrote.

A model's calibration is its signature: no other gives the same chance for the same score. So a row's history may have
changed since it was decided, and the row is still known as the model's.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...common.names import normal_name
from ...data.columns import Number
from ...data.cost_tables import action_numbers
from ...data.splitting.folds import uncommon
from ...data.table.categories import NO, YES, read_categories
from ...data.table.output_names import output_name
from ...data.table.sheet import Sheet
from ...decisions.actions import FLAG, PASS
from ...decisions.naming import Actions
from ..parts import ModelParts

# A spreadsheet keeps six digits of a small number.
_TOLERANCE = 1e-4
# Another model's chances agree with fewer rows than this by accident.
_LEAST_SHARE = 0.05
# Decisions are compared with the labels among so many rows of neighbouring scores, and up to so many standard errors.
_NEIGHBOURS, _MOST_ERRORS = 20, 4.0


@dataclass(frozen=True)
class Written:
    """A model's stored output. Outside the mask `rows`, the actions mean nothing."""

    column: str
    rows: np.ndarray
    actions: np.ndarray
    # As the rows scored when they were decided, where that is stored; and else as they score now.
    scores: np.ndarray


def decision_columns(model: ModelParts, sheet: Sheet, label: str) -> list[str]:
    """The columns that may hold the decisions of `predict`."""
    return _spellings(model, sheet, "decision", label)


def written_by(model: ModelParts, sheet: Sheet, scores: np.ndarray, label: str) -> Written | None:
    """The stored output of this model, if there is any. `scores` are those that it gives the rows now."""
    decisions, headers = decision_columns(model, sheet, label), list(sheet.headers)
    names = ["chance"] if scores.ndim == 1 else [normal_name(f"chance_{name}") for name in model.roles.outcomes]
    score_columns = _spellings(model, sheet, "score", label) if scores.ndim == 1 else []
    for chance_columns in zip(*(_spellings(model, sheet, name, label) for name in names), strict=False):
        chances = np.column_stack([_numbers(sheet, name) for name in chance_columns])
        rows = np.asarray(_agree(chances, model.rule.chances(scores).reshape(chances.shape)).all(axis=1))
        stored_scores = scores
        for name in score_columns:
            of_column = _numbers(sheet, name)
            on_curve = _on_curve(model, of_column, chances[:, 0])
            if on_curve.mean() >= _LEAST_SHARE:
                rows, stored_scores = rows | on_curve, np.where(on_curve, of_column, scores)
        if rows.mean() < _LEAST_SHARE or not decisions:
            continue
        # `predict` writes the decision just before the chances, under the first name that is free.
        before = headers[headers.index(chance_columns[0]) - 1]
        column = before if before in decisions else decisions[0]
        actions = _read_actions(model.actions, sheet, column)
        if (actions[rows] >= 0).all():
            return Written(column, rows, actions, stored_scores)
    return None


def know_the_labels(acted: np.ndarray, labels: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether, among rows that the model cannot tell apart, those acted on are more often positive, beyond chance.

    Costs and a capacity cannot do that, so a person has overruled the model. This is Cochran, Mantel and Haenszel's
    test, with the rows of neighbouring `ranks` as its strata.
    """
    if not len(labels):
        return False
    strata, positive = np.argsort(np.argsort(ranks, kind="stable")) // _NEIGHBOURS, uncommon(labels) * 1.0
    sizes = np.bincount(strata)
    acts, positives, both = (np.bincount(strata, marks) for marks in (acted, positive, acted * positive))
    excess = (both - acts * positives / sizes).sum()
    variance = (acts * (sizes - acts) * positives * (sizes - positives) / (sizes**2 * (sizes - 1).clip(1))).sum()
    return bool(excess > _MOST_ERRORS * math.sqrt(variance) > 0)


def _spellings(model: ModelParts, sheet: Sheet, name: str, label: str) -> list[str]:
    """The columns under this name, the last written first."""
    assert model.schema is not None
    users = {*model.schema.inputs, model.roles.label, sheet.find(label)}
    found = [header for header in sheet.headers if output_name(header) == name and header not in users]
    return sorted(found, key=len, reverse=True)


def _numbers(sheet: Sheet, name: str) -> np.ndarray:
    return Number(name).read(sheet)[0]


def _agree(stored: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.isclose(stored, expected, rtol=_TOLERANCE, atol=1e-9)


def _on_curve(model: ModelParts, scores: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """True where the chance is the model's for that score. A chance that is just the score could be any model's."""
    is_score = (scores >= 0) & (scores <= 1)
    return is_score & _agree(chances, model.rule.chances(np.where(is_score, scores, 0.5))) & (chances != scores)


def _read_actions(actions: Actions, sheet: Sheet, column: str) -> np.ndarray:
    """Each cell's action, or -1 if it names none. Under binary costs, it may also say yes or no to the flag."""
    cells = read_categories(sheet, column)
    numbers = np.nan_to_num(np.array(action_numbers(cells.names, actions), float), nan=-1)[cells.codes]
    if actions.is_binary:
        numbers = np.select([numbers >= 0, cells.among(list(YES)), cells.among(list(NO))], [numbers, FLAG, PASS], -1)
    return numbers.astype(np.intp)
