"""Reads a cost table, and matches its rows to the data's labels."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..common.files import is_file
from ..common.messages import first_few
from ..decisions.cost_table import BALANCED, ERRORS, CostTable
from ..decisions.naming import Actions
from ..errors import InputError
from ..settings.datasets import Dialect
from .roles import Roles
from .table.categories import NO, YES, normal_value
from .table.cost_file import ALARM_NAMES, HEADERS
from .table.frames import read_frame
from .table.label_cells import BLANK_LIKE, label_categories
from .table.labels import are_yes_or_no, positive_classes
from .table.numbers import decimal_mark, parse_numbers
from .table.reader import read_table
from .table.sheet import Sheet

# The first column of a cost table.
_LABEL = "label"
# A message lists at most this many labels.
_MOST_LISTED = 30


def read_cost_table(spec: str, path: Path) -> CostTable | None:
    """The table that a specification spells out, or that the file at `path` holds. None for any other costs."""
    if spec.lstrip().startswith("{"):
        return CostTable.parse(spec)
    if not is_file(path):
        return None
    sheet = read_table(path, Dialect(), (_LABEL, *HEADERS), header_optional=True)
    names = [name for name in sheet.headers if name not in sheet.index]
    has_label_and_two_actions = len(names) >= 3 and names[0] == _LABEL
    is_sample_of_costs = "miss" in names and any(name in names for name in ALARM_NAMES)
    if has_label_and_two_actions and not is_sample_of_costs:
        return _table_of_sheet(sheet)
    return None


def study_tables(specs: Iterable[str], locate: Callable[[str], Path]) -> list[CostTable]:
    """The cost tables among a study's costs. `locate` gives the path that a specification would name."""
    tables = [read_cost_table(spec, locate(spec)) for spec in specs]
    return [table for table in tables if table is not None]


def as_spec(costs: object) -> Any:
    """A mapping or a data frame as the specification of its table, and costs of any other type as they are."""
    if isinstance(costs, pd.DataFrame):
        headers = [str(name).strip().lower() for name in costs.columns]
        if _LABEL not in headers:
            # The index has the labels.
            costs = costs.rename_axis(_LABEL).reset_index()
    is_arrow_frame = hasattr(costs, "__arrow_c_stream__") and hasattr(costs, "columns")
    if isinstance(costs, pd.DataFrame) or is_arrow_frame:
        table = _table_of_sheet(read_frame(costs, Dialect(), "the cost table"))
    elif isinstance(costs, Mapping):
        table = CostTable.parse(costs)
    else:
        return costs
    rows = [dict(zip(table.actions, cells, strict=True)) for cells in table.cells]
    return json.dumps(dict(zip(table.labels, rows, strict=True)), ensure_ascii=False)


def table_for(spec: str, path: Path, roles: Roles, shares: Callable[[], np.ndarray]) -> CostTable | None:
    """The table of a specification, with a row for each of the data's outcomes in their order. None if it is no table.

    `shares` gives the classes' shares of the rows, which only a built-in table needs.
    """
    if spec.strip() in (ERRORS, BALANCED):
        return CostTable.of_errors(spec.strip(), _outcomes(roles), shares())
    table = read_cost_table(spec, path)
    if table is None:
        return None
    outcomes = _outcomes(roles)
    rows = _row_of_each_outcome(table.labels, outcomes)
    return replace(table, labels=outcomes, cells=[table.cells[row] for row in rows])


def action_numbers(values: Iterable[str], actions: Actions) -> list[int | None]:
    """The number of the action that each value names, or None for a value that names none."""
    numbers = {normal_value(name): action for action, name in enumerate(actions.names)}
    return [numbers.get(normal_value(value)) for value in values]


def _outcomes(roles: Roles) -> list[str]:
    """The name of each outcome, in the order of their numbers."""
    if roles.outcomes:
        return roles.outcomes
    if not roles.classes or len(roles.classes) != 2:
        return ["0", "1"]
    positive = positive_classes(dict.fromkeys(roles.classes, 0), roles.positive, "the data")
    return sorted(roles.classes, key=lambda name: name in positive)


def _row_of_each_outcome(labels: list[str], outcomes: list[str]) -> list[int]:
    """Each outcome's place among a table's labels. Refuses a table that does not have each outcome exactly once."""
    matches = [_matching_rows(outcome, labels, outcomes) for outcome in outcomes]
    matched_rows = [row for rows in matches for row in rows]
    lacking = [outcome for outcome, rows in zip(outcomes, matches, strict=True) if not rows]
    unused = [label for row, label in enumerate(labels) if row not in matched_rows]

    problems = []
    if lacking:
        problems.append(f"lacks {_listed(lacking)}")
    if unused:
        problems.append(f"has {_listed(unused)}, which no row has")
    if not problems and len(matched_rows) > len(outcomes):
        problems.append("has a label twice")
    if problems:
        raise InputError(
            f"the cost table {' and '.join(problems)}. "
            f"The data has the labels {_listed(outcomes)}, and the table {_listed(labels)}"
        )
    return matched_rows


def _matching_rows(outcome: str, labels: list[str], outcomes: list[str]) -> list[int]:
    """The places of the labels that mean this outcome."""
    value = normal_value(outcome)
    spellings = {value}
    # YAML and spreadsheets each spell yes and no in their own way.
    if are_yes_or_no([normal_value(name) for name in outcomes]):
        spellings = YES if value in YES else NO
    return [row for row, label in enumerate(labels) if normal_value(label) in spellings]


def _listed(names: list[str]) -> str:
    return first_few([repr(name) for name in names], _MOST_LISTED)


def _table_of_sheet(sheet: Sheet) -> CostTable:
    labels = label_categories(sheet, _LABEL, BLANK_LIKE)
    sheet.require(_LABEL, ~labels.among([""]), "{} is no label")
    _, first_rows = np.unique(labels.codes, return_index=True)
    sheet.require(_LABEL, np.isin(np.arange(len(sheet)), first_rows), "{} has a row already")

    rows: dict[str, dict[str, str]] = {labels.names[code]: {} for code in labels.codes}
    for name, header in sheet.headers.items():
        if name == _LABEL or name in sheet.index:
            continue
        for row, cell in zip(rows.values(), _cost_cells(sheet, name), strict=True):
            row[header.strip()] = cell
    try:
        return CostTable.parse(rows)
    except InputError as error:
        raise InputError(f"{sheet.path}: {error}") from None


def _cost_cells(sheet: Sheet, name: str) -> list[str]:
    """The costs in one action's column, as texts that `Amount` reads."""
    # A plain number may have a currency sign or a decimal comma, which arithmetic may not.
    numbers = parse_numbers(sheet, name, decimal_mark(sheet, name))[0]
    texts = sheet.text(name).to_pylist()
    sheet.require(name, np.array([text is not None for text in texts]), "{} is no cost. Write 0 for none")
    return [text if np.isnan(number) else f"{number:.15g}" for number, text in zip(numbers, texts, strict=True)]
