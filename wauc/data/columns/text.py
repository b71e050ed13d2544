"""A column of free text: sentences, names, URLs or e-mail addresses, in any script."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...common.names import cased_name
from ..ngrams import count_ngrams, euclidean_lengths, words_of
from ..table.sheet import Sheet, is_text
from .base import Value
from .tokens import COMMON_TOKENS, Tokens

# Only this many characters of a cell are read.
LONGEST_TEXT = 10_000
# Reading makes several copies of the cells, so it takes only this many at once.
_ROWS_AT_A_TIME = 2000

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
# Fewer words will do where as many values, and this share of the cells, occur only once, as among canned replies.
_WORDS_IN_A_PHRASE = 3
_UNREPEATED_PHRASES = 0.1
# A value such as "no comment" stands for a blank if it fills this share of the cells that commoner values leave.
_PLACEHOLDER_SHARE = 0.1
# What an id is made of.
_CODE = re.compile(r"[0-9A-Za-z_:#=+{}-]+")


@dataclass(frozen=True)
class Text(Tokens):
    """A column of free text.

    Its features are the logit of a text's n-grams, the text's length and, for trees, whether it has each common word.
    """

    kind = "text"
    only_for_trees = COMMON_TOKENS

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        if not is_text(sheet.column(name).type):
            return False
        counts = _without_placeholders(Counter(sheet.sample(name, _SAMPLE_CELLS).to_pylist()))
        step = len(counts) // _SAMPLE_VALUES + 1
        some_values = list(counts)[::step]
        if len(counts) < _LEAST_VALUES or _are_ids(some_values):
            return False
        unrepeated = sum(count == 1 for count in counts.values())
        if unrepeated >= max(_UNREPEATED_SHARE * counts.total(), _LEAST_VALUES):
            return True
        typical_words = np.median([len(words_of(text[:LONGEST_TEXT])) for text in some_values])
        if unrepeated >= max(_UNREPEATED_PHRASES * counts.total(), _MANY_SENTENCES):
            return bool(typical_words >= _WORDS_IN_A_PHRASE)
        return len(counts) >= _MANY_SENTENCES and bool(typical_words >= _WORDS_IN_A_SENTENCE)

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        return cls(name), read_texts(sheet, name)

    @property
    def features(self) -> int:
        return 2 + COMMON_TOKENS

    def describe_bin(self, low: float | None, high: float | None) -> str:
        return "are blank" if low is None else f"have text of which over {low:.0%} is unlike the training text"

    def as_cell(self, value: Value) -> str:
        return "some text"

    def _cells(self, sheet: Sheet) -> np.ndarray:
        return read_texts(sheet, self.name)

    def _counts(self, cells: list[str]) -> sparse.csr_matrix:
        return count_ngrams(cells)

    def _token_weights(self) -> np.ndarray:
        return self.arrays["rarities"]

    def _lengths(self, known: sparse.csr_matrix) -> np.ndarray:
        return euclidean_lengths(known, self._token_weights(), self._word_count)

    def _summaries(self, cells: list[str]) -> np.ndarray:
        return np.log1p([len(text) for text in cells])

    def _words(self, cell: str) -> list[str]:
        return words_of(cell)


def read_texts(sheet: Sheet, name: str) -> np.ndarray:
    """A column's texts, without what makes no difference between names. A blank is the empty text."""
    column = sheet.column(name)
    texts = np.empty(len(column), object)
    for start in range(0, len(column), _ROWS_AT_A_TIME):
        rows = slice(start, start + _ROWS_AT_A_TIME)
        encoded = sheet.text(name, column[rows]).dictionary_encode("encode")
        distinct = [_normal_text(cell or "") for cell in encoded.dictionary.to_pylist()]
        texts[rows] = np.array(distinct, object)[encoded.indices.to_numpy()]
    return texts


def _normal_text(cell: str) -> str:
    """The `normal_name` of a cell's start, without that function's cache, which would keep the texts."""
    return cased_name(cell[:LONGEST_TEXT]).casefold()


def _without_placeholders(counts: Counter[str]) -> Counter[str]:
    """The counts of a column's values, without those that are so common that they may stand for a blank."""
    kept = counts.copy()
    cells_left = counts.total()
    for value, count in counts.most_common():
        if count < _PLACEHOLDER_SHARE * cells_left or count == 1:
            break
        del kept[value]
        cells_left -= count
    return kept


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
