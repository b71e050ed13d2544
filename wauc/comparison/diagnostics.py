"""Doubts about a result: settings at the edge of their range, collapsed scores, or a saving made by a few rows."""

import math
from typing import Any

import numpy as np

from ..space import Settings
from .result import Result

# What a result's flags say if `has_collapsed`.
COLLAPSED_FLAG = "collapsed scores"
# How many of the largest rows count as "a few".
FEW_ROWS = 5
# A few rows carry a result if they make this share of all that is won or lost.
_LARGE_SHARE = 1 / 3
# A setting within this share of its range's end is at the edge.
_EDGE = 0.05
# Of fewer choices than this, nearly all are at an edge.
_LEAST_CHOICES = 4
# Scores have collapsed if nearly all lie within this width.
_SLIVER = 0.02


def edge_flags(result: Result, settings: Settings) -> list[str]:
    """A flag for each chosen setting at the edge of the range that was searched, where a wider one may do better."""
    if len(result.searched) < 2:
        return []
    flags = []
    for name, searched in result.space.items():
        if name not in settings:
            continue
        place = _place_in_range(searched, settings[name])
        if place is not None and min(place, 1 - place) <= _EDGE:
            edge = "bottom" if place < 0.5 else "top"
            flags.append(f"{name} at the {edge} of its range")
    return flags


def has_collapsed(scores: np.ndarray) -> bool:
    """Whether nearly all scores lie in a sliver of [0, 1]."""
    low, high = np.quantile(scores, [0.001, 0.999])
    return bool(high - low < _SLIVER)


def largest_rows_share(saved: np.ndarray) -> float:
    """The share of all gains and losses that falls on the few largest rows, or 0 if that share is small."""
    sizes = np.sort(np.abs(saved))
    if not sizes.any():
        return 0.0
    share = float(sizes[-FEW_ROWS:].sum() / sizes.sum())
    return share if share >= _LARGE_SHARE else 0.0


def _place_in_range(searched: dict[str, Any], value: Any) -> float | None:
    """Where a value lies in its range, from 0 to 1. None for words, which have no edge, and for a few choices."""
    if "choices" in searched:
        choices = searched["choices"]
        if len(choices) < _LEAST_CHOICES or isinstance(value, str):
            return None
        return sorted(choices).index(value) / (len(choices) - 1)
    low = searched["low"]
    high = searched["high"]
    if searched["log"]:
        return (math.log(value) - math.log(low)) / (math.log(high) - math.log(low))
    return (value - low) / (high - low)
