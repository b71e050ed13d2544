"""A column of lists of any length: of codes such as diagnoses, of tags, or of numbers such as an order's prices."""

import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..ngrams import count_items
from ..table.categories import cased_value, normal_value
from ..table.letter_case import case_matters, namesakes_among
from ..table.lists import holds_lists, parts_at_spaces, read_lists
from ..table.sheet import Sheet
from .base import Value
from .scored import UNUSUALNESS
from .tokens import COMMON_TOKENS, Tokens

# Stands between the items of a cell in its normal form, which no item has in it.
_BETWEEN_ITEMS = "\n"
# The place in a fitted value of the list's checksum, which is no feature.
_CHECKSUM = 1
# A float32 holds every whole number below this.
_CHECKSUMS = 1 << 24
# What is worked out from a list of numbers.
_STATISTICS = ["sum", "mean", "min", "max"]


@dataclass(frozen=True)
class ItemList(Tokens):
    """A column of lists, in which the order makes no difference.

    Its features are the logit of a list's items, their number, and whether it has each common item. A list of numbers
    also has their sum, mean, least and greatest.
    """

    kind = "list"
    first_feature = _CHECKSUM + 1

    # Whether a space parts the items of a list that is written as text, as a comma, a semicolon and a bar always do.
    parts_at_spaces: bool = False
    # Whether items that differ in letter case are different.
    keeps_case: bool = False
    # Whether all items of training were numbers.
    of_numbers: bool = False

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return holds_lists(sheet, name)

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        at_spaces = parts_at_spaces(sheet, name)
        lists, positions = read_lists(sheet, name, at_spaces)
        distinct_lists = {tuple(items) for items in lists}
        counts = Counter(item for items in distinct_lists for item in items)
        of_numbers = not _as_numbers(list(counts)).isna().any()
        column = cls(
            name, parts_at_spaces=at_spaces, keeps_case=case_matters(namesakes_among(counts)), of_numbers=of_numbers
        )
        return column, column._normal_cells(lists)[positions]

    def describe(self, values: np.ndarray) -> str:
        items = {item for cell in pd.unique(values) for item in _items(cell)}
        return f"{self.name} ({len(items):,} different items)"

    def identity(self, values: np.ndarray) -> np.ndarray:
        return values[:, _CHECKSUM].astype(float)

    @property
    def features(self) -> int:
        return 2 + len(_STATISTICS) * self.of_numbers + COMMON_TOKENS

    def describe_bin(self, low: float | None, high: float | None) -> str:
        return "are empty" if low is None else f"have a list in which over {low:.0%} of the items are rare or unseen"

    def as_cell(self, value: Value) -> str:
        return "[]"

    def reason(self, sheet: Sheet, row: int, value: np.ndarray, raises: bool) -> str:
        if np.isnan(value[UNUSUALNESS]):
            return f"{sheet.headers[self.name]} is empty"
        return super().reason(sheet, row, value, raises)

    def _cells(self, sheet: Sheet) -> np.ndarray:
        lists, positions = read_lists(sheet, self.name, self.parts_at_spaces)
        return self._normal_cells(lists)[positions]

    def _normal_cells(self, lists: list[list[str]]) -> np.ndarray:
        normal = cased_value if self.keeps_case else normal_value
        return np.array([_BETWEEN_ITEMS.join(sorted(map(normal, items))) for items in lists], object)

    def _counts(self, cells: list[str]) -> sparse.csr_matrix:
        return count_items([_items(cell) for cell in cells])

    def _token_weights(self) -> np.ndarray:
        return np.ones_like(self.arrays["rarities"])

    def _lengths(self, known: sparse.csr_matrix) -> np.ndarray:
        """An item counts as much in a long list as in a short one."""
        return np.ones((known.shape[0], 2))

    def _summaries(self, cells: list[str]) -> np.ndarray:
        lists = [_items(cell) for cell in cells]
        lengths = [len(items) for items in lists]
        checksums = [zlib.crc32(cell.encode()) % _CHECKSUMS for cell in cells]
        summaries = np.column_stack([checksums, np.log1p(lengths)])
        if not self.of_numbers:
            return summaries
        numbers = _as_numbers([item for items in lists for item in items])
        positions = np.arange(len(lists))
        statistics = numbers.groupby(positions.repeat(lengths)).agg(_STATISTICS).reindex(positions)
        # On a scale that is logarithmic for large amounts, so that those cannot swamp a network.
        return np.column_stack([summaries, np.arcsinh(statistics.fillna(0))])

    def _words(self, cell: str) -> list[str]:
        return list(dict.fromkeys(_items(cell)))


def _items(cell: str) -> list[str]:
    """The items of a cell in its normal form."""
    return cell.split(_BETWEEN_ITEMS) if cell else []


def _as_numbers(items: list[str]) -> pd.Series:
    """Each item as a finite number, or else NaN."""
    numbers = pd.to_numeric(pd.Series(items, dtype=object), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))
