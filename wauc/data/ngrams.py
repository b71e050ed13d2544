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
HASHES = 2 * WORDS_END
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
    word_hasher, _ = _hashers()
    return sparse.hstack([word_hasher.transform(texts), _count_runs_of_characters(texts)], "csr")


def _count_runs_of_characters(texts: list[str]) -> sparse.csr_matrix:
    """No run crosses a space, so a text's counts are the sum of its words', and each distinct word is hashed once."""
    _, run_hasher = _hashers()
    code_of_word: dict[str, int] = {}
    codes: list[int] = []
    text_starts = [0]
    for text in texts:
        codes += [code_of_word.setdefault(word, len(code_of_word)) for word in text.split()]
        text_starts.append(len(codes))
    if not codes:
        return sparse.csr_matrix((len(texts), WORDS_END), dtype=np.float32)
    words_by_text = sparse.csr_matrix((np.ones(len(codes), np.float32), codes, text_starts))
    runs_by_word = run_hasher.transform(code_of_word).tocoo()
    # With a row for each hash that occurs, the product is small, and turning it round puts each text's hashes in order.
    hashes, places = np.unique(runs_by_word.col, return_inverse=True)
    words_by_run = sparse.csr_matrix((runs_by_word.data, (places, runs_by_word.row)))
    counts = (words_by_run @ words_by_text.T).T.tocsr()
    return sparse.csr_matrix((counts.data, hashes[counts.indices], counts.indptr), (len(texts), WORDS_END))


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


def sublinear(counts: np.ndarray) -> np.ndarray:
    """What a token counts for in a cell, where a repeat counts for less than the first."""
    return 1 + np.log(counts)


def tf_idf(
    known: sparse.csr_matrix, token_weights: np.ndarray, word_count: int, lengths: np.ndarray
) -> sparse.csr_matrix:
    """Features from `known_counts`: the `sublinear` count, times the token's weight, over a length of the row's.

    Args:
        known: The counts.
        token_weights: One for each token, such as its inverse document frequency.
        word_count: How many tokens are words. They come before the runs of characters.
        lengths: Two for each row, which divide its words and its runs of characters.
    """
    weighted = sublinear(known.data) * token_weights[known.indices]
    features = (weighted / lengths.ravel()[_half_rows(known, word_count)]).astype(np.float32)
    return sparse.csr_matrix((features, known.indices, known.indptr), known.shape)


def euclidean_lengths(known: sparse.csr_matrix, token_weights: np.ndarray, word_count: int) -> np.ndarray:
    """The lengths with which `tf_idf` gives a row's words the length 1, and its runs of characters too."""
    weighted = sublinear(known.data) * token_weights[known.indices]
    squares = np.bincount(_half_rows(known, word_count), np.square(weighted), minlength=2 * known.shape[0])
    return np.sqrt(squares).reshape(-1, 2)


def _half_rows(known: sparse.csr_matrix, word_count: int) -> np.ndarray:
    """For each entry: twice its row, and one more for a run of characters."""
    rows = np.arange(known.shape[0]).repeat(np.diff(known.indptr))
    return 2 * rows + (known.indices >= word_count)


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
