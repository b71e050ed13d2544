"""What text and lists share: a cell is a bag of hashed tokens, such as words or codes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..ngrams import HASHES, WORDS_END, known_counts, tf_idf
from ..splitting.folds import FoldRows
from ..table.sheet import Sheet
from .base import Problems
from .cross_fitting import LearningSample, LinearFit, cross_fit, learning_sample, linear_logits, parts_of
from .scored import UNUSUALNESS, Scored

# Each of this many of the commonest words or codes has a feature of its own.
COMMON_TOKENS = 100
# The size of the vocabulary.
_MOST_TOKENS = 200_000
# Counting takes about 100 bytes for each character, so it takes about this many at once. A cell counts as so many more.
_BATCH_CHARACTERS = 250_000
_CELL_CHARACTERS = 20
# A stock cell, such as "no comment", fills this share of the rows, and at least so many. Its repeats are no copies.
_STOCK_SHARE = 0.01
_STOCK_ROWS = 30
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

    def _token_weights(self) -> np.ndarray:
        """What `tf_idf` multiplies each token of the vocabulary by."""
        raise NotImplementedError

    def _lengths(self, known: sparse.csr_matrix) -> np.ndarray:
        """What `tf_idf` divides each cell's words and its runs of characters by, from the cells' `_known` counts."""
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
        codes, cells = pd.factorize(values[sample.rows])
        # The vocabulary takes no label, so all folds share it. A cell that recurs counts once, and a stock one twice.
        vocabulary_cells, rows_by_cell = np.unique(codes[~folds.test[sample.rows]], return_counts=True)
        stock_cells = vocabulary_cells[rows_by_cell >= max(_STOCK_SHARE * rows_by_cell.sum(), _STOCK_ROWS)]
        column, is_in_others = self._with_vocabulary(cells[np.append(vocabulary_cells, stock_cells)])

        parts = parts_of(cell.encode() for cell in cells)[codes]
        # Held out all at once, a stock cell's rows would get a logit unlike the one that it has in new rows.
        stock_rows = np.flatnonzero(np.isin(codes, stock_cells))
        parts[stock_rows] = parts_of(row.tobytes() for row in sample.rows[stock_rows].astype("<i8"))
        is_rare = np.isin(np.arange(len(cells)), np.setdiff1d(vocabulary_cells, stock_cells))
        models, by_cell = column._learn(sample, parts, codes, cells, is_rare, is_in_others)
        column = column.with_models(models.coefficients, logits=len(sample.targets))

        first_logit = by_cell.shape[1]
        fitted = np.empty((len(values), first_logit + models.logits.shape[1]), np.float32)
        fitted[sample.rows, :first_logit] = by_cell[codes]
        column._put_values(fitted, np.setdiff1d(np.arange(len(values)), sample.rows), values)
        sample.hide_labels(fitted[:, first_logit:], models, lambda: self.keys(values))
        return column, fitted

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        cells = self._cells(sheet)
        width = self.first_feature + self.features - 1 + self.arrays["weights"].shape[1]
        values = np.empty((len(cells), width), np.float32)
        self._put_values(values, np.arange(len(cells)), cells)
        return values, {}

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
        tokens = self._known(self._counts(words))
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

    def _with_vocabulary(self, cells: np.ndarray) -> tuple[Self, np.ndarray]:
        """The column with the tokens that recur in these cells; and a mask of those kept without any one cell."""
        cells_by_hash = np.zeros(HASHES, int)
        for batch in _batches(cells):
            np.add.at(cells_by_hash, self._counts(list(cells[batch])).indices, 1)
        hashes = np.flatnonzero(cells_by_hash).astype(np.int32)
        frequencies = cells_by_hash[hashes]
        too_rare = np.sort(frequencies)[-_MOST_TOKENS] if len(hashes) > _MOST_TOKENS else 1
        is_kept = frequencies > too_rare
        vocabulary = hashes[is_kept]
        # The inverse document frequency, smoothed as scikit-learn does it.
        rarities = np.log((1 + len(cells)) / (1 + frequencies[is_kept])) + 1
        words = np.flatnonzero(vocabulary < WORDS_END)
        common_words = words[np.argsort(rarities[words], kind="stable")[:COMMON_TOKENS]]
        arrays = {"vocabulary": vocabulary, "rarities": rarities.astype(np.float32), "common": common_words}
        return replace(self, arrays=arrays), frequencies[is_kept] > too_rare + 1

    def _learn(
        self,
        sample: LearningSample,
        parts: np.ndarray,
        codes: np.ndarray,
        cells: np.ndarray,
        is_rare: np.ndarray,
        is_in_others: np.ndarray,
    ) -> tuple[LinearFit, np.ndarray]:
        """The linear models of a sample, and its distinct cells' `_unlearnt_values`.

        Args:
            sample: The rows to learn from.
            parts: The part of each row.
            codes: The cell of each row.
            cells: The distinct cells.
            is_rare: A mask of the cells that counted once towards the vocabulary.
            is_in_others: A mask of the tokens that the vocabulary would have without any one cell.
        """
        from ..token_regression import TokenPacker, logistic_regression

        packer = TokenPacker(self._token_weights(), self._word_count)
        by_batch = []
        # The cells are counted again, as keeping the counts that the vocabulary came from would treble the memory.
        for batch in _batches(cells):
            counts = self._counts(list(cells[batch]))
            known = self._known(counts)
            packer.add(known, self._lengths(known))
            unlearnt = self._unlearnt_values(list(cells[batch]), counts, known)
            # A cell that the vocabulary was made from must not look more familiar than a new one would.
            unfamiliar = _unfamiliar_shares(counts, known[:, is_in_others])
            unlearnt[is_rare[batch], UNUSUALNESS] = unfamiliar[is_rare[batch]]
            by_batch.append(unlearnt)
        rows = packer.rows()[codes]
        models = sample.fit_all(lambda target, weights: cross_fit(rows, target, parts, weights, logistic_regression))
        return models, np.concatenate(by_batch)

    @property
    def _word_count(self) -> int:
        """How many tokens of the vocabulary are words, which come first."""
        return int(np.searchsorted(self.arrays["vocabulary"], WORDS_END))

    def _known(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """The counts of the vocabulary's tokens."""
        return known_counts(counts, self.arrays["vocabulary"])

    def _unlearnt_values(self, cells: list[str], counts: sparse.csr_matrix, known: sparse.csr_matrix) -> np.ndarray:
        """For each cell: the share of its tokens that are unfamiliar, its summaries, and its common tokens."""
        common = self.arrays["common"]
        has_token = np.zeros((len(cells), COMMON_TOKENS), bool)
        has_token[:, : len(common)] = known[:, common].toarray() > 0
        unfamiliar = _unfamiliar_shares(counts, known)
        return np.column_stack([unfamiliar, self._summaries(cells), has_token]).astype(np.float32)

    def _values(self, cells: list[str]) -> np.ndarray:
        """The fitted values of cells that no model has learnt from."""
        counts = self._counts(cells)
        known = self._known(counts)
        features = tf_idf(known, self._token_weights(), self._word_count, self._lengths(known))
        logits = linear_logits(features, self.arrays["weights"])
        return np.column_stack([self._unlearnt_values(cells, counts, known), logits])

    def _put_values(self, values: np.ndarray, rows: np.ndarray, cells: np.ndarray) -> None:
        """Gives some rows the `_values` of their cells. `values` and `cells` have an item for each row of the table."""
        codes, distinct = pd.factorize(cells[rows])
        order = np.argsort(codes)
        rows, codes = rows[order], codes[order]
        for batch in _batches(distinct):
            of_batch = slice(*np.searchsorted(codes, [batch.start, batch.stop]))
            values[rows[of_batch]] = self._values(list(distinct[batch]))[codes[of_batch] - batch.start]


def _batches(cells: np.ndarray) -> Iterator[slice]:
    """Cuts cells into runs that are short enough to count at once."""
    start = 0
    characters = 0
    for stop, cell in enumerate(cells, 1):
        characters += len(cell) + _CELL_CHARACTERS
        if characters >= _BATCH_CHARACTERS or stop == len(cells):
            yield slice(start, stop)
            start = stop
            characters = 0


def _unfamiliar_shares(counts: sparse.csr_matrix, familiar: sparse.csr_matrix) -> np.ndarray:
    """The share of each cell's tokens that are not among its familiar ones, and NaN for a blank."""
    tokens = np.diff(counts.indptr)
    return 1 - np.diff(familiar.indptr) / np.where(tokens > 0, tokens, np.nan)
