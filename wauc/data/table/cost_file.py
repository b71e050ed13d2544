"""A file of sampled costs: one column of c, or the columns miss and alarm in money."""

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
HEADERS = ("miss", "c", "cost", *ALARM_NAMES)


def _amounts(sheet: Sheet, name: str) -> np.ndarray:
    amounts = read_numbers(sheet, name)
    sheet.require(name, amounts >= 0, "{} cannot be a cost, which must be there and not be negative")
    return amounts


def read_cost_file(path: Path) -> CostSet:
    sheet = read_table(path, Dialect(), HEADERS, header_optional=True)
    description = f"{counted(len(sheet), 'sampled cost')} from {path.name}"
    alarms = [name for name in ALARM_NAMES if name in sheet.headers]
    if "miss" in sheet.headers and alarms:
        miss, alarm = _amounts(sheet, "miss"), _amounts(sheet, alarms[0])
        sheet.require("miss", miss + alarm > 0, "a miss and a false alarm cannot both cost 0")
        costs = from_amounts(miss, alarm, description)
    else:
        names = [name for name in sheet.headers if name in ("c", "cost") or len(sheet.headers) == 1]
        if not names:
            kinds = "one column of costs in [0, 1], or the columns miss and alarm, or `label` and then the actions"
            raise InputError(f"{path} must have {kinds}")
        values = _amounts(sheet, names[0])
        sheet.require(names[0], values <= 1, "{} is above 1. For money, give the two columns miss and alarm")
        costs = CostSet(np.sort(values), description)
    return pooled(costs)
