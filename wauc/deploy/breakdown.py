"""Decisions' figures for each group of rows, such as a segment or a period, with 95% intervals."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..comparison.intervals import UNKNOWN, Interval, effective_rows, independent_rows, interval, share_saved
from ..data.roles import Roles
from ..data.segments import Segment
from ..data.table.categories import normal_value
from ..decisions.actions import Decisions
from ..decisions.pricing import PricedRows

_Z = 1.959964
_RESAMPLES = 500
_COMPARED = ("saved", "flagged", "false_positive_rate", "false_negative_rate", "calibration_gap")


@dataclass(frozen=True)
class Decided:
    """Labelled rows, with what a model made of them. `constant` is the action that savings are over."""

    rows: PricedRows
    decisions: Decisions
    chances: np.ndarray
    constant: int
    roles: Roles

    def figures(self, among: np.ndarray) -> dict[str, Interval]:
        """Of the rows of a mask. With more than two classes, all but the commonest count as positive."""
        rows, decisions = self.rows.among(np.flatnonzero(among)), self.decisions[among]
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        positive, chances = rows.labels == 1, self.chances[among]
        if chances.ndim == 2:
            counts = np.isin(list(map(normal_value, self.roles.outcomes)), list(map(normal_value, self.roles.positive)))
            positive, chances = counts[rows.labels], chances[:, counts].sum(axis=1)
        lost, wrong = rows.losses(decisions), decisions.average(partial(_are_wrong, rows))
        bootstrap = independent_rows(len(rows), weights, rows.are_counts, _RESAMPLES)
        without, with_model = (bootstrap.resample([(0, own)]) for own in (rows.losses_always(self.constant), lost))
        share_of = partial(_share, are_counts=rows.are_counts)
        positives, expected = share_of(positive, weights), float(np.average(chances, weights=weights))
        return {
            "saved": interval(without, with_model),
            "share_saved": share_saved(with_model, without),
            "flagged": share_of(rows.flagged(decisions, self.constant), weights),
            "false_positive_rate": share_of(wrong[~positive], weights[~positive]),
            "false_negative_rate": share_of(wrong[positive], weights[positive]),
            "positive_share": positives,
            "mean_chance": Interval(expected, math.nan, math.nan),
            "calibration_gap": Interval(*(expected - it for it in (positives.value, positives.high, positives.low))),
        }

    def has_rows(self, among: np.ndarray) -> bool:
        return bool(among.any() if self.rows.weights is None else self.rows.weights[among].any())


def as_columns(figures: dict[str, Interval]) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, own in figures.items():
        ends = {} if name == "mean_chance" else {f"{name}_low": own.low, f"{name}_high": own.high}
        columns |= {name: own.value} | ends
    return columns


def segment_rows(decided: Decided, segment: Segment, groups: np.ndarray) -> list[dict[str, Any]]:
    """A row for each group, with its differences from the largest."""
    found = {at: decided.figures(groups == at) for at in np.unique(groups).tolist() if decided.has_rows(groups == at)}
    sizes, rows = np.bincount(groups, decided.rows.weights), []
    largest = max(found, key=sizes.__getitem__)
    for at, figures in found.items():
        gaps = {f"{name}_difference": figures[name].minus(found[largest][name]) for name in _COMPARED}
        gaps = dict.fromkeys(gaps, UNKNOWN) if at == largest else gaps
        about = {"column": segment.header, "group": segment.groups[at], "protected": segment.protected}
        about |= {"rows": int(np.count_nonzero(groups == at)), "compared_with": segment.groups[largest]}
        rows.append(about | as_columns(figures | gaps))
    return rows


def _are_wrong(rows: PricedRows, actions: np.ndarray) -> np.ndarray:
    """True for a miss or a false alarm: among more actions, for one that loses more than the best for the label."""
    if rows.costs.is_binary:
        return actions != rows.labels
    least = np.min([rows.losses_always(action) for action in range(len(rows.costs.actions.names))], axis=0)
    return rows.losses_under(actions) > least


def _share(marked: np.ndarray, weights: np.ndarray, are_counts: bool) -> Interval:
    """Wilson's interval, for as many rows of equal weight as these are worth."""
    if not weights.any():
        return UNKNOWN
    share, size = (
        float(np.average(marked, weights=weights).clip(0, 1)),
        weights.sum() if are_counts else effective_rows(weights),
    )
    centre, spread = share + _Z**2 / (2 * size), _Z * math.sqrt(share * (1 - share) / size + (_Z / size) ** 2 / 4)
    return Interval(share, *((centre + side * spread) / (1 + _Z**2 / size) for side in (-1, 1)))
