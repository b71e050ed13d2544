"""A deployed model's figures on later rows, and whether they keep its promise."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from ...comparison.intervals import UNKNOWN, Interval
from ..promise import Promise

# The share saved and the loss are each tested at 1%, so that together they fail well under 5% of ordinary months.
# This is the ratio of that test's margin to the margin of a 95% interval.
_STRICTER = 2.326 / 1.96


@dataclass(frozen=True, repr=False, kw_only=True)
class Performance:
    """What a model saved on later rows, beside what its report promised. `wauc.monitor` returns one.

    The figures are those of the model's own decisions, as if no row had been explored. Savings are over the constant
    decision that the report compared with. An `Interval` has a `value`, and the `low` and `high` ends of its 95%
    interval. What cannot be known is NaN.

    Attributes:
        rows: How many new rows had a label that counts.
        saved: The saving per row.
        share_saved: The saving as a share of the constant decision's cost.
        loss: What was still lost, per row.
        promised: `saved`, as the test rows had it.
        promised_share: `share_saved`, as the test rows had it.
        promised_loss: `loss`, as the test rows had it.
        total_saved: The saving on all rows together.
        flagged: The share of the rows that were flagged.
        precision: The share of the flagged rows that were positive.
        recall: The share of the positive rows that were flagged.
        explored: How many labelled rows were let through in order to see their labels.
        exploring_cost: What those rows lost, beyond what the model's own decisions would have.
        verdict: The findings in words, which is also what printing the object shows.
        warnings: Any doubts about the rows, such as drift.
        has_drift: Whether the rows, taken together, have drifted from those of training.
        actions: Under a cost table, the share of the rows that got each action.
        falls_short: Whether the model has `shortfalls`, or saved less than nothing, beyond chance.
        overall: The columns of segments.csv, for all labelled rows together.
        periods: Those columns for each period, with what has drifted in it.
        segments: Those columns for each group of each segment.

    Example:
        >>> performance = wauc.monitor("claims", labelled_claims)
        >>> performance.falls_short
        False
        >>> by_period = pandas.DataFrame(performance.periods)
    """

    rows: int
    saved: Interval
    share_saved: Interval
    loss: Interval
    promised: Interval = UNKNOWN
    promised_share: Interval = UNKNOWN
    promised_loss: Interval = UNKNOWN
    total_saved: float
    flagged: float
    precision: float
    recall: float
    explored: int = 0
    exploring_cost: float = 0.0
    verdict: str = ""
    warnings: tuple[str, ...] = ()
    has_drift: bool = False
    actions: dict[str, float] | None = None
    falls_short: bool = False
    overall: dict[str, float] = field(default_factory=dict)
    periods: list[dict[str, Any]] = field(default_factory=list)
    segments: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.verdict

    def beside(self, promise: Promise) -> "Performance":
        """Sets these figures beside a promise.

        Args:
            promise: What a model saved on its test rows.

        Returns:
            A copy with that promise's `promised`, `promised_share` and `promised_loss`.
        """
        return replace(
            self,
            promised=Interval(*promise.saved),
            promised_share=Interval(*promise.share_saved),
            promised_loss=Interval(*promise.loss) if promise.loss else UNKNOWN,
        )

    def shortfalls(self, only_money: bool) -> list[str]:
        """Names the figures that are worse than promised, beyond chance.

        The money saved can stay the same while a new attack multiplies the losses. So it is tested only where the
        labels give no other figure.

        Args:
            only_money: Whether to test just the money saved, as is right where labels are missing for unknown reasons.

        Returns:
            Any of "the share saved" and "the loss"; or else "the saving". The list is empty if the promise was kept.

        Example:
            >>> wauc.monitor("claims", labelled_claims).shortfalls(only_money=False)
            []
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
    """Whether `figure` is below `other`, beyond chance. False if either is not known."""
    gap = other.minus(figure)
    return bool(gap.value > _STRICTER * (gap.value - gap.low))
