"""A column of free text: sentences, names, URLs or e-mail addresses, in any script."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...common.names import normal_name
from ..ngrams import WORDS_END, count_ngrams, known_counts, tf_idf, words_of
from ..splitting.folds import FoldRows, against_rest
from ..table.sheet import Sheet, is_text
from .base import Problems
from .scored import Scored, cross_fit, linear, parts_of, rows_to_learn_from

_LONGEST = 10_000
_SAMPLE, _LEAST_VALUES = 20_000, 20
# A column is no category if this share of its cells occur once, or if its many values have this many words.
_UNREPEATED, _SENTENCE_WORDS, _MANY_SENTENCES = 0.3, 6, 100
_CODE = re.compile(r"[0-9A-Za-z_:#=+{}-]+")
_MOST_NGRAMS = 200_000
_COMMON_WORDS = 100
_TEXTS_AT_A_TIME = 5000
# scikit-learn's C. The methods scale the logit again, so only its ranking matters, which changes little with this.
_INVERSE_PENALTY = 2.0
_QUOTED = 3


@dataclass(frozen=True)
class Text(Scored):
    """Its features are the logit of its n-grams, its length and, for trees, whether it has each common word."""

    kind = "text"
    libraries = ("scikit-learn",)
    only_for_trees = _COMMON_WORDS

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        if not is_text(sheet.column(name).type):
            return False
        counts = Counter(sheet.sample(name, _SAMPLE).to_pylist())
        some = list(counts)[:: len(counts) // 1000 + 1]
        if len(counts) < _LEAST_VALUES or _are_codes(some):
            return False
        if list(counts.values()).count(1) >= max(_UNREPEATED * counts.total(), _LEAST_VALUES):
            return True
        words = np.median([len(words_of(text[:_LONGEST])) for text in some])
        return len(counts) >= _MANY_SENTENCES and bool(words >= _SENTENCE_WORDS)

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        return cls(name), read_texts(sheet, name)

    def keys(self, values: np.ndarray) -> np.ndarray:
        return pd.factorize(values)[0] + 0.0

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        some, by_fold = rows_to_learn_from(labels, folds, weights)
        codes, texts = pd.factorize(values[some])
        counts = count_ngrams(list(texts))
        # The vocabulary takes no label, so all folds share it. A text that recurs counts once.
        seen = np.unique(codes[~folds.test[some]])
        column, shared_ngrams = self._with_vocabulary(counts[seen])
        features = column._features(counts)[codes]
        parts = parts_of(text.encode() for text in texts)[codes]
        targets = against_rest(labels).values()
        fits = [cross_fit(features, target[some], parts, in_fold, _learn) for in_fold in by_fold for target in targets]
        slopes, logits = (np.column_stack(of_fits) for of_fits in zip(*fits, strict=True))
        column = replace(column, arrays=column.arrays | {"weights": slopes}, logits=len(targets))

        vectors = column._vectors(list(texts), counts)
        # A text of the vocabulary's own must not look more familiar than a new one would.
        vectors[seen, 0] = _unfamiliar(counts[seen], shared_ngrams)
        fitted = np.empty((len(values), vectors.shape[1]), np.float32)
        fitted[some] = vectors[codes]
        fitted[some, -len(fits) :] = logits
        others = np.setdiff1d(np.arange(len(values)), some)
        if len(others):
            fitted[others] = column._read_texts(values[others])
        return column, fitted

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        return self._read_texts(read_texts(sheet, self.name)), {}

    @property
    def features(self) -> int:
        return 2 + _COMMON_WORDS

    def describe_bin(self, low: float | None, high: float | None) -> str:
        return "are blank" if low is None else f"have text of which over {low:.0%} is unlike the training text"

    def as_cell(self, value: Any) -> str:
        return "some text"

    def reason(self, sheet: Sheet, row: int, value: Any, raises: bool) -> str:
        """The words whose n-grams pull hardest in the way that the text does."""
        words = words_of(normal_name(str(sheet.column(self.name)[row].as_py() or "")[:_LONGEST]))
        if np.isnan(value[0]) or not words:
            return super().reason(sheet, row, value, raises)
        known = known_counts(count_ngrams(words), self.arrays["vocabulary"])
        # Of more than two classes, that to which this text itself points.
        leaning = int(np.argmax(value[-self.logits :]))
        weights = self.arrays["weights"][known.indices, leaning :: self.logits].mean(axis=1)
        known.data = self.arrays["rarities"][known.indices] * weights
        pulls = np.asarray(known.sum(axis=1)).ravel() * (1 if raises else -1)
        strongest = [at for at in np.argsort(-pulls, kind="stable")[:_QUOTED] if pulls[at] > max(pulls.max() / 5, 0)]
        if not strongest:
            return super().reason(sheet, row, value, raises)
        return f"{sheet.headers[self.name]} has " + ", ".join(f"'{words[at][:40]}'" for at in strongest)

    def _with_vocabulary(self, counts: sparse.csr_matrix) -> tuple[Self, np.ndarray]:
        """The column with the n-grams that recur in these texts; and those that would, without any one text."""
        hashes, frequencies = np.unique(counts.indices, return_counts=True)
        too_rare = np.sort(frequencies)[-_MOST_NGRAMS] if len(hashes) > _MOST_NGRAMS else 1
        kept = frequencies > too_rare
        rarities = np.log((1 + counts.shape[0]) / (1 + frequencies[kept])) + 1
        words = np.flatnonzero(hashes[kept] < WORDS_END)
        common = words[np.argsort(rarities[words], kind="stable")[:_COMMON_WORDS]]
        arrays = {"vocabulary": hashes[kept], "rarities": rarities.astype(np.float32), "common": common}
        return replace(self, arrays=arrays), hashes[frequencies > too_rare + 1]

    def _features(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        vocabulary = self.arrays["vocabulary"]
        return tf_idf(known_counts(counts, vocabulary), vocabulary, self.arrays["rarities"])

    def _vectors(self, texts: list[str], counts: sparse.csr_matrix) -> np.ndarray:
        features, words = self._features(counts), np.zeros((len(texts), _COMMON_WORDS))
        words[:, : len(self.arrays["common"])] = features[:, self.arrays["common"]].toarray() > 0
        unfamiliar, lengths = _unfamiliar(counts, self.arrays["vocabulary"]), np.log1p(list(map(len, texts)))
        return np.column_stack([unfamiliar, lengths, words, linear(features, self.arrays["weights"])]).astype(
            np.float32
        )

    def _read_texts(self, values: np.ndarray) -> np.ndarray:
        codes, texts = pd.factorize(values)
        chunks = (list(texts[start : start + _TEXTS_AT_A_TIME]) for start in range(0, len(texts), _TEXTS_AT_A_TIME))
        return np.concatenate([self._vectors(chunk, count_ngrams(chunk)) for chunk in chunks])[codes]


def read_texts(sheet: Sheet, name: str) -> np.ndarray:
    """A column's texts, without what makes no difference between names. A blank is the empty text."""
    cells = sheet.text(name).dictionary_encode("encode")
    texts = [normal_name((cell or "")[:_LONGEST]) for cell in cells.dictionary.to_pylist()]
    return np.array(texts, object)[cells.indices.to_numpy()]


def _are_codes(cells: list[str]) -> bool:
    """Whether distinct cells are ids: they differ only in digits, or are codes of one length or of many digits."""
    if len({re.sub(r"[\d\W_]+", "", cell).lower() for cell in cells}) <= 2:
        return True
    if np.mean([_CODE.fullmatch(cell) is not None for cell in cells]) < 0.9:
        return False
    usual_length = Counter(map(len, cells)).most_common(1)[0][1] / len(cells)
    return usual_length >= 0.9 or bool(np.mean([sign.isdigit() for sign in "".join(cells)]) >= 0.4)


def _unfamiliar(counts: sparse.csr_matrix, vocabulary: np.ndarray) -> np.ndarray:
    """The share of each text's n-grams that the vocabulary lacks, and NaN for a blank."""
    all_of_them = np.diff(counts.indptr)
    return 1 - np.diff(known_counts(counts, vocabulary).indptr) / np.where(all_of_them, all_of_them, np.nan)


def _learn(features: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Logistic regression that penalises an n-gram less the more it leans to a class (Wang and Manning 2012)."""
    from sklearn.linear_model import LogisticRegression

    size = features.shape[1]
    if not features.nnz:
        return np.zeros(size + 1)
    has_ngram = sparse.csr_matrix((np.ones(features.nnz), features.indices, features.indptr), features.shape)
    amounts = np.ones(len(labels)) if weights is None else weights
    positive, negative = (has_ngram.T @ (amounts * (labels == label)) + 1 for label in (1, 0))
    scales = np.sqrt(np.abs(np.log(positive / positive.sum()) - np.log(negative / negative.sum())))
    scaled = sparse.csr_matrix(
        (features.data * scales[features.indices], features.indices, features.indptr), features.shape
    )
    model = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", dual=True, tol=0.1, random_state=0)
    model.fit(scaled, labels, sample_weight=weights)
    return np.append(model.coef_[0] * scales, model.intercept_)
