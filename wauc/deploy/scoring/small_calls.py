"""Tells a call that is too small to share out a capacity from a whole batch."""

from dataclasses import dataclass

import numpy as np

from ...common.durations import HOUR
from ...data.columns import Date
from ...data.roles import Roles
from ...data.schema import Schema
from ...decisions.capacity import Limit

# A share with room for fewer rows than this loses up to all of that room by rounding down.
_LEAST_ROOM = 2
# A day is whole if it has this part of a usual day's rows; or, where times have no hours to go by, the smaller part.
_OF_A_USUAL_DAY, _OF_A_USUAL_DATE = 0.5, 0.2
# A quiet day is whole too, if so many rows are spread over so long.
_FEWEST_ROWS, _WORKING_DAY = 5, 6 * HOUR


def holds_days(name: str, roles: Roles, schema: Schema) -> bool:
    """Whether a capacity for each value of this column is one for each day, or for a like period."""
    return name in (roles.day, roles.time, "day") or type(schema.find(name)) is Date


@dataclass(frozen=True)
class CallSize:
    # How many rows the call has; and how many real rows they stand for, of its fullest day.
    rows: int
    fullest_day: float
    # The time from its first row to its last, in milliseconds, if the times have hours.
    span: float | None
    # How many real rows a day of training had, if the model knows.
    usual_day: float | None

    @property
    def is_whole_day(self) -> bool:
        if self.rows == 1:
            return False
        if self.span is not None and self.span >= _WORKING_DAY and self.fullest_day >= _FEWEST_ROWS:
            return True
        if self.usual_day is None:
            return False
        return self.fullest_day >= self.usual_day * (_OF_A_USUAL_DATE if self.span is None else _OF_A_USUAL_DAY)

    def is_too_small(self, limit: Limit, queue_sizes: np.ndarray, is_daily: bool) -> bool:
        """Whether calls like this one, each keeping to the limit, would together go far over it or under it."""
        if self.is_whole_day:
            return False
        if limit.is_share:
            return bool(limit.size * queue_sizes.sum() < _LEAST_ROOM - 1e-9)
        return is_daily and (self.usual_day is not None or self.fullest_day < _FEWEST_ROWS)
