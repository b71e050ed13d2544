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
from .table.categories import NO, YES, normal_value, read_categories
from .table.cost_file import ALARM_NAMES, HEADERS
from .table.frames import read_frame
from .table.labels import are_yes_or_no, positive_classes
from .table.numbers import decimal_mark, parse_numbers
from .table.reader import read_table
from .table.sheet import Sheet

_LABEL = "label"
_LISTED = 30


def read_cost_table(spec: str, path: Path) -> CostTable | None:
    """The table that a specification spells out, or that the file at `path` holds. None for any other costs."""
    if spec.lstrip().startswith("{"):
        return CostTable.parse(spec)
    if not is_file(path):
        return None
    sheet = read_table(path, Dialect(), (_LABEL, *HEADERS), header_optional=True)
    names = [name for name in sheet.headers if name not in sheet.index]
    is_sample = len(names) < 3 or ("miss" in names and not {*ALARM_NAMES}.isdisjoint(names))
    return _of_sheet(sheet) if names[:1] == [_LABEL] and not is_sample else None


def study_tables(specs: Iterable[str], locate: Callable[[str], Path]) -> list[CostTable]:
    return [table for spec in specs if (table := read_cost_table(spec, locate(spec)))]


def as_spec(costs: Any) -> Any:
    """A mapping or a data frame as the specification of its table, and any other costs as they are."""
    if isinstance(costs, pd.DataFrame) and _LABEL not in (str(name).strip().lower() for name in costs.columns):
        costs = costs.rename_axis(_LABEL).reset_index()
    if isinstance(costs, pd.DataFrame) or (hasattr(costs, "__arrow_c_stream__") and hasattr(costs, "columns")):
        table = _of_sheet(read_frame(costs, Dialect(), "the cost table"))
    elif isinstance(costs, Mapping):
        table = CostTable.parse(costs)
    else:
        return costs
    rows = [dict(zip(table.actions, row, strict=True)) for row in table.cells]
    return json.dumps(dict(zip(table.labels, rows, strict=True)), ensure_ascii=False)


def table_for(spec: str, path: Path, roles: Roles, shares: Callable[[], np.ndarray]) -> CostTable | None:
    """The table with a row for each of the data's outcomes, in their order. `shares` gives those of the classes."""
    if spec.strip() in (ERRORS, BALANCED):
        return CostTable.of_errors(spec.strip(), _outcomes(roles), shares())
    if (table := read_cost_table(spec, path)) is None:
        return None
    outcomes = _outcomes(roles)
    rows = [_matches(outcome, table.labels, outcomes) for outcome in outcomes]
    lacking = [outcome for outcome, own in zip(outcomes, rows, strict=True) if not own]
    unused = [label for at, label in enumerate(table.labels) if not any(at in own for own in rows)]
    if lacking or unused or max(map(len, rows)) > 1:
        problems = []
        if lacking:
            problems.append(f"lacks {_listed(lacking)}")
        if unused:
            problems.append(f"has {_listed(unused)}, which no row has")
        both = f"The data has the labels {_listed(outcomes)}, and the table {_listed(table.labels)}"
        raise InputError(f"the cost table {' and '.join(problems) or 'has a label twice'}. {both}")
    return replace(table, labels=outcomes, cells=[table.cells[at] for (at,) in rows])


def action_numbers(values: Iterable[str], actions: Actions) -> list[int | None]:
    """The action that each of some cells names, if any."""
    numbers = {normal_value(name): action for action, name in enumerate(actions.names)}
    return [numbers.get(normal_value(value)) for value in values]


def _outcomes(roles: Roles) -> list[str]:
    if roles.outcomes:
        return roles.outcomes
    if not roles.classes or len(roles.classes) != 2:
        return ["0", "1"]
    positive = positive_classes(dict.fromkeys(roles.classes, 0), roles.positive, "the data")
    return sorted(roles.classes, key=positive.__contains__)


def _matches(outcome: str, labels: list[str], outcomes: list[str]) -> list[int]:
    """YAML and spreadsheets each spell yes and no in their own way."""
    value, alike = normal_value(outcome), {normal_value(outcome)}
    if are_yes_or_no(list(map(normal_value, outcomes))):
        alike = YES if value in YES else NO
    return [at for at, label in enumerate(labels) if normal_value(label) in alike]


def _listed(names: list[str]) -> str:
    return first_few(list(map(repr, names)), _LISTED)


def _of_sheet(sheet: Sheet) -> CostTable:
    labels = read_categories(sheet, _LABEL)
    sheet.require(_LABEL, ~labels.among([""]), "{} is no label")
    is_first = np.isin(np.arange(len(sheet)), np.unique(labels.codes, return_index=True)[1])
    sheet.require(_LABEL, is_first, "{} has a row already")
    rows: dict[str, dict[str, str]] = {labels.names[code]: {} for code in labels.codes}
    for name in (name for name in sheet.headers if name not in (_LABEL, *sheet.index)):
        # A plain number may have a currency sign or a decimal comma, which arithmetic may not.
        numbers, texts = parse_numbers(sheet, name, decimal_mark(sheet, name))[0], sheet.text(name).to_pylist()
        sheet.require(name, np.array([text is not None for text in texts]), "{} is no cost. Write 0 for none")
        for row, number, text in zip(rows.values(), numbers, texts, strict=True):
            row[sheet.headers[name].strip()] = text if np.isnan(number) else f"{number:.15g}"
    try:
        return CostTable.parse(rows)
    except InputError as error:
        raise InputError(f"{sheet.path}: {error}") from None
