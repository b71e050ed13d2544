"""Tells when a model scores or decides new rows unlike those that it was tested on, whatever the columns show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ..comparison.intervals import effective_rows
from .drift import as_effective_rows, evidence_of_change

_QUANTILES = (0.25, 0.5, 0.75, 0.9)
_FALSE_WARNINGS = 0.005
_LEAST_ROWS = 50
# A share must move by this many points, or by this factor.
_LEAST_CHANGE, _LEAST_FACTOR = 0.1, 1.5
# In logits. Where many rows score almost alike, a far smaller shift would move them all across an edge.
_SLACK = 0.4
# Some rows' scores, which of them are worth an action other than the constant one, and any weights.
Sample = tuple[np.ndarray, np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class UsualScores:
    """The shares of the rows that score above some edges and, last, of those that are flagged.

    A refit scores a little unlike its folds, so each share is a range: from the least to the most of several samples.
    """

    rows: float
    edges: list[float]
    lows: list[float]
    highs: list[float]

    @classmethod
    def fit(cls, samples: Sequence[Sample]) -> "UsualScores":
        scores, _, weights = samples[0]
        weights = np.ones(len(scores)) if weights is None else weights
        edges = np.quantile(_highest(scores), _QUANTILES, weights=weights, method="inverted_cdf").tolist()
        shares = np.array([np.average(_marks(own, flagged, edges), 0, each) for own, flagged, each in samples])
        return cls(effective_rows(weights), edges, shares.min(axis=0).tolist(), shares.max(axis=0).tolist())

    def count(self, scores: np.ndarray, flagged: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The rows that are clearly behind each share; then those that are nearly so; and last all."""
        moved = (expit(logit(self.edges) + side * _SLACK).tolist() for side in (1, -1))
        worth = np.ones(len(scores)) if weights is None else as_effective_rows(weights)
        return np.concatenate([*(worth @ _marks(scores, flagged, edges) for edges in moved), [worth.sum()]])

    def changes(self, counts: np.ndarray, with_flags: bool) -> dict[str, str]:
        """How the scores and the share flagged have changed, from sums of `count`."""
        least, most = np.split((counts[:-1] / counts[-1]).clip(0, 1), 2)
        # Of the shares that the slack allows, the nearest to the usual one.
        now = np.clip(self.lows, least, most)
        before = np.clip(now, self.lows, self.highs)
        evidence = evidence_of_change(now, counts[-1], before, self.rows)
        is_large = (np.abs(now - before) >= _LEAST_CHANGE) | (
            np.maximum(now, before) >= _LEAST_FACTOR * np.minimum(now, before)
        )
        found, changes = is_large & (evidence > np.log(2 * len(now) / _FALSE_WARNINGS)), {}
        if found[:-1].any():
            at = int(np.argmax(np.where(found, evidence, 0)[:-1]))
            bound = "at least" if now[at] > before[at] else "at most"
            changes["the scores"] = (
                f"{bound} {now[at]:.0%} are above {self.edges[at]:.3g}, against {before[at]:.0%} in the test"
            )
        if found[-1] and with_flags:
            changes["the share flagged"] = f"{now[-1]:.1%} before any capacity, against {before[-1]:.1%} in the test"
        return changes


def by_weekday_and_hour(sample: Sample, days: np.ndarray) -> list[Sample]:
    """A call often holds one day's rows, or one hour's, and those may rightly score unlike all rows together."""
    scores, flagged, weights = sample
    groups = [np.floor(days) % 7 == weekday for weekday in range(7)]
    groups += [np.floor(days % 1 * 6) == four_hours for four_hours in range(6)]
    large = (own for own in groups if np.count_nonzero(own) >= _LEAST_ROWS)
    return [(scores[own], flagged[own], None if weights is None else weights[own]) for own in large]


def _highest(scores: np.ndarray) -> np.ndarray:
    return scores if scores.ndim == 1 else scores.max(axis=1)


def _marks(scores: np.ndarray, flagged: np.ndarray, edges: list[float]) -> np.ndarray:
    return np.column_stack([_highest(scores)[:, None] > np.array(edges), flagged])
