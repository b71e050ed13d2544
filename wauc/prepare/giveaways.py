"""Finds the columns that alone give the label away, as one that is filled in after the outcome does."""

from dataclasses import dataclass

import numpy as np

from ..data.columns import Column
from ..data.columns.scored import Scored
from ..decisions.ranking import WeightedRanking

# A column gives the label away if it alone reaches this AUC.
_AUC = 0.98
# It does so too if it points out this share of a class,
_RECALL = 0.15
# and is this often right about the rows that it points out.
_PRECISION = 0.98
# A text is there to tell something, so it must point out more.
_RECALL_OF_WORDS = 0.5
# One value, such as a blank or 0, is a sign of a later entry. So having it or not need only be right this often,
_PRECISION_OF_A_VALUE = 0.9
# or have true and false positive rates that lie this far apart.
_RATES_APART = 0.75
# Being right about a common class is easy, so its rows must also be pointed out this many times as often as others.
_RATIO_OF_RATES = 50
# Pointing out fewer rows than this may be luck.
_LEAST_ROWS = 10
# Categories of fewer rows than this are taken together.
_LEAST_ROWS_OF_A_CATEGORY = 5
# Numbers are binned between so many quantiles of each class.
_QUANTILES = 16


@dataclass(frozen=True)
class Screen:
    """A sample of rows on which single columns are tried."""

    labels: np.ndarray
    weights: np.ndarray
    # A mask of half the rows. Each half is scored by the other half's rates.
    half: np.ndarray

    def finds(self, column: Column, values: np.ndarray, is_id: bool) -> bool:
        """Whether a column's values give the label away."""
        bins = self._bins(column, values, is_id)
        chances = self._chances(bins)
        if WeightedRanking(self.labels, chances, self.weights).auc() >= _AUC:
            return True
        if self._points_out(chances > 0.5, _RECALL, _PRECISION):
            return True
        for of_class in (self.labels, ~self.labels):
            commonest_bin = np.bincount(bins[of_class], self.weights[of_class]).argmax()
            if self._is_telling_value(bins == commonest_bin) or self._is_telling_value(bins != commonest_bin):
                return True
        return False

    def finds_words(self, logits: np.ndarray) -> bool:
        """Whether the logits that a text's words give are enough to give the label away."""
        chances = self._chances(self._quantile_bins(logits))
        return self._points_out(chances > 0.5, _RECALL_OF_WORDS, _PRECISION)

    def _bins(self, column: Column, values: np.ndarray, is_id: bool) -> np.ndarray:
        """Each row's bin, which rows with like values share. Blank cells have a bin of their own."""
        measured = column.measure(values)
        if isinstance(column, Scored):
            return np.isnan(measured).astype(int)
        filled = np.nan_to_num(measured, nan=np.finfo(float).min)
        if column.is_ordered and not is_id:
            return self._quantile_bins(filled)
        _, codes, counts = np.unique(filled, return_inverse=True, return_counts=True)
        if is_id:
            # What single customers tell is a question of its own, so only the commonest value is told from the rest.
            return (codes == counts.argmax()).astype(int)
        is_rare = counts[codes] < _LEAST_ROWS_OF_A_CATEGORY
        return np.where(is_rare, 0, codes + 1)

    def _quantile_bins(self, numbers: np.ndarray) -> np.ndarray:
        """Each row's bin between the quantiles of each class. A value that is such a quantile has a bin to itself."""
        levels = np.linspace(0, 1, _QUANTILES + 1)
        of_positives = np.quantile(numbers[self.labels], levels, method="lower")
        of_negatives = np.quantile(numbers[~self.labels], levels, method="lower")
        edges = np.unique([of_positives, of_negatives])
        return np.searchsorted(edges, numbers, "left") + np.searchsorted(edges, numbers, "right")

    def _chances(self, bins: np.ndarray) -> np.ndarray:
        """The share of positives in each row's bin, among the other half of the rows."""
        bin_count = int(bins.max()) + 1
        positive_weights = self.weights * self.labels
        chances = np.empty(len(bins))
        for scored in (self.half, ~self.half):
            positives = np.bincount(bins[~scored], positive_weights[~scored], bin_count)
            totals = np.bincount(bins[~scored], self.weights[~scored], bin_count)
            shares = np.divide(positives, totals, out=np.zeros(bin_count), where=totals > 0)
            chances[scored] = shares[bins[scored]]
        return chances

    def _is_telling_value(self, flagged: np.ndarray) -> bool:
        """Whether having one value, or lacking it, gives the label away. `flagged` is the mask of those rows."""
        true_rate, false_rate = self._rates(flagged)
        return true_rate - false_rate >= _RATES_APART or self._points_out(flagged, _RECALL, _PRECISION_OF_A_VALUE)

    def _rates(self, flagged: np.ndarray) -> tuple[float, float]:
        """The true and the false positive rate."""
        true_rate = np.average(flagged[self.labels], weights=self.weights[self.labels])
        false_rate = np.average(flagged[~self.labels], weights=self.weights[~self.labels])
        return float(true_rate), float(false_rate)

    def _points_out(self, flagged: np.ndarray, least_recall: float, least_precision: float) -> bool:
        """Whether the flagged rows hold enough of the positives, and few enough other rows."""
        if np.count_nonzero(flagged & self.labels) < _LEAST_ROWS:
            return False
        true_rate, false_rate = self._rates(flagged)
        if true_rate < max(least_recall, _RATIO_OF_RATES * false_rate):
            return False
        precision = np.average(self.labels[flagged], weights=self.weights[flagged])
        return bool(precision >= least_precision)
