"""A user's present score or rule, as a result that can be measured like a method's."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from ..common.files import digest
from ..data.costs import practice_actions
from ..decisions.pricing import PricedRows
from .comparison import Comparison
from .result import BASELINE, Result

# A score runs the other way if its AUC is below this.
_REVERSED_SCORE = 0.5
# A rule that is merely useless is still what the user does today. Below this AUC, its yes means "pass".
_REVERSED_RULE = 0.45


class Baseline(NamedTuple):
    """A column of the user's, ready to be measured."""

    # It has its `scores` already.
    result: Result
    # What was done to the column's values, for the result's flags.
    notes: list[str]


@dataclass
class _Reading:
    """How a column was understood."""

    # Of the validation rows, and then of the test rows.
    scores: np.ndarray
    # Whether the scores are decisions already.
    is_rule: bool
    notes: list[str] = field(default_factory=list)


def read_baseline(comparison: Comparison, column: str) -> Baseline | None:
    """The baseline in a column, or None if the column is neither a score nor a rule for these costs.

    A score gets the decision rule that a method would, and a rule decides for itself.
    """
    data = comparison.data
    costs = comparison.costs
    assert data.schema is not None
    reading = _read(comparison, column)
    if reading is None:
        return None
    validation_scores, test_scores = np.split(reading.scores, [len(comparison.validation)])
    key = digest(data.fingerprint, comparison.dataset, costs.spec, column)
    thresholds = "given" if reading.is_rule else "auto"
    result = Result.unsearched(BASELINE, key, comparison.dataset, costs, thresholds)
    result.name = data.schema.headers[column]
    result.scores = {"val": validation_scores, "test": test_scores}
    if costs.is_binary or not reading.is_rule:
        result.validation = comparison.criterion(validation_scores)["objective"]
    return Baseline(result, reading.notes)


def _read(comparison: Comparison, column: str) -> _Reading | None:
    costs = comparison.costs
    actions = practice_actions(comparison.data, column, costs)
    if actions is not None:
        return _Reading(actions + 0.0, is_rule=True)
    if comparison.data.classes > 2:
        return None
    reading = _read_as_scores(comparison, column)
    if reading.is_rule and not costs.is_binary:
        best_actions = _best_actions(comparison.validation)
        reading.scores = best_actions[reading.scores.astype(int)]
        if_no, if_yes = (costs.actions.names[action] for action in best_actions)
        reading.notes.append(f"its yes is taken as {if_yes}, and its no as {if_no}")
    return reading


def _best_actions(rows: PricedRows) -> np.ndarray:
    """For each outcome, the action that costs least on average."""
    if rows.row_costs is None:
        return rows.costs.matrix.argmin(axis=1)
    return np.average(rows.row_costs, axis=0, weights=rows.weights).argmin(axis=1)


def _read_as_scores(comparison: Comparison, column: str) -> _Reading:
    """The column as scores in [0, 1] that are high for positives. Only the validation rows say how to read it."""
    data = comparison.data
    validation = comparison.validation
    count = len(validation)
    weights = np.ones(count) if validation.weights is None else validation.weights / validation.weights.mean()
    scores = np.concatenate([data.column("val", column), data.column("test", column)])
    notes = []

    if data.roles.baselines[column] == "category":
        scores = _share_of_positives(scores.astype(int), validation.labels, weights)
        notes.append("its categories are ordered by their share of positives")
    if np.isnan(scores).any():
        _fill_with_median(scores, weights)
        notes.append("a blank takes the median")

    distinct = np.unique(scores[:count])
    is_rule = len(distinct) == 2 or set(distinct) <= {0, 1}
    if is_rule:
        middle = distinct.mean() if len(distinct) == 2 else 0.5
        scores = (scores > middle).astype(float)
    elif scores.min() < 0 or scores.max() > 1:
        scores = _by_normal_quantiles(scores, np.sort(scores[:count]))

    reversed_below = _REVERSED_RULE if is_rule else _REVERSED_SCORE
    if validation.ranking(scores[:count]).auc() < reversed_below:
        scores = 1 - scores
        notes.append("its low values are taken to flag")
    return _Reading(scores, is_rule, notes)


def _share_of_positives(codes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the share of positives among the validation rows of its category, with one average row added."""
    validation_codes = codes[: len(labels)]
    categories = codes.max() + 1
    positives = np.bincount(validation_codes, labels * weights, categories)
    sizes = np.bincount(validation_codes, weights, categories)
    shares = (positives + np.average(labels, weights=weights)) / (sizes + 1)
    return shares[codes]


def _fill_with_median(scores: np.ndarray, validation_weights: np.ndarray) -> None:
    """Replaces each NaN by the median of the validation rows, which come first, or by 0 if none of them has a score."""
    count = len(validation_weights)
    missing = np.isnan(scores)
    scores[missing] = 0
    known_weights = validation_weights * ~missing[:count]
    if known_weights.any():
        scores[missing] = np.quantile(scores[:count], 0.5, weights=known_weights, method="inverted_cdf")


def _by_normal_quantiles(scores: np.ndarray, sorted_validation: np.ndarray) -> np.ndarray:
    """Scores in (0, 1) whose logits are normal. That suits the calibration that follows, whatever the scale was."""
    below = np.searchsorted(sorted_validation, scores, "left")
    not_above = np.searchsorted(sorted_validation, scores, "right")
    # Equal scores share the middle of their ranks.
    levels = (below + not_above + 1) / (2 * len(sorted_validation) + 2)
    return expit(ndtri(levels))
