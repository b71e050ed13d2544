"""A file of sampled costs: one column of c, or the columns miss and alarm in money."""

from pathlib import Path

import numpy as np

from ...common.messages import counted
from ...costs import CostSet, from_amounts
from ...errors import InputError
from ...settings.datasets import Dialect
from .numbers import read_numbers
from .reader import read_table
from .sheet import Sheet

# Training costs time for each cost, so a larger sample is pooled into this many.
_MOST = 200
_ALARM_NAMES = ("alarm", "false alarm", "false_alarm")


def _amounts(sheet: Sheet, name: str) -> np.ndarray:
    amounts = read_numbers(sheet, name)
    sheet.require(name, amounts >= 0, "{} cannot be a cost, which must be there and not be negative")
    return amounts


def read_cost_file(path: Path) -> CostSet:
    sheet = read_table(path, Dialect(), ("miss", "c", "cost", *_ALARM_NAMES), header_optional=True)
    description = f"{counted(len(sheet), 'sampled cost')} from {path.name}"
    alarms = [name for name in _ALARM_NAMES if name in sheet.headers]
    if "miss" in sheet.headers and alarms:
        miss, alarm = _amounts(sheet, "miss"), _amounts(sheet, alarms[0])
        sheet.require("miss", miss + alarm > 0, "a miss and a false alarm cannot both cost 0")
        costs = from_amounts(miss, alarm, description)
    else:
        names = [name for name in sheet.headers if name in ("c", "cost") or len(sheet.headers) == 1]
        if not names:
            raise InputError(f"{path} must have one column of costs in [0, 1], or the columns miss and alarm")
        values = _amounts(sheet, names[0])
        sheet.require(names[0], values <= 1, "{} is above 1. For money, give the two columns miss and alarm")
        costs = CostSet(np.sort(values), description)
    return costs if len(costs) <= _MOST else _pooled(costs)


def _pooled(costs: CostSet) -> CostSet:
    """Means of equal shares of the sorted sample, which keep the mean cost of each kind of error."""

    def means(values: np.ndarray) -> np.ndarray:
        totals = np.interp(np.linspace(0, len(values), _MOST + 1), np.arange(len(values) + 1), np.cumsum([0, *values]))
        return np.maximum(np.diff(totals) * _MOST / len(values), 0)

    stakes = np.ones(len(costs)) if costs.stakes is None else costs.stakes
    description = f"{costs.description}, pooled into {_MOST}"
    pooled = from_amounts(means(stakes * costs.values), means(stakes * (1 - costs.values)), description)
    return CostSet(pooled.values, description) if costs.stakes is None else pooled
