"""Tells a call that is too small to share out a capacity from a whole batch."""

from dataclasses import dataclass

import numpy as np

from ...common.durations import HOUR
from ...data.columns import Date
from ...data.roles import Roles
from ...data.schema import Schema
from ...decisions.capacity import Limit

# A share that admits fewer rows than this loses up to all of them by rounding down.
_LEAST_ADMITTED = 2
# A day is whole if it has this part of a usual day's rows...
_PART_OF_A_USUAL_DAY = 0.5
# ...or this smaller part, where the times have no hours to go by.
_PART_OF_A_USUAL_DATE = 0.2
# A quiet day is whole too, if so many rows...
_LEAST_ROWS_OF_A_DAY = 5
# ...are spread over so long.
_WORKING_DAY = 6 * HOUR


def holds_days(name: str, roles: Roles, schema: Schema) -> bool:
    """Whether a capacity for each value of this column is one for each day, or for a like period."""
    return name in (roles.day, roles.time, "day") or type(schema.find(name)) is Date


@dataclass(frozen=True)
class CallSize:
    """How large one call to a model is, beside a day of training."""

    rows: int
    # How many real rows the call's fullest day has.
    fullest_day: float
    # The milliseconds from the call's first row to its last, if the times have hours.
    span: float | None
    # How many real rows a day of training had, if the model knows.
    usual_day: float | None

    @property
    def is_whole_day(self) -> bool:
        """Whether the call seems to hold all rows of a day."""
        if self.rows == 1:
            return False
        if self.span is not None and self.span >= _WORKING_DAY and self.fullest_day >= _LEAST_ROWS_OF_A_DAY:
            return True
        if self.usual_day is None:
            return False
        least_part = _PART_OF_A_USUAL_DATE if self.span is None else _PART_OF_A_USUAL_DAY
        return self.fullest_day >= self.usual_day * least_part

    def is_too_small(self, limit: Limit, queue_sizes: np.ndarray, is_daily: bool) -> bool:
        """Whether calls like this one, each keeping to the limit, would together go far over it or under it."""
        if self.is_whole_day:
            return False
        if limit.is_share:
            return bool(limit.size * queue_sizes.sum() < _LEAST_ADMITTED - 1e-9)
        if not is_daily:
            return False
        # With no usual day to compare with, only a call of very few rows is surely a part of a day.
        return self.usual_day is not None or self.fullest_day < _LEAST_ROWS_OF_A_DAY
