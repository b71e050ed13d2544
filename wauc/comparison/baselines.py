"""A user's present score or rule, as a result that can be measured like a method's."""

import numpy as np
from scipy.special import expit, ndtri

from ..common.files import digest
from ..data.costs import practice_actions
from ..decisions.pricing import PricedRows
from .comparison import Comparison
from .result import BASELINE, Result

# A rule that is merely useless is still what the user does today. Below this AUC, its yes means "pass".
_REVERSED_RULE = 0.45


def baseline_result(comparison: Comparison, column: str) -> Result | None:
    """A score gets the decision rule that a method would, and a rule decides for itself. None if it fits neither."""
    data = comparison.data
    assert data.schema is not None
    if (actions := practice_actions(data, column, comparison.costs)) is not None:
        scores, is_rule, notes = actions + 0.0, True, list[str]()
    elif data.classes > 2:
        return None
    else:
        scores, is_rule, notes = _scores(comparison, column)
        if is_rule and not comparison.costs.is_binary:
            best, names = _best_actions(comparison.validation), comparison.costs.actions.names
            scores = best[scores.astype(int)]
            notes.append(f"its yes is taken as {names[best[1]]}, and its no as {names[best[0]]}")
    held, test = np.split(scores, [len(comparison.validation)])
    key = digest(data.fingerprint, comparison.dataset, comparison.costs.spec, column)
    result = Result.unsearched(BASELINE, key, comparison.dataset, comparison.costs, "given" if is_rule else "auto")
    result.name = data.schema.headers[column]
    if comparison.costs.is_binary or not is_rule:
        result.validation = comparison.criterion(held)["objective"]
    result.scores, result.row = {"val": held, "test": test}, {"flags": notes}
    return result


def _best_actions(rows: PricedRows) -> np.ndarray:
    """For each outcome, the action that costs least on average."""
    return (rows.costs.matrix if rows.row_costs is None else np.average(rows.row_costs, 0, rows.weights)).argmin(axis=1)


def _scores(comparison: Comparison, column: str) -> tuple[np.ndarray, bool, list[str]]:
    """Its validation and test scores in [0, 1], whether they are decisions already, and what was done to them."""
    data, labels, notes = comparison.data, comparison.validation.labels, []
    scores, held = np.concatenate([data.column(split, column) for split in ("val", "test")]), slice(len(labels))
    weights = comparison.validation.weights
    weights = np.ones(len(labels)) if weights is None else weights / weights.mean()
    if data.roles.baselines[column] == "category":
        codes = scores.astype(int)
        positives, sizes = (
            np.bincount(codes[held], counted, codes.max() + 1) for counted in (labels * weights, weights)
        )
        scores = ((positives + np.average(labels, weights=weights)) / (sizes + 1))[codes]
        notes.append("its categories are ordered by their share of positives")
    blank = np.isnan(scores)
    if blank.any():
        scores[blank] = 0
        if (known := weights * ~blank[held]).any():
            scores[blank] = np.quantile(scores[held], 0.5, weights=known, method="inverted_cdf")
        notes.append("a blank takes the median")
    distinct, ordered = np.unique(scores[held]), np.sort(scores[held])
    is_rule = len(distinct) == 2 or {*distinct} <= {0, 1}
    if is_rule:
        scores = (scores > (distinct.mean() if len(distinct) == 2 else 0.5)).astype(float)
    elif scores.min() < 0 or scores.max() > 1:
        # Normal quantiles suit the calibration that follows, whatever the scale was.
        ranks = np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right") + 1
        scores = expit(ndtri(ranks / (2 * len(labels) + 2)))
    if comparison.validation.ranking(scores[held]).auc() < (_REVERSED_RULE if is_rule else 0.5):
        scores = 1 - scores
        notes.append("its low values are taken to flag")
    return scores, is_rule, notes
