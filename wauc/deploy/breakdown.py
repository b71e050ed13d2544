"""The figures of a model's decisions for each group of rows, such as a segment or a period, with 95% intervals."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..comparison.bootstrap import effective_rows, independent_rows
from ..comparison.intervals import UNKNOWN, Interval, interval, share_saved
from ..data.roles import Roles
from ..data.segments import Segment
from ..data.table.categories import normal_value
from ..decisions.actions import Decisions
from ..decisions.pricing import PricedRows

# The normal quantile of a 95% interval.
_Z = 1.959964
# Fewer than the verdict uses, as every group has a bootstrap of its own.
_RESAMPLES = 500
# The figures that each group of a segment also gives as a difference from the largest group.
_COMPARED = ("saved", "flagged", "false_positive_rate", "false_negative_rate", "calibration_gap")


@dataclass(frozen=True)
class Decided:
    """Labelled rows, with what a model made of them."""

    rows: PricedRows
    decisions: Decisions
    chances: np.ndarray
    # The action that savings are measured against.
    constant: int
    roles: Roles

    def has_rows(self, among: np.ndarray) -> bool:
        """Whether the mask `among` holds a row of any weight."""
        if self.rows.weights is None:
            return bool(among.any())
        return bool(self.rows.weights[among].any())

    def figures(self, among: np.ndarray) -> dict[str, Interval]:
        """The saving, the error rates and the calibration of the rows in the mask `among`."""
        rows = self.rows.among(np.flatnonzero(among))
        decisions = self.decisions[among]
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        is_positive, chances = self._as_two_classes(rows.labels, self.chances[among])
        is_wrong = decisions.average(partial(_are_wrong, rows))

        bootstrap = independent_rows(len(rows), weights, rows.are_counts, _RESAMPLES)
        without_model = bootstrap.resample([(0, rows.losses_always(self.constant))])
        with_model = bootstrap.resample([(0, rows.losses(decisions))])

        share_of = partial(_wilson_interval, are_counts=rows.are_counts)
        positives = share_of(is_positive, weights)
        mean_chance = float(np.average(chances, weights=weights))
        gap = Interval(mean_chance - positives.value, mean_chance - positives.high, mean_chance - positives.low)
        return {
            "saved": interval(without_model, with_model),
            "share_saved": share_saved(with_model, without_model),
            "flagged": share_of(rows.flagged(decisions, self.constant), weights),
            "false_positive_rate": share_of(is_wrong[~is_positive], weights[~is_positive]),
            "false_negative_rate": share_of(is_wrong[is_positive], weights[is_positive]),
            "positive_share": positives,
            "mean_chance": Interval(mean_chance, math.nan, math.nan),
            "calibration_gap": gap,
        }

    def _as_two_classes(self, labels: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each row is positive, and its chance of that. Of more classes, all but the commonest are positive."""
        if chances.ndim == 1:
            return labels == 1, chances
        outcomes = [normal_value(name) for name in self.roles.outcomes]
        positives = [normal_value(name) for name in self.roles.positive]
        is_positive_class = np.isin(outcomes, positives)
        return is_positive_class[labels], chances[:, is_positive_class].sum(axis=1)


def as_columns(figures: dict[str, Interval]) -> dict[str, float]:
    """The figures as the cells of one row of a table, with `NAME_low` and `NAME_high` for the ends of each interval."""
    columns = {}
    for name, figure in figures.items():
        columns[name] = figure.value
        if name != "mean_chance":
            columns[f"{name}_low"] = figure.low
            columns[f"{name}_high"] = figure.high
    return columns


def segment_rows(decided: Decided, segment: Segment, groups: np.ndarray) -> list[dict[str, Any]]:
    """A table's row for each group of a segment, with its differences from the largest. `groups` has each row's."""
    present = [group for group in np.unique(groups).tolist() if decided.has_rows(groups == group)]
    figures = {group: decided.figures(groups == group) for group in present}
    sizes = np.bincount(groups, decided.rows.weights)
    largest = max(present, key=lambda group: sizes[group])
    rows = []
    for group in present:
        about = {
            "column": segment.header,
            "group": segment.groups[group],
            "protected": segment.protected,
            "rows": int(np.count_nonzero(groups == group)),
            "compared_with": segment.groups[largest],
        }
        differences = {}
        for name in _COMPARED:
            difference = UNKNOWN if group == largest else figures[group][name].minus(figures[largest][name])
            differences[f"{name}_difference"] = difference
        rows.append(about | as_columns(figures[group] | differences))
    return rows


def _are_wrong(rows: PricedRows, actions: np.ndarray) -> np.ndarray:
    """True for a miss or a false alarm: among more actions, for one that loses more than the best for the label."""
    if rows.costs.is_binary:
        return actions != rows.labels
    losses_by_action = [rows.losses_always(action) for action in range(len(rows.costs.actions.names))]
    return rows.losses_under(actions) > np.min(losses_by_action, axis=0)


def _wilson_interval(marked: np.ndarray, weights: np.ndarray, are_counts: bool) -> Interval:
    """The share of the rows that are `marked`, with the interval of as many rows of equal weight as these are worth."""
    if not weights.any():
        return UNKNOWN
    share = float(np.average(marked, weights=weights).clip(0, 1))
    size = weights.sum() if are_counts else effective_rows(weights)
    centre = share + _Z**2 / (2 * size)
    spread = _Z * math.sqrt(share * (1 - share) / size + (_Z / size) ** 2 / 4)
    scale = 1 + _Z**2 / size
    return Interval(share, (centre - spread) / scale, (centre + spread) / scale)
