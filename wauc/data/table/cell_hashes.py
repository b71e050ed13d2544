"""64 bits for each cell, which are the same in every format that a table may come in."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .categories import read_categories
from .sheet import Sheet, flags

# Keeps 16 bits of a 32-bit float's fraction, as JSON and 32-bit columns keep few more.
_KEPT_BITS = np.uint32(0xFFFFFF80)
# A number of up to 15 digits. Longer runs of digits are codes, which a float would round.
_NUMBER = r"^[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?$"
# NaN has many bit patterns, so a value that no cell is likely to hold stands in for it.
_STAND_IN_FOR_NAN = np.pi


def combined(parts: Iterable[np.ndarray], rows: int, salt: int = 0) -> np.ndarray:
    """One hash for each of `rows` rows, from the hashes that the row has in each of the `parts`."""
    hashes = np.full(rows, salt, np.uint64)
    for part in parts:
        # One step of SplitMix64, in which every bit changes all others.
        hashes = (hashes ^ part.astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ (hashes >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        hashes = (hashes ^ (hashes >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        hashes ^= hashes >> np.uint64(31)
    return hashes


def exact_bits(numbers: np.ndarray) -> np.ndarray:
    """The bits of each number, with one pattern for every NaN, and one for both zeros."""
    without_negative_zero = numbers + 0.0
    return np.where(np.isnan(numbers), _STAND_IN_FOR_NAN, without_negative_zero).astype(float).view(np.uint64)


def rough_bits(numbers: np.ndarray) -> np.ndarray:
    """The `exact_bits` of each number, without the last digits of a number that is not whole."""
    with np.errstate(over="ignore"):
        bits = numbers.astype(np.float32).view(np.uint32)
    truncated = (bits & _KEPT_BITS).view(np.float32)
    is_whole = numbers == numbers.round()
    return exact_bits(np.where(is_whole, numbers, truncated))


def word_hashes(sheet: Sheet, name: str) -> np.ndarray:
    """A hash of each cell of words or codes. It is the same for 007 and 7, as spreadsheets turn one into the other."""
    categories = read_categories(sheet, name)
    words = np.array([_without_leading_zeros(word) for word in categories.names], object)
    return pd.util.hash_array(words, categorize=False)[categories.codes]


def cell_hashes(sheet: Sheet, name: str) -> np.ndarray:
    """A hash of each cell of a column of any kind. Lists, such as embeddings, and bytes all get 0."""
    column = sheet.column(name)
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return np.zeros(len(sheet), np.uint64)
    if pa.types.is_floating(column.type):
        return rough_bits(column.to_numpy(zero_copy_only=False).astype(float))
    encoded = column.dictionary_encode("encode")
    hashes = _text_hashes(pc.utf8_lower(sheet.text(name, encoded.dictionary)))
    return hashes[encoded.indices.to_numpy()]


def _text_hashes(text: pa.Array) -> np.ndarray:
    """A hash of each text. A number gets the hash that it has as a float, and a null that of NaN."""
    is_number = pc.match_substring_regex(text, _NUMBER)
    number_text = pc.replace_substring(pc.if_else(is_number, text, None), ",", ".")
    hashes = rough_bits(number_text.cast(pa.float64()).to_numpy(zero_copy_only=False))
    is_word = flags(pc.invert(is_number))
    words = text.filter(is_word).to_numpy(zero_copy_only=False)
    hashes[is_word] = pd.util.hash_array(words, categorize=False)
    return hashes


def _without_leading_zeros(word: str) -> str:
    stripped = word.lstrip("0")
    if word and not stripped:
        return "0"
    return stripped
