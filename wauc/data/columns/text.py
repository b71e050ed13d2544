"""A column of free text: sentences, names, URLs or e-mail addresses, in any script."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...common.names import normal_name
from ..ngrams import WORDS_END, count_ngrams, known_counts, tf_idf, words_of
from ..splitting.folds import FoldRows
from ..table.sheet import Sheet, is_text
from .base import Problems, Value
from .cross_fitting import cross_fit, learning_sample, linear_logits, parts_of
from .scored import UNUSUALNESS, Scored

# Only this many characters of a cell are read.
_LONGEST_TEXT = 10_000

# Text is told from categories by this many cells, and from ids by about this many of their distinct values.
_SAMPLE_CELLS = 20_000
_SAMPLE_VALUES = 1000
# A column with fewer distinct values is no text.
_LEAST_VALUES = 20
# A column is text, and no category, if this share of its cells occur only once;
_UNREPEATED_SHARE = 0.3
# or if it has this many distinct values,
_MANY_SENTENCES = 100
# which typically have this many words.
_WORDS_IN_A_SENTENCE = 6
# What an id is made of.
_CODE = re.compile(r"[0-9A-Za-z_:#=+{}-]+")

# The size of the vocabulary.
_MOST_NGRAMS = 200_000
# Trees get a feature for each of this many of the commonest words.
_COMMON_WORDS = 100
# Bounds the memory that the n-grams of a large table take.
_TEXTS_AT_A_TIME = 5000
# scikit-learn's C. The methods scale the logit again, so only its ranking matters, which changes little with this.
_INVERSE_PENALTY = 2.0
# A reason quotes this many words, each up to this length.
_MOST_QUOTED_WORDS = 3
_LONGEST_QUOTED_WORD = 40


@dataclass(frozen=True)
class Text(Scored):
    """A column of free text.

    Its features are the logit of a text's n-grams, the text's length and, for trees, whether it has each common word.
    """

    kind = "text"
    libraries = ("scikit-learn",)
    only_for_trees = _COMMON_WORDS

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        if not is_text(sheet.column(name).type):
            return False
        counts = Counter(sheet.sample(name, _SAMPLE_CELLS).to_pylist())
        step = len(counts) // _SAMPLE_VALUES + 1
        some_values = list(counts)[::step]
        if len(counts) < _LEAST_VALUES or _are_ids(some_values):
            return False
        unrepeated = sum(count == 1 for count in counts.values())
        if unrepeated >= max(_UNREPEATED_SHARE * counts.total(), _LEAST_VALUES):
            return True
        typical_words = np.median([len(words_of(text[:_LONGEST_TEXT])) for text in some_values])
        return len(counts) >= _MANY_SENTENCES and bool(typical_words >= _WORDS_IN_A_SENTENCE)

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        return cls(name), read_texts(sheet, name)

    def keys(self, values: np.ndarray) -> np.ndarray:
        codes, _ = pd.factorize(values)
        return codes.astype(float)

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        sample = learning_sample(labels, folds, weights)
        # Each distinct text is worked on once. `codes` has the text of each row of the sample.
        codes, distinct = pd.factorize(values[sample.rows])
        texts = list(distinct)
        counts = count_ngrams(texts)
        # The vocabulary takes no label, so all folds share it. A text that recurs counts once.
        vocabulary_texts = np.unique(codes[~folds.test[sample.rows]])
        column, ngrams_of_others = self._with_vocabulary(counts[vocabulary_texts])

        features = column._features(counts)[codes]
        parts = parts_of(text.encode() for text in texts)[codes]
        models = sample.fit_all(
            lambda target, fold_weights: cross_fit(features, target, parts, fold_weights, _logistic_regression)
        )
        column = column.with_models(models.coefficients, logits=len(sample.targets))

        by_text = column._fitted_values(texts, counts)
        # A text that the vocabulary was made from must not look more familiar than a new one would.
        by_text[vocabulary_texts, UNUSUALNESS] = _unfamiliar_shares(counts[vocabulary_texts], ngrams_of_others)
        fitted = np.empty((len(values), by_text.shape[1]), np.float32)
        fitted[sample.rows] = by_text[codes]
        other_rows = np.setdiff1d(np.arange(len(values)), sample.rows)
        if len(other_rows):
            fitted[other_rows] = column._values_of_new_texts(values[other_rows])
        sample.hide_labels(fitted[:, column._first_logit(fitted) :], models, lambda: self.keys(values))
        return column, fitted

    @property
    def features(self) -> int:
        return 2 + _COMMON_WORDS

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        return self._values_of_new_texts(read_texts(sheet, self.name)), {}

    def describe_bin(self, low: float | None, high: float | None) -> str:
        return "are blank" if low is None else f"have text of which over {low:.0%} is unlike the training text"

    def as_cell(self, value: Value) -> str:
        return "some text"

    def reason(self, sheet: Sheet, row: int, value: np.ndarray, raises: bool) -> str:
        """The words that move the score most in the way that the whole text does; or the text, if no word does."""
        cell = sheet.column(self.name)[row].as_py()
        words = words_of(_normal_text(str(cell or "")))
        is_blank = np.isnan(value[UNUSUALNESS])
        strongest = self._strongest_words(words, value, raises) if words and not is_blank else []
        if not strongest:
            return super().reason(sheet, row, value, raises)
        quoted = ", ".join(f"'{word[:_LONGEST_QUOTED_WORD]}'" for word in strongest)
        return f"{sheet.headers[self.name]} has {quoted}"

    def _strongest_words(self, words: list[str], value: np.ndarray, raises: bool) -> list[str]:
        """The few words of a text whose n-grams do most to raise the logit, or else to lower it."""
        ngrams = known_counts(count_ngrams(words), self.arrays["vocabulary"])
        # Of more than two classes, the one to which this text itself points in the refit.
        likeliest_class = int(np.argmax(value[-self.logits :]))
        coefficients_by_fold = self.arrays["weights"][ngrams.indices, likeliest_class :: self.logits]
        ngrams.data = self.arrays["rarities"][ngrams.indices] * coefficients_by_fold.mean(axis=1)
        effects = np.asarray(ngrams.sum(axis=1)).ravel()
        if not raises:
            effects = -effects
        least_effect = max(effects.max() / 5, 0)
        strongest = np.argsort(-effects, kind="stable")[:_MOST_QUOTED_WORDS]
        return [words[position] for position in strongest if effects[position] > least_effect]

    def _with_vocabulary(self, counts: sparse.csr_matrix) -> tuple[Self, np.ndarray]:
        """The column with the n-grams that recur in these texts; and the n-grams that would, without any one text."""
        hashes, frequencies = np.unique(counts.indices, return_counts=True)
        too_rare = np.sort(frequencies)[-_MOST_NGRAMS] if len(hashes) > _MOST_NGRAMS else 1
        is_kept = frequencies > too_rare
        vocabulary = hashes[is_kept]
        # The inverse document frequency, smoothed as scikit-learn does it.
        rarities = np.log((1 + counts.shape[0]) / (1 + frequencies[is_kept])) + 1
        words = np.flatnonzero(vocabulary < WORDS_END)
        common_words = words[np.argsort(rarities[words], kind="stable")[:_COMMON_WORDS]]
        arrays = {"vocabulary": vocabulary, "rarities": rarities.astype(np.float32), "common": common_words}
        return replace(self, arrays=arrays), hashes[frequencies > too_rare + 1]

    def _features(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        vocabulary = self.arrays["vocabulary"]
        return tf_idf(known_counts(counts, vocabulary), vocabulary, self.arrays["rarities"])

    def _fitted_values(self, texts: list[str], counts: sparse.csr_matrix) -> np.ndarray:
        """For each text: the share of its n-grams that are unfamiliar, its length, its common words, and its logits."""
        features = self._features(counts)
        unfamiliar = _unfamiliar_shares(counts, self.arrays["vocabulary"])
        lengths = np.log1p([len(text) for text in texts])
        common_words = self.arrays["common"]
        has_word = np.zeros((len(texts), _COMMON_WORDS))
        has_word[:, : len(common_words)] = features[:, common_words].toarray() > 0
        logits = linear_logits(features, self.arrays["weights"])
        return np.column_stack([unfamiliar, lengths, has_word, logits]).astype(np.float32)

    def _values_of_new_texts(self, texts: np.ndarray) -> np.ndarray:
        codes, distinct = pd.factorize(texts)
        by_text = []
        for start in range(0, len(distinct), _TEXTS_AT_A_TIME):
            chunk = list(distinct[start : start + _TEXTS_AT_A_TIME])
            by_text.append(self._fitted_values(chunk, count_ngrams(chunk)))
        return np.concatenate(by_text)[codes]


def read_texts(sheet: Sheet, name: str) -> np.ndarray:
    """A column's texts, without what makes no difference between names. A blank is the empty text."""
    encoded = sheet.text(name).dictionary_encode("encode")
    texts = [_normal_text(cell or "") for cell in encoded.dictionary.to_pylist()]
    return np.array(texts, object)[encoded.indices.to_numpy()]


def _normal_text(cell: str) -> str:
    return normal_name(cell[:_LONGEST_TEXT])


def _are_ids(cells: list[str]) -> bool:
    """Whether distinct cells are ids: they differ only in digits, or are codes of one length or of many digits."""
    letters_only = {re.sub(r"[\d\W_]+", "", cell).lower() for cell in cells}
    if len(letters_only) <= 2:
        return True
    share_of_codes = np.mean([_CODE.fullmatch(cell) is not None for cell in cells])
    if share_of_codes < 0.9:
        return False
    cells_by_length = Counter(len(cell) for cell in cells)
    share_of_one_length = max(cells_by_length.values()) / len(cells)
    if share_of_one_length >= 0.9:
        return True
    share_of_digits = np.mean([character.isdigit() for character in "".join(cells)])
    return bool(share_of_digits >= 0.4)


def _unfamiliar_shares(counts: sparse.csr_matrix, vocabulary: np.ndarray) -> np.ndarray:
    """The share of each text's n-grams that the vocabulary lacks, and NaN for a blank."""
    ngrams = np.diff(counts.indptr)
    familiar = np.diff(known_counts(counts, vocabulary).indptr)
    return 1 - familiar / np.where(ngrams > 0, ngrams, np.nan)


def _logistic_regression(features: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Logistic regression that penalises an n-gram less the more it leans to a class (Wang and Manning 2012)."""
    from sklearn.linear_model import LogisticRegression

    if features.nnz == 0:
        return np.zeros(features.shape[1] + 1)
    scales = _leanings(features, labels, weights)
    scaled = _with_entries(features, features.data * scales[features.indices])
    model = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", dual=True, tol=0.1, random_state=0)
    model.fit(scaled, labels, sample_weight=weights)
    return np.append(model.coef_.ravel() * scales, model.intercept_)


def _leanings(features: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """How far each n-gram leans to one class: the root of the size of the log ratio of its smoothed frequencies."""
    if weights is None:
        weights = np.ones(len(labels))
    has_ngram = _with_entries(features, np.ones(features.nnz))
    in_positives = has_ngram.T @ (weights * (labels == 1)) + 1
    in_negatives = has_ngram.T @ (weights * (labels == 0)) + 1
    log_ratios = np.log(in_positives / in_positives.sum()) - np.log(in_negatives / in_negatives.sum())
    return np.sqrt(np.abs(log_ratios))


def _with_entries(matrix: sparse.csr_matrix, entries: np.ndarray) -> sparse.csr_matrix:
    """A matrix with other entries in the same places."""
    return sparse.csr_matrix((entries, matrix.indices, matrix.indptr), matrix.shape)
