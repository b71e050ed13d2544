"""Numbers as text. Figures that stand together share a format, so that they have the same decimals."""

import math
from collections.abc import Callable, Iterable

from ...comparison.intervals import LEVEL, Interval, decimals_for

# A format: it turns a number into text.
Show = Callable[[float], str]


def fixed(decimals: int) -> Show:
    """The format with so many decimals, and commas between the thousands."""

    def show(value: float) -> str:
        return f"{value:z,.{decimals}f}" if math.isfinite(value) else "n/a"

    return show


def percent(value: float) -> str:
    """A share as a percentage with one decimal."""
    return f"{value:z.1%}" if math.isfinite(value) else "n/a"


def amounts_like(values: Iterable[float], digits: int = 3) -> Show:
    """The format with the decimals that show so many digits of the largest of these values."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return fixed(decimals_for(largest, digits))


def with_range(show: Show, span: Interval) -> str:
    """A figure for a table, with its interval in brackets if it has one."""
    if math.isfinite(span.low) and math.isfinite(span.high):
        return f"{show(span.value)} ({show(span.low)} to {show(span.high)})"
    return show(span.value)


def share_in_words(share: Interval) -> str:
    """A share for a sentence: a percentage, with its interval or the reason why it has none."""
    if share.low == share.high:
        # With no error, or no flag, on any test row, resampling shows no spread.
        certainty = "the test rows give no interval"
    elif not math.isfinite(share.low):
        certainty = "too little data for an interval"
    else:
        certainty = f"{LEVEL:.0%} interval {share.low:.1%} to {share.high:.1%}"
    return f"{share.value:z.1%} ({certainty})"
