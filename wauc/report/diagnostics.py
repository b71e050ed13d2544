"""What a search says beyond its winner: doubts about it, and which settings mattered."""

import math
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..comparison.manifest import Cell
from ..comparison.record import Record

LEAST_TRIALS = 8
_EDGE = 0.05
_SLIVER = 0.02
FEW_ROWS, _LARGE_SHARE = 5, 1 / 3


def edge_flags(cell: Cell, settings: dict[str, Any]) -> list[str]:
    flags = []
    for name, searched in cell.space.items() if len(cell.searched) > 1 else ():
        if name in settings and (level := _level(searched, settings[name])) is not None:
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


def importances(cell: Cell, records: dict[str, Record]) -> dict[str, float]:
    """For each setting alone, the share of the variance in the trials' ranks that it explains, beyond chance.

    A parabola in the setting's rank, by adjusted R squared. Trials that diverged rank last.
    """
    trials = [records[trial] for trial in cell.searched if records[trial].status not in ("failed", "unfinished")]
    shares = {}
    for name in cell.space:
        having = [record for record in trials if name in record.settings]
        codes = np.unique([record.settings[name] for record in having], return_inverse=True)[1]
        ranks = rankdata([math.inf if it.status == "diverged" else it.best["objective"] for it in having])
        if len(having) >= LEAST_TRIALS and codes.max() > 0 and ranks.var() > 0:
            design = np.vander(codes / codes.max(), min(int(codes.max()) + 1, 3))
            residuals = ranks - design @ np.linalg.lstsq(design, ranks, rcond=None)[0]
            shares[name] = max(1 - float(residuals @ residuals / (len(ranks) - design.shape[1]) / ranks.var(ddof=1)), 0)
    return shares


def _level(searched: dict[str, Any], value: Any) -> float | None:
    """Where the value lies in its range, from 0 to 1. Words have no edge, and a few choices are nearly all edge."""
    if "choices" in searched:
        choices = searched["choices"]
        return None if len(choices) < 4 or isinstance(value, str) else sorted(choices).index(value) / (len(choices) - 1)
    low, high, value = (math.log(it) if searched["log"] else it for it in (searched["low"], searched["high"], value))
    return (value - low) / (high - low)
