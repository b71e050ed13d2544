"""Finds the columns that alone give the label away, as one that is filled in after the outcome does."""

import numpy as np

from ..data.columns import Column
from ..data.columns.scored import Scored
from ..decisions.ranking import WeightedRanking

# A column gives the label away if it alone reaches this AUC.
_AUC = 0.98
# It does so too if it points out this share of a class, and is nearly always right about those.
_RECALL, _PRECISION = 0.15, 0.98
# One value, such as a blank or 0, is a sign of a later entry. So having it or not need only be right this often, or
# have true and false positive rates that lie this far apart.
_PRECISION_OF_A_VALUE, _RATES_APART = 0.9, 0.75
# Being right about a common class is easy, so its rows must also be pointed out this many times as often as others.
_RATIO_OF_RATES = 50
_LEAST_ROWS, _QUANTILES = 10, 16


def cells_of(column: Column, values: np.ndarray, labels: np.ndarray, is_entity: bool) -> np.ndarray:
    """Numbers the rows so that those with like values share a number. Blanks have their own."""
    measured = column.measure(values)
    if isinstance(column, Scored):
        # That a text tells the label is what it is there for.
        return np.isnan(measured).astype(int)
    filled = np.nan_to_num(measured, nan=np.finfo(float).min)
    if column.is_ordered and not is_entity:
        levels = np.linspace(0, 1, _QUANTILES + 1)
        edges = np.unique([np.quantile(filled[labels == label], levels, method="lower") for label in (False, True)])
        return np.searchsorted(edges, filled, "left") + np.searchsorted(edges, filled, "right")
    _, codes, counts = np.unique(filled, return_inverse=True, return_counts=True)
    if is_entity:
        # What single customers tell is a question of its own.
        return (codes == counts.argmax()).astype(int)
    return np.where(counts[codes] < _LEAST_ROWS / 2, 0, codes + 1)


def gives_label_away(cells: np.ndarray, labels: np.ndarray, weights: np.ndarray, halves: np.ndarray) -> bool:
    """Whether the rows' cells tell their labels. Each half of the rows is judged by the other half's rates."""
    size, positive_weights = int(cells.max()) + 1, weights * labels
    chances = np.empty(len(cells))
    for half in (halves, ~halves):
        positives, rows = (np.bincount(cells[~half], summed[~half], size) for summed in (positive_weights, weights))
        chances[half] = np.where(rows > 0, positives / rows.clip(1e-300), 0)[cells[half]]
    if WeightedRanking(labels, chances, weights).auc() >= _AUC:
        return True
    if _points_out(chances > 0.5, labels, weights, _PRECISION):
        return True
    commonest = {np.bincount(cells[labels == label], weights[labels == label]).argmax() for label in (False, True)}
    for flagged in (side for cell in commonest for side in (cells == cell, cells != cell)):
        true_rate, false_rate = _rates(flagged, labels, weights)
        if true_rate - false_rate >= _RATES_APART or _points_out(flagged, labels, weights, _PRECISION_OF_A_VALUE):
            return True
    return False


def _rates(flagged: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The true and the false positive rate."""
    true_rate, false_rate = (np.average(flagged[rows], weights=weights[rows]) for rows in (labels, ~labels))
    return float(true_rate), float(false_rate)


def _points_out(flagged: np.ndarray, labels: np.ndarray, weights: np.ndarray, precision: float) -> bool:
    true_rate, false_rate = _rates(flagged, labels, weights)
    if np.count_nonzero(flagged & labels) < _LEAST_ROWS or true_rate < max(_RECALL, _RATIO_OF_RATES * false_rate):
        return False
    return bool(np.average(labels[flagged], weights=weights[flagged]) >= precision)
