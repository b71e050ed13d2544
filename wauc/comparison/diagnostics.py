"""What a search says beyond its winner: doubts about it."""

import math
from typing import Any

import numpy as np

from .result import Result

_EDGE = 0.05
_SLIVER = 0.02
FEW_ROWS, _LARGE_SHARE = 5, 1 / 3


def edge_flags(result: Result, settings: dict[str, Any]) -> list[str]:
    flags = []
    for name, searched in result.space.items() if len(result.searched) > 1 else ():
        if name in settings and (level := place_in_range(searched, settings[name])) is not None:
            if min(level, 1 - level) <= _EDGE:
                flags.append(f"{name} at the {'bottom' if level < 0.5 else 'top'} of its range")
    return flags


def has_collapsed(scores: np.ndarray) -> bool:
    low, high = np.quantile(scores, [0.001, 0.999])
    return bool(high - low < _SLIVER)


def largest_rows_share(saved: np.ndarray) -> float:
    """The share of all gains and losses that falls on the few largest rows, or 0 if it is small."""
    sizes = np.sort(np.abs(saved))
    share = float(sizes[-FEW_ROWS:].sum() / sizes.sum()) if sizes.any() else 0.0
    return share if share >= _LARGE_SHARE else 0.0


def place_in_range(searched: dict[str, Any], value: Any) -> float | None:
    """Where the value lies in its range, from 0 to 1. Words have no edge, and a few choices are nearly all edge."""
    if "choices" in searched:
        choices = searched["choices"]
        return None if len(choices) < 4 or isinstance(value, str) else sorted(choices).index(value) / (len(choices) - 1)
    low, high, value = (math.log(it) if searched["log"] else it for it in (searched["low"], searched["high"], value))
    return (value - low) / (high - low)
