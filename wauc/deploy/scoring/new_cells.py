"""Reads the cells of new rows as a model needs them, and tallies the cells that could not be used as they stood."""

import numpy as np

from ...data.columns import Date, Number
from ...data.columns.base import NEW_BLANK, Problems
from ...data.schema import Schema
from ...data.table.categories import read_categories
from ...data.table.sheet import Sheet
from ...data.typed import join_columns, split_columns
from ...decisions.costs import odd_amounts
from ..drift import Profile
from ..parts import ModelParts
from .rounded_ids import rounded_ids
from .tally import Tally

_NO_ENTITY = "with a blank, and so with no history"


def read_features(model: ModelParts, schema: Schema, sheet: Sheet, tally: Tally) -> np.ndarray:
    """The typed rows that the model scores. Where training had no blank in a column, a blank takes a typical value."""
    values_by_column = []
    problems_by_column = []
    for column in schema.columns:
        values, problems = column.read(sheet)
        values_by_column.append(values)
        problems_by_column.append(problems)
    rows = join_columns(values_by_column)
    if model.profile:
        # Drift is counted first, as a column that has gone blank would not show once it is filled.
        tally.drift_counts += model.profile.count(schema, rows, read_row_weights(model, sheet))
        _fill_with_typical(model.profile, schema, sheet, rows, problems_by_column)
    for column, problems in zip(schema.columns, problems_by_column, strict=True):
        tally.add_problems(sheet, column.name, problems)
    for name, problems in rounded_ids(schema, sheet).items():
        tally.add_problems(sheet, name, problems)
    if schema.history:
        for entity in schema.history.always_named:
            tally.add_problems(sheet, entity, {_NO_ENTITY: read_categories(sheet, entity).among([""])})
    return rows


def _fill_with_typical(
    profile: Profile, schema: Schema, sheet: Sheet, rows: np.ndarray, problems_by_column: list[Problems]
) -> None:
    """Fills the blanks of columns that had none in training, in place, and adds them to those columns' problems."""
    had_blanks = profile.had_blanks(schema)
    for number, (column, values) in enumerate(zip(schema.columns, split_columns(rows), strict=True)):
        if number in had_blanks:
            continue
        is_missing = column.blanks(sheet, values)
        if is_missing.any():
            values[is_missing] = profile.typical[number]
            problems = problems_by_column[number]
            # A cell that could not be read is counted as such, and not again as a blank.
            has_other_problem = np.any(list(problems.values()), axis=0)
            problems.setdefault(NEW_BLANK, is_missing & ~has_other_problem)


def read_as_given(schema: Schema, sheet: Sheet) -> np.ndarray:
    """Typed rows whose blanks are still blank."""
    values_by_column = []
    for column in schema.columns:
        values, _ = column.read(sheet)
        values_by_column.append(values)
    return join_columns(values_by_column)


def read_amounts(model: ModelParts, schema: Schema, sheet: Sheet, tally: Tally, name: str) -> np.ndarray:
    """A column of money, with the training median for a blank."""
    column = schema.find(name)
    if not isinstance(column, Number):
        column = Number(name)
    amounts, _ = column.read(sheet)
    median = model.medians.get(name, np.nan)
    if np.isnan(median):
        sheet.require(name, ~np.isnan(amounts), "{} is no amount, and training gave no median for this column")
    tally.add_problems(sheet, name, odd_amounts(amounts, median))
    return np.where(np.isnan(amounts), median, amounts)


def read_row_weights(model: ModelParts, sheet: Sheet) -> np.ndarray | None:
    """How many real rows each row stands for, if the sheet has the model's column of weights. A blank counts as 1."""
    name = model.roles.weight
    if not name or name not in sheet.headers:
        return None
    weights, _ = Number(name).read(sheet)
    return np.where(weights >= 0, weights, 1)


def read_days(model: ModelParts, sheet: Sheet) -> np.ndarray | None:
    """Each row's time as local days since 1970, if the sheet has the model's column of days."""
    roles = model.roles
    if roles.day not in sheet.headers:
        return None
    days, _ = Date(roles.day, roles.day_first, roles.zones, layout=date_layout(model, roles.day)).read(sheet)
    return days


def date_layout(model: ModelParts, name: str) -> str | None:
    """How training's numbers held the dates of a column, if they did."""
    delay = model.roles.label_delay
    if delay and delay.clock.name == name:
        return delay.clock.layout
    column = model.schema.find(name) if model.schema else None
    return column.layout if isinstance(column, Date) else None
