"""Texts as counts of their words, pairs of words and runs of characters. They are hashed, so no text is stored."""

import re
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    from sklearn.feature_extraction.text import HashingVectorizer

# Words and their pairs are hashed to below this, and runs of characters to between it and its double.
WORDS_END = 1 << 20
# Chinese, Japanese, Thai, Lao, Myanmar and Khmer put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# The punctuation of ASCII, but for the apostrophe, and that of Chinese and Japanese.
_PUNCTUATION = r"!-&(-/:-@\[-`{-~\u3000-\u303f\uff00-\uff0f\uff1a-\uff1f"
# What is counted: a character of an unspaced script, a word of any other, or a punctuation mark.
_TOKEN = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[^\w\s]"
# What is quoted: a run of an unspaced script, or a word of any other.
_WORD = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\s{_UNSPACED}{_PUNCTUATION}]+")


@cache
def _hashers() -> list["HashingVectorizer"]:
    """The hashers of words and of runs of characters."""
    from sklearn.feature_extraction.text import HashingVectorizer

    shared = {"n_features": WORDS_END, "alternate_sign": False, "norm": None, "lowercase": False, "dtype": np.float32}
    words = HashingVectorizer(token_pattern=_TOKEN, ngram_range=(1, 2), **shared)
    characters = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), **shared)
    return [words, characters]


def count_ngrams(texts: list[str]) -> sparse.csr_matrix:
    """The counts of the texts' n-grams, with a row for each text and a column for each hash."""
    return sparse.hstack([hasher.transform(texts) for hasher in _hashers()], "csr")


def count_items(lists: list[list[str]]) -> sparse.csr_matrix:
    """The counts of the lists' items, with a row for each list and a column for each hash. An item is like a word."""
    from sklearn.feature_extraction import FeatureHasher

    hasher = FeatureHasher(WORDS_END, input_type="string", dtype=np.float32, alternate_sign=False)
    return sparse.csr_matrix(hasher.transform(lists))


def known_counts(counts: sparse.csr_matrix, vocabulary: np.ndarray) -> sparse.csr_matrix:
    """The counts of the hashes in a sorted vocabulary, with a column for each hash of the vocabulary."""
    hashes = counts.indices
    places = np.searchsorted(vocabulary, hashes)
    # The -1 stands at the place of a hash that is beyond the vocabulary's last.
    is_known = np.append(vocabulary, -1)[places] == hashes
    row_starts = np.append(0, np.cumsum(is_known))[counts.indptr]
    shape = (counts.shape[0], len(vocabulary))
    return sparse.csr_matrix((counts.data[is_known], places[is_known], row_starts), shape)


def tf_idf(counts: sparse.csr_matrix, vocabulary: np.ndarray, rarities: np.ndarray) -> sparse.csr_matrix:
    """Sublinear TF-IDF of `known_counts`. A row's words have length 1, and so have its runs of characters."""
    weighted = (1 + np.log(counts.data)) * rarities[counts.indices]
    rows = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
    is_run_of_characters = vocabulary[counts.indices] >= WORDS_END
    half_rows = 2 * rows + is_run_of_characters
    lengths = np.sqrt(np.bincount(half_rows, np.square(weighted)))
    normalised = (weighted / lengths[half_rows]).astype(np.float32)
    return sparse.csr_matrix((normalised, counts.indices, counts.indptr), counts.shape)


def words_of(text: str) -> list[str]:
    """A text's distinct words, as a person would quote them. In a script with no spaces, a word is two characters."""
    words: list[str] = []
    for match in _WORD.finditer(text):
        word = match.group()
        if match["unspaced"] and len(word) > 2:
            words += [word[start : start + 2] for start in range(len(word) - 1)]
        else:
            words.append(word)
    return list(dict.fromkeys(words))
