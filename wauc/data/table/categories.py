"""Reads columns of words and codes."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...common.names import cased_name, normal_name
from .sheet import MISSING, Sheet, is_text

# The spellings of yes and of no, as `normal_value` gives them.
YES = {"1", "+1", "yes", "y", "true", "t", "positive", "pos", "ja", "oui", "wahr", "vrai"}
NO = {"0", "-1", "no", "n", "false", "f", "negative", "neg", "nein", "non", "falsch", "faux"}
_WITH_ZERO_DECIMALS = re.compile(r"(?P<whole>[-+]?\d+)[.,]0+")


@dataclass(frozen=True)
class Categories:
    """The categories of a column, and each row's category."""

    # Sorted. A missing value has the empty name.
    names: list[str]
    # For each row, the position of its category in `names`.
    codes: np.ndarray

    def counts(self) -> dict[str, int]:
        """The number of rows in each category, in the order of `names`."""
        counts = np.bincount(self.codes, minlength=len(self.names))
        return dict(zip(self.names, counts.tolist(), strict=True))

    def among(self, wanted: list[str]) -> np.ndarray:
        """A mask of the rows whose category is one of `wanted`."""
        is_wanted = np.array([name in wanted for name in self.names])
        return is_wanted[self.codes]


def normal_value(text: str) -> str:
    """A cell's `normal_name`, with 1 for 1.0, so that it is the same whichever program saved it."""
    return without_zero_decimals(normal_name(text))


def cased_value(text: str) -> str:
    """The `normal_value` with its letter case kept."""
    return without_zero_decimals(cased_name(text))


def without_zero_decimals(name: str) -> str:
    """1 for 1.0, and any other name as it is."""
    match = _WITH_ZERO_DECIMALS.fullmatch(name)
    return match["whole"] if match else name


def read_categories(sheet: Sheet, name: str, normal: Callable[[str], str] = normal_value) -> Categories:
    """The categories of a column. `normal` names a cell's category: with `normal_name`, 611 and 611.0 stay apart."""
    # Each distinct cell is read only once.
    if pa.types.is_nested(sheet.column(name).type):
        encoded = sheet.text(name).dictionary_encode("encode")
        distinct, positions = encoded.dictionary, encoded.indices.to_numpy()
    else:
        distinct, positions = sheet.distinct(name)
    missing = {*MISSING, *map(normal_value, sheet.dialect.missing)}
    categories = []
    for text in _texts(sheet, name, distinct):
        if text is None or normal_value(text) in missing:
            categories.append("")
        else:
            categories.append(normal(text))

    names = sorted(set(categories))
    code_of_name = {category: code for code, category in enumerate(names)}
    codes = np.array([code_of_name[category] for category in categories])
    return Categories(names, codes.take(positions))


def read_codes(sheet: Sheet, name: str, keeps_case: bool) -> Categories:
    """The categories of a column of ids, in which letter case may matter."""
    return read_categories(sheet, name, cased_value if keeps_case else normal_value)


def read_groups(sheet: Sheet, name: str) -> np.ndarray:
    """The number of each row's group. Every row must have a group."""
    groups = read_categories(sheet, name)
    sheet.require(name, ~groups.among([""]), "{} is no group. Fill it in, or remove the row")
    return groups.codes


def _texts(sheet: Sheet, name: str, cells: pa.Array) -> list[str | None]:
    """The text of some cells of a column, or None for a null."""
    if is_text(cells.type):
        return cells.to_pylist()
    if not pa.types.is_floating(cells.type):
        return sheet.text(name, cells).to_pylist()
    texts = cells.cast(pa.string()).to_pylist()
    for position, number in enumerate(cells.to_pylist()):
        if number is not None and number % 1 == 0:
            # Arrow would write a long code as 4e+10.
            texts[position] = f"{number:.0f}"
    return texts
