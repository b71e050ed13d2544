"""A deployed model's figures on later rows, and whether they keep its promise."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from ...comparison.intervals import UNKNOWN, Interval
from ..promise import Promise

# The share saved and the loss are each tested at 1%, so that together they fail well under 5% of ordinary months.
# This is the ratio of that margin to the margin of a 95% interval.
_STRICTER = 2.326 / 1.96


@dataclass(frozen=True, repr=False, kw_only=True)
class Performance:
    """What cannot be known is NaN. The figures are those of the model's own decisions, as if none had been explored."""

    rows: int
    # Per row, and as a share of the cost, over the constant decision that the report compared with.
    saved: Interval
    share_saved: Interval
    # What was still lost, per row.
    loss: Interval
    # The same three, as the test rows had them.
    promised: Interval = UNKNOWN
    promised_share: Interval = UNKNOWN
    promised_loss: Interval = UNKNOWN
    total_saved: float
    flagged: float
    precision: float
    recall: float
    # How many labelled rows were let through to see their labels, and what they lost beyond the model's own decisions.
    explored: int = 0
    exploring_cost: float = 0.0
    verdict: str = ""
    warnings: tuple[str, ...] = ()
    # Under a cost table, the share of the rows that got each action.
    actions: dict[str, float] | None = None
    # Whether it has `shortfalls`, or saved less than nothing, beyond chance.
    falls_short: bool = False
    # Of the labelled rows: the columns of segments.csv for all of them, for each period, and for each segment's groups.
    overall: dict[str, float] = field(default_factory=dict)
    periods: list[dict[str, Any]] = field(default_factory=list)
    segments: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.verdict

    def beside(self, promise: Promise) -> "Performance":
        loss = Interval(*promise.loss) if promise.loss else UNKNOWN
        saved, share = Interval(*promise.saved), Interval(*promise.share_saved)
        return replace(self, promised=saved, promised_share=share, promised_loss=loss)

    def shortfalls(self, only_money: bool) -> list[str]:
        """The figures that are worse than promised, beyond chance.

        The money saved can stay the same while a new attack multiplies the losses. So it is judged only where the
        labels give no other figure.
        """
        if only_money or math.isnan(self.share_saved.value):
            return ["the saving"] if is_below(self.saved, self.promised) else []
        shortfalls = []
        if is_below(self.share_saved, self.promised_share):
            shortfalls.append("the share saved")
        if is_below(self.promised_loss, self.loss):
            shortfalls.append("the loss")
        return shortfalls


def is_below(figure: Interval, other: Interval) -> bool:
    """Whether it is, beyond chance. What is not known is below nothing."""
    gap = other.minus(figure)
    return bool(gap.value > _STRICTER * (gap.value - gap.low))
