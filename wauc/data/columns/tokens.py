"""What text and lists share: a cell is a bag of hashed tokens, such as words or codes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..ngrams import WORDS_END, known_counts
from ..splitting.folds import FoldRows
from ..table.sheet import Sheet
from .base import Problems
from .cross_fitting import cross_fit, learning_sample, linear_logits, parts_of
from .scored import UNUSUALNESS, Scored

# Each of this many of the commonest words or codes has a feature of its own.
COMMON_TOKENS = 100
# The size of the vocabulary.
_MOST_TOKENS = 200_000
# Bounds the memory that the tokens of a large table take.
_CELLS_AT_A_TIME = 5000
# A stock cell, such as "no comment", fills this share of the rows, and at least so many. Its repeats are no copies.
_STOCK_SHARE = 0.01
_STOCK_ROWS = 30
# scikit-learn's C. The methods scale the logit again, so only its ranking matters, which changes little with this.
_INVERSE_PENALTY = 2.0
# A reason quotes this many words, each up to this length.
_MOST_QUOTED_WORDS = 3
_LONGEST_QUOTED_WORD = 40


@dataclass(frozen=True)
class Tokens(Scored):
    """A column whose features are the logit of a cell's tokens, its `_summaries`, and whether it has each common token.

    Until it is fitted, a value is a cell in its normal form, as `_cells` gives it.
    """

    libraries = ("scikit-learn",)

    # What each kind defines.

    def _cells(self, sheet: Sheet) -> np.ndarray:
        """Each row's cell as one text, which is the same for cells that mean the same. A blank is the empty text."""
        raise NotImplementedError

    def _counts(self, cells: list[str]) -> sparse.csr_matrix:
        """The counts of the cells' tokens, with a row for each cell and a column for each hash."""
        raise NotImplementedError

    def _weighted(self, known: sparse.csr_matrix) -> sparse.csr_matrix:
        """What the linear models see, from the counts of the vocabulary's tokens."""
        raise NotImplementedError

    def _summaries(self, cells: list[str]) -> np.ndarray:
        """A few numbers for each cell, such as its length."""
        raise NotImplementedError

    def _words(self, cell: str) -> list[str]:
        """The distinct parts of a cell that a reason may quote."""
        raise NotImplementedError

    # What they share.

    def keys(self, values: np.ndarray) -> np.ndarray:
        codes, _ = pd.factorize(values)
        return codes.astype(float)

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        sample = learning_sample(labels, folds, weights)
        # Each distinct cell is worked on once. `codes` has the cell of each row of the sample.
        codes, distinct = pd.factorize(values[sample.rows])
        cells = list(distinct)
        counts = self._counts(cells)
        # The vocabulary takes no label, so all folds share it. A cell that recurs counts once, and a stock one twice.
        vocabulary_cells, rows_by_cell = np.unique(codes[~folds.test[sample.rows]], return_counts=True)
        stock_cells = vocabulary_cells[rows_by_cell >= max(_STOCK_SHARE * rows_by_cell.sum(), _STOCK_ROWS)]
        column, tokens_of_others = self._with_vocabulary(counts[np.append(vocabulary_cells, stock_cells)])

        features = column._features(counts)[codes]
        parts = parts_of(cell.encode() for cell in cells)[codes]
        # Held out all at once, a stock cell's rows would get a logit unlike the one that it has in new rows.
        stock_rows = np.flatnonzero(np.isin(codes, stock_cells))
        parts[stock_rows] = parts_of(row.tobytes() for row in sample.rows[stock_rows].astype("<i8"))
        models = sample.fit_all(
            lambda target, fold_weights: cross_fit(features, target, parts, fold_weights, _logistic_regression)
        )
        column = column.with_models(models.coefficients, logits=len(sample.targets))

        by_cell = column._fitted_values(cells, counts)
        # A cell that the vocabulary was made from must not look more familiar than a new one would.
        rare_cells = np.setdiff1d(vocabulary_cells, stock_cells)
        by_cell[rare_cells, UNUSUALNESS] = _unfamiliar_shares(counts[rare_cells], tokens_of_others)
        fitted = np.empty((len(values), by_cell.shape[1]), np.float32)
        fitted[sample.rows] = by_cell[codes]
        other_rows = np.setdiff1d(np.arange(len(values)), sample.rows)
        if len(other_rows):
            fitted[other_rows] = column._values_of_new_cells(values[other_rows])
        sample.hide_labels(fitted[:, column._first_logit(fitted) :], models, lambda: self.keys(values))
        return column, fitted

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        return self._values_of_new_cells(self._cells(sheet)), {}

    def reason(self, sheet: Sheet, row: int, value: np.ndarray, raises: bool) -> str:
        """The words that move the score most in the way that the whole cell does; or the cell, if no word does."""
        (cell,) = self._cells(sheet.take(np.array([row])))
        words = self._words(cell)
        is_blank = np.isnan(value[UNUSUALNESS])
        strongest = self._strongest_words(words, value, raises) if words and not is_blank else []
        if not strongest:
            return super().reason(sheet, row, value, raises)
        quoted = ", ".join(f"'{word[:_LONGEST_QUOTED_WORD]}'" for word in strongest)
        return f"{sheet.headers[self.name]} has {quoted}"

    def _strongest_words(self, words: list[str], value: np.ndarray, raises: bool) -> list[str]:
        """The few words of a cell whose tokens do most to raise the logit, or else to lower it."""
        tokens = known_counts(self._counts(words), self.arrays["vocabulary"])
        # Of more than two classes, the one to which this cell itself points in the refit.
        likeliest_class = int(np.argmax(value[-self.logits :]))
        coefficients_by_fold = self.arrays["weights"][tokens.indices, likeliest_class :: self.logits]
        tokens.data = self.arrays["rarities"][tokens.indices] * coefficients_by_fold.mean(axis=1)
        effects = np.asarray(tokens.sum(axis=1)).ravel()
        if not raises:
            effects = -effects
        least_effect = max(effects.max() / 5, 0)
        strongest = np.argsort(-effects, kind="stable")[:_MOST_QUOTED_WORDS]
        return [words[position] for position in strongest if effects[position] > least_effect]

    def _with_vocabulary(self, counts: sparse.csr_matrix) -> tuple[Self, np.ndarray]:
        """The column with the tokens that recur in these cells; and the tokens that would, without any one cell."""
        hashes, frequencies = np.unique(counts.indices, return_counts=True)
        too_rare = np.sort(frequencies)[-_MOST_TOKENS] if len(hashes) > _MOST_TOKENS else 1
        is_kept = frequencies > too_rare
        vocabulary = hashes[is_kept]
        # The inverse document frequency, smoothed as scikit-learn does it.
        rarities = np.log((1 + counts.shape[0]) / (1 + frequencies[is_kept])) + 1
        words = np.flatnonzero(vocabulary < WORDS_END)
        common_words = words[np.argsort(rarities[words], kind="stable")[:COMMON_TOKENS]]
        arrays = {"vocabulary": vocabulary, "rarities": rarities.astype(np.float32), "common": common_words}
        return replace(self, arrays=arrays), hashes[frequencies > too_rare + 1]

    def _features(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        return self._weighted(known_counts(counts, self.arrays["vocabulary"]))

    def _fitted_values(self, cells: list[str], counts: sparse.csr_matrix) -> np.ndarray:
        """For each cell: the share of its tokens that are unfamiliar, its summaries, its common tokens, its logits."""
        features = self._features(counts)
        unfamiliar = _unfamiliar_shares(counts, self.arrays["vocabulary"])
        common = self.arrays["common"]
        has_token = np.zeros((len(cells), COMMON_TOKENS))
        has_token[:, : len(common)] = features[:, common].toarray() > 0
        logits = linear_logits(features, self.arrays["weights"])
        return np.column_stack([unfamiliar, self._summaries(cells), has_token, logits]).astype(np.float32)

    def _values_of_new_cells(self, cells: np.ndarray) -> np.ndarray:
        codes, distinct = pd.factorize(cells)
        by_cell = []
        for start in range(0, len(distinct), _CELLS_AT_A_TIME):
            chunk = list(distinct[start : start + _CELLS_AT_A_TIME])
            by_cell.append(self._fitted_values(chunk, self._counts(chunk)))
        return np.concatenate(by_cell)[codes]


def _unfamiliar_shares(counts: sparse.csr_matrix, vocabulary: np.ndarray) -> np.ndarray:
    """The share of each cell's tokens that the vocabulary lacks, and NaN for a blank."""
    tokens = np.diff(counts.indptr)
    familiar = np.diff(known_counts(counts, vocabulary).indptr)
    return 1 - familiar / np.where(tokens > 0, tokens, np.nan)


def _logistic_regression(features: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Logistic regression that penalises a token less the more it leans to a class (Wang and Manning 2012)."""
    from sklearn.linear_model import LogisticRegression

    if features.nnz == 0:
        return np.zeros(features.shape[1] + 1)
    scales = _leanings(features, labels, weights)
    scaled = _with_entries(features, features.data * scales[features.indices])
    model = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", dual=True, tol=0.1, random_state=0)
    model.fit(scaled, labels, sample_weight=weights)
    return np.append(model.coef_.ravel() * scales, model.intercept_)


def _leanings(features: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """How far each token leans to one class: the root of the size of the log ratio of its smoothed frequencies."""
    if weights is None:
        weights = np.ones(len(labels))
    has_token = _with_entries(features, np.ones(features.nnz))
    in_positives = has_token.T @ (weights * (labels == 1)) + 1
    in_negatives = has_token.T @ (weights * (labels == 0)) + 1
    log_ratios = np.log(in_positives / in_positives.sum()) - np.log(in_negatives / in_negatives.sum())
    return np.sqrt(np.abs(log_ratios))


def _with_entries(matrix: sparse.csr_matrix, entries: np.ndarray) -> sparse.csr_matrix:
    """A matrix with other entries in the same places."""
    return sparse.csr_matrix((entries, matrix.indices, matrix.indptr), matrix.shape)
