"""Tells when a model scores or decides new rows unlike those that it was tested on, whatever the columns show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..comparison.bootstrap import effective_rows
from .drift import Counts, as_effective_rows, evidence_of_change

# The quantiles of the usual scores that serve as edges.
_QUANTILES = (0.25, 0.5, 0.75, 0.9)
# The chance of a false warning, over all shares.
_FALSE_WARNINGS = 0.005
# A weekday or a time of day with fewer rows cannot show what is usual then.
_LEAST_ROWS = 50
# To be worth a warning, a share must move by this many points...
_LEAST_CHANGE = 0.1
# ...or by this factor.
_LEAST_FACTOR = 1.5
# How far scores may shift unnoticed, in logits. Where many rows score almost alike, a far smaller shift would move
# them all across an edge.
_SLACK = 0.4
_DAYS_IN_A_WEEK = 7
# Of four hours each.
_PARTS_OF_A_DAY = 6
# Among a `UsualScores`' shares, that of the flagged rows comes after those of the edges.
_FLAGGED = -1


class Sample(NamedTuple):
    """Some rows, as a model scored them."""

    scores: np.ndarray
    # Whether each row is worth an action other than the constant one.
    flagged: np.ndarray
    weights: np.ndarray | None

    def among(self, mask: np.ndarray) -> "Sample":
        """The sample of the rows in a mask."""
        return Sample(self.scores[mask], self.flagged[mask], None if self.weights is None else self.weights[mask])


@dataclass(frozen=True)
class UsualScores:
    """The usual shares of the rows that score above some edges and, last, of the rows that are flagged.

    A refit scores a little unlike its folds, so each share is a range: from the least to the most of several samples.
    """

    # How many rows of equal weight the first sample is worth.
    rows: float
    edges: list[float]
    lows: list[float]
    highs: list[float]

    @classmethod
    def fit(cls, samples: Sequence[Sample]) -> "UsualScores":
        """The ranges over these samples, at edges that the first sample sets."""
        first = samples[0]
        weights = np.ones(len(first.scores)) if first.weights is None else first.weights
        edges = np.quantile(_highest(first.scores), _QUANTILES, weights=weights, method="inverted_cdf").tolist()
        shares = [
            np.average(_marks(sample.scores, sample.flagged, edges), axis=0, weights=sample.weights)
            for sample in samples
        ]
        return cls(effective_rows(weights), edges, np.min(shares, axis=0).tolist(), np.max(shares, axis=0).tolist())

    def count(self, scores: np.ndarray, flagged: np.ndarray, weights: np.ndarray | None = None) -> Counts:
        """Two counts for each share: of the rows that are clearly above its edge, and of all that nearly are."""
        worth = np.ones(len(scores)) if weights is None else as_effective_rows(weights)
        edge_logits = logit(self.edges)
        clearly_above = worth @ _marks(scores, flagged, expit(edge_logits + _SLACK).tolist())
        nearly_above = worth @ _marks(scores, flagged, expit(edge_logits - _SLACK).tolist())
        return Counts(np.array([clearly_above, nearly_above]), worth.sum())

    def changes(self, counts: Counts, with_flags: bool) -> dict[str, str]:
        """How the scores have changed, in words; and the share flagged too, if `with_flags`."""
        least, most = counts.shares()
        # Of the shares that the slack allows, the nearest to the usual one.
        now = np.clip(self.lows, least, most)
        before = np.clip(now, self.lows, self.highs)
        evidence = evidence_of_change(now, counts.rows, before, self.rows)
        is_significant = evidence > np.log(2 * len(now) / _FALSE_WARNINGS)
        moved_by_points = np.abs(now - before) >= _LEAST_CHANGE
        moved_by_factor = np.maximum(now, before) >= _LEAST_FACTOR * np.minimum(now, before)
        has_changed = is_significant & (moved_by_points | moved_by_factor)

        changes = {}
        if has_changed[:_FLAGGED].any():
            edge = int(np.argmax(np.where(has_changed, evidence, 0)[:_FLAGGED]))
            bound = "at least" if now[edge] > before[edge] else "at most"
            changes["the scores"] = (
                f"{bound} {now[edge]:.0%} are above {self.edges[edge]:.3g}, against {before[edge]:.0%} in the test"
            )
        if with_flags and has_changed[_FLAGGED]:
            changes["the share flagged"] = (
                f"{now[_FLAGGED]:.1%} before any capacity, against {before[_FLAGGED]:.1%} in the test"
            )
        return changes


def by_weekday_and_hour(sample: Sample, days: np.ndarray) -> list[Sample]:
    """The sample's rows of each weekday and of each part of the day, given their times as days since 1970.

    A call often holds one day's rows, or one hour's, and those rows may rightly score unlike all rows together.
    """
    weekdays = np.floor(days) % _DAYS_IN_A_WEEK
    parts_of_day = np.floor(days % 1 * _PARTS_OF_A_DAY)
    masks = [weekdays == weekday for weekday in range(_DAYS_IN_A_WEEK)]
    masks += [parts_of_day == part for part in range(_PARTS_OF_A_DAY)]
    return [sample.among(mask) for mask in masks if np.count_nonzero(mask) >= _LEAST_ROWS]


def _highest(scores: np.ndarray) -> np.ndarray:
    """Each row's score, or that of its likeliest class."""
    return scores if scores.ndim == 1 else scores.max(axis=1)


def _marks(scores: np.ndarray, flagged: np.ndarray, edges: list[float]) -> np.ndarray:
    """Whether each row scores above each edge, and last whether it is flagged, as (rows, edges + 1)."""
    return np.column_stack([_highest(scores)[:, None] > np.array(edges), flagged])
