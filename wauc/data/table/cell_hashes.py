"""64 bits for each cell, which are the same in every format that a table may come in."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .categories import read_categories
from .sheet import Sheet, flags

# A fraction counts with 16 of a float's bits, as JSON and 32-bit columns keep few more.
_KEPT_BITS = np.uint32(0xFFFFFF80)
# Longer runs of digits are codes, which a float would round.
_NUMBER = r"^[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?$"


def combined(parts: Iterable[np.ndarray], rows: int, salt: int = 0) -> np.ndarray:
    """One hash of several for each row. Each step is that of SplitMix64, in which every bit changes all others."""
    hashes = np.full(rows, salt, np.uint64)
    for part in parts:
        hashes = (hashes ^ part.astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ hashes >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        hashes = (hashes ^ hashes >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        hashes ^= hashes >> np.uint64(31)
    return hashes


def exact_bits(numbers: np.ndarray) -> np.ndarray:
    """With one pattern for every NaN, and one for both zeros."""
    return np.where(np.isnan(numbers), np.pi, numbers + 0.0).astype(float).view(np.uint64)


def rough_bits(numbers: np.ndarray) -> np.ndarray:
    """As `exact_bits`, without the last digits of a fraction."""
    with np.errstate(over="ignore"):
        rough = (numbers.astype(np.float32).view(np.uint32) & _KEPT_BITS).view(np.float32)
    return exact_bits(np.where(numbers == numbers.round(), numbers, rough))


def word_hashes(sheet: Sheet, name: str) -> np.ndarray:
    """Of a column of words or codes. The same for 007 and 7, as spreadsheets turn one into the other."""
    found = read_categories(sheet, name)
    words = np.array([word.lstrip("0") or word[:1] for word in found.names], object)
    return pd.util.hash_array(words, categorize=False)[found.codes]


def cell_hashes(sheet: Sheet, name: str) -> np.ndarray:
    """Of a column of any kind. Lists, such as embeddings, count for nothing."""
    column = sheet.column(name)
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return np.zeros(len(sheet), np.uint64)
    if pa.types.is_floating(column.type):
        return rough_bits(column.to_numpy(zero_copy_only=False).astype(float))
    encoded = column.dictionary_encode("encode")
    text = pc.utf8_lower(sheet.text(name, encoded.dictionary))
    is_number = pc.match_substring_regex(text, _NUMBER)
    numbers = pc.replace_substring(pc.if_else(is_number, text, None), ",", ".").cast(pa.float64())
    hashes, is_word = rough_bits(numbers.to_numpy(zero_copy_only=False)), flags(pc.invert(is_number))
    hashes[is_word] = pd.util.hash_array(text.filter(is_word).to_numpy(zero_copy_only=False), categorize=False)
    return hashes[encoded.indices.to_numpy()]
