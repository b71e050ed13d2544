"""Texts as counts of their words, pairs of words and runs of characters. They are hashed, so no text is stored."""

import re
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

# Words and their pairs are hashed to below this, and runs of characters to between it and its double.
WORDS_END = 1 << 20
# Chinese, Japanese, Thai, Lao, Myanmar and Khmer put no space between words, so each character counts as one.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[^\w\s]"
_WORD = re.compile(rf"([{UNSPACED}]+)|[^\s{UNSPACED}!-&(-/:-@\[-`{{-~\u3000-\u303f\uff00-\uff0f\uff1a-\uff1f]+")


@cache
def _hashers() -> list[Any]:
    from sklearn.feature_extraction.text import HashingVectorizer

    shared = {"n_features": WORDS_END, "alternate_sign": False, "norm": None, "lowercase": False, "dtype": np.float32}
    words = HashingVectorizer(token_pattern=_TOKEN, ngram_range=(1, 2), **shared)
    return [words, HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), **shared)]


def count_ngrams(texts: list[str]) -> sparse.csr_matrix:
    """A row for each text, and a column for each hash."""
    return sparse.hstack([hasher.transform(texts) for hasher in _hashers()], "csr")


def known_counts(counts: sparse.csr_matrix, vocabulary: np.ndarray) -> sparse.csr_matrix:
    """The counts of the hashes in a sorted vocabulary, with a column for each of those."""
    places = np.searchsorted(vocabulary, counts.indices)
    known = np.append(vocabulary, -1)[places] == counts.indices
    starts = np.append(0, np.cumsum(known))[counts.indptr]
    return sparse.csr_matrix((counts.data[known], places[known], starts), (counts.shape[0], len(vocabulary)))


def tf_idf(counts: sparse.csr_matrix, vocabulary: np.ndarray, rarities: np.ndarray) -> sparse.csr_matrix:
    """Sublinear TF-IDF of `known_counts`. A row's words have length 1, and so have its runs of characters."""
    weighted = (1 + np.log(counts.data)) * rarities[counts.indices]
    rows = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
    halves = 2 * rows + (vocabulary[counts.indices] >= WORDS_END)
    lengths = np.sqrt(np.bincount(halves, np.square(weighted)))
    return sparse.csr_matrix(
        ((weighted / lengths[halves]).astype(np.float32), counts.indices, counts.indptr), counts.shape
    )


def words_of(text: str) -> list[str]:
    """A text's distinct words, as a person would quote them. In a script with no spaces, those are pairs of signs."""
    words: list[str] = []
    for match in _WORD.finditer(text):
        run = match[1]
        words += [run[at : at + 2] for at in range(max(len(run) - 1, 1))] if run else [match[0]]
    return list(dict.fromkeys(words))
