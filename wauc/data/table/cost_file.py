"""Reads a file of sampled costs: one column of c, or the columns miss and alarm in money."""

from pathlib import Path

import numpy as np

from ...common.messages import counted
from ...decisions.cost_sets import CostSet, from_amounts, pooled
from ...errors import InputError
from ...settings.datasets import Dialect
from .numbers import read_numbers
from .reader import read_table
from .sheet import Sheet

ALARM_NAMES = ("alarm", "false alarm", "false_alarm")
_RELATIVE_COST_NAMES = ("c", "cost")
# The names that mark the header of such a file.
HEADERS = ("miss", *_RELATIVE_COST_NAMES, *ALARM_NAMES)


def read_cost_file(path: Path) -> CostSet:
    """The costs that a file lists. A file of one column needs no header."""
    sheet = read_table(path, Dialect(), HEADERS, header_optional=True)
    description = f"{counted(len(sheet), 'sampled cost')} from {path.name}"
    alarm_column = next((name for name in ALARM_NAMES if name in sheet.headers), None)
    if "miss" in sheet.headers and alarm_column:
        miss = _read_costs(sheet, "miss")
        alarm = _read_costs(sheet, alarm_column)
        sheet.require("miss", miss + alarm > 0, "a miss and a false alarm cannot both cost 0")
        return pooled(from_amounts(miss, alarm, description))
    name = _relative_cost_column(sheet, path)
    costs = _read_costs(sheet, name)
    sheet.require(name, costs <= 1, "{} is above 1. For money, give the two columns miss and alarm")
    return pooled(CostSet(np.sort(costs), description))


def _relative_cost_column(sheet: Sheet, path: Path) -> str:
    """The column of c: the one that is named so, or the only one."""
    for name in sheet.headers:
        if name in _RELATIVE_COST_NAMES or len(sheet.headers) == 1:
            return name
    layouts = "one column of costs in [0, 1], or the columns miss and alarm, or `label` and then the actions"
    raise InputError(f"{path} must have {layouts}")


def _read_costs(sheet: Sheet, name: str) -> np.ndarray:
    costs = read_numbers(sheet, name)
    sheet.require(name, costs >= 0, "{} cannot be a cost, which must be there and not be negative")
    return costs
