"""What the winner saves in each period of the test rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...data.calendar_periods import period_starts
from .frames import titled


def saving_by_period(comparison: Comparison, winner: Result) -> pd.DataFrame:
    """A row for each period that has test rows: its start, its size, the saving and, for flags, the workload."""
    roles = comparison.data.roles
    test = comparison.test
    times = comparison.data.column("test", roles.time)
    starts, period_of_row = period_starts(times, roles.day == roles.time)
    decisions = winner.rule.decide(test, winner.scores["test"])
    constant_losses = test.losses_always(test.best_constant())
    row_savings = constant_losses - test.losses(decisions)
    weights = 1.0 if test.weights is None else test.weights

    rows = []
    for period, start in enumerate(starts):
        # The rows of other periods weigh nothing.
        within = replace(test, weights=(period_of_row == period) * weights)
        size = within.total(np.ones(len(test)))
        if not size:
            continue
        row: dict[str, Any] = {"from": start, "rows": round(size)}
        saved = within.total(row_savings)
        if comparison.costs.in_money:
            row["saved"] = saved
        else:
            row["share saved"] = saved / (within.total(constant_losses) or np.nan)
        if comparison.costs.is_binary:
            row |= within.workload(decisions)
        rows.append(row)
    return titled("Saving by period", rows)
