"""Finds the columns that alone give the label away, as one that is filled in after the outcome does."""

from dataclasses import dataclass

import numpy as np

from ..data.columns import Column
from ..data.columns.scored import Scored
from ..decisions.ranking import WeightedRanking

# A column gives the label away if it alone reaches this AUC.
_AUC = 0.98
# It does so too if it points out this share of a class, and is nearly always right about those.
_RECALL, _RECALL_OF_WORDS, _PRECISION = 0.15, 0.5, 0.98
# One value, such as a blank or 0, is a sign of a later entry. So having it or not need only be right this often, or
# have true and false positive rates that lie this far apart.
_PRECISION_OF_A_VALUE, _RATES_APART = 0.9, 0.75
# Being right about a common class is easy, so its rows must also be pointed out this many times as often as others.
_RATIO_OF_RATES = 50
_LEAST_ROWS, _QUANTILES = 10, 16


@dataclass(frozen=True)
class Screen:
    """A sample of rows on which single columns are tried."""

    labels: np.ndarray
    weights: np.ndarray
    # A mask of half the rows. Each half is judged by the other half's rates.
    half: np.ndarray

    def finds(self, column: Column, values: np.ndarray, is_id: bool) -> bool:
        """Whether a column's values give the label away."""
        cells = self._cells(column, values, is_id)
        chances = self._chances(cells)
        if WeightedRanking(self.labels, chances, self.weights).auc() >= _AUC:
            return True
        if self._points_out(chances > 0.5, _RECALL, _PRECISION):
            return True
        commonest = {np.bincount(cells[rows], self.weights[rows]).argmax() for rows in (self.labels, ~self.labels)}
        for flagged in (side for cell in commonest for side in (cells == cell, cells != cell)):
            true_rate, false_rate = self._rates(flagged)
            if true_rate - false_rate >= _RATES_APART or self._points_out(flagged, _RECALL, _PRECISION_OF_A_VALUE):
                return True
        return False

    def finds_words(self, logits: np.ndarray) -> bool:
        """Whether a text's logits give the label away. A text is there to tell something, so it must tell more."""
        return self._points_out(self._chances(self._bands(logits)) > 0.5, _RECALL_OF_WORDS, _PRECISION)

    def _cells(self, column: Column, values: np.ndarray, is_id: bool) -> np.ndarray:
        """Numbers the rows so that those with like values share a number. Blanks have their own."""
        measured = column.measure(values)
        if isinstance(column, Scored):
            return np.isnan(measured).astype(int)
        filled = np.nan_to_num(measured, nan=np.finfo(float).min)
        if column.is_ordered and not is_id:
            return self._bands(filled)
        _, codes, counts = np.unique(filled, return_inverse=True, return_counts=True)
        if is_id:
            # What single customers tell is a question of its own.
            return (codes == counts.argmax()).astype(int)
        return np.where(counts[codes] < _LEAST_ROWS / 2, 0, codes + 1)

    def _bands(self, numbers: np.ndarray) -> np.ndarray:
        """Cells between the quantiles of each class. A value that is such a quantile has a cell to itself."""
        levels = np.linspace(0, 1, _QUANTILES + 1)
        edges = np.unique([np.quantile(numbers[rows], levels, method="lower") for rows in (self.labels, ~self.labels)])
        return np.searchsorted(edges, numbers, "left") + np.searchsorted(edges, numbers, "right")

    def _chances(self, cells: np.ndarray) -> np.ndarray:
        """The share of positives in each row's cell, among the other half of the rows."""
        size, chances = int(cells.max()) + 1, np.empty(len(cells))
        for half in (self.half, ~self.half):
            positives = np.bincount(cells[~half], (self.weights * self.labels)[~half], size)
            totals = np.bincount(cells[~half], self.weights[~half], size)
            chances[half] = np.divide(positives, totals, out=np.zeros(size), where=totals > 0)[cells[half]]
        return chances

    def _rates(self, flagged: np.ndarray) -> tuple[float, float]:
        """The true and the false positive rate."""
        rates = [np.average(flagged[rows], weights=self.weights[rows]) for rows in (self.labels, ~self.labels)]
        return float(rates[0]), float(rates[1])

    def _points_out(self, flagged: np.ndarray, recall: float, precision: float) -> bool:
        if np.count_nonzero(flagged & self.labels) < _LEAST_ROWS:
            return False
        true_rate, false_rate = self._rates(flagged)
        if true_rate < max(recall, _RATIO_OF_RATES * false_rate):
            return False
        return bool(np.average(self.labels[flagged], weights=self.weights[flagged]) >= precision)
