"""Formats for figures that stand together, and so need the same decimals."""

import math
from collections.abc import Callable, Iterable

Show = Callable[[float], str]
_MOST_DECIMALS = 8


def decimals_for(value: float, digits: int) -> int:
    """The decimals that show this many digits of a number."""
    if not math.isfinite(value) or value == 0:
        return 0
    return min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), _MOST_DECIMALS)


def fixed(decimals: int) -> Show:
    return lambda value: f"{value:z,.{decimals}f}" if math.isfinite(value) else "n/a"


def percent(value: float) -> str:
    return f"{value:z.1%}" if math.isfinite(value) else "n/a"


def amounts_like(values: Iterable[float], digits: int = 3) -> Show:
    """A format with the decimals that the largest of these values needs."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return fixed(decimals_for(largest, digits))


def with_range(show: Show, value: float, low: float, high: float) -> str:
    """A figure, and its interval if it has one."""
    if math.isfinite(low) and math.isfinite(high):
        return f"{show(value)} ({show(low)} to {show(high)})"
    return show(value)
