"""Columns of words and codes."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...common.names import normal_name
from .sheet import MISSING, Sheet, is_text

YES = {"1", "+1", "yes", "y", "true", "t", "positive", "pos", "ja", "oui", "wahr", "vrai"}
NO = {"0", "-1", "no", "n", "false", "f", "negative", "neg", "nein", "non", "falsch", "faux"}
_WHOLE = re.compile(r"([-+]?\d+)[.,]0+")


def normal_value(text: str) -> str:
    """As `normal_name`, and 1.0 is 1, whichever program saved it."""
    text = normal_name(text)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


@dataclass(frozen=True)
class Categories:
    """`codes` index the sorted `names`. A missing value has the empty name."""

    names: list[str]
    codes: np.ndarray

    def counts(self) -> dict[str, int]:
        return dict(zip(self.names, np.bincount(self.codes, minlength=len(self.names)).tolist(), strict=True))

    def among(self, wanted: list[str]) -> np.ndarray:
        return np.array([name in wanted for name in self.names])[self.codes]


def read_categories(sheet: Sheet, name: str, normal: Callable[[str], str] = normal_value) -> Categories:
    """With `normal_name` as `normal`, 611 and 611.0 stay apart."""
    column = sheet.column(name)
    encoded = (sheet.text(name) if pa.types.is_nested(column.type) else column).dictionary_encode("encode")
    cells = encoded.dictionary
    if pa.types.is_floating(column.type):
        # Arrow would write a long code as 4e+10.
        pairs = zip(cells.cast(pa.string()).to_pylist(), cells.to_pylist(), strict=True)
        texts = [f"{it:.0f}" if text and it % 1 == 0 else text for text, it in pairs]
    else:
        texts = (cells if is_text(cells.type) else sheet.text(name, cells)).to_pylist()
    missing = {*MISSING, *map(normal_value, sheet.dialect.missing)}
    values = ["" if normal_value(text or "") in missing else normal(text) for text in texts]
    positions = {value: at for at, value in enumerate(sorted(set(values)))}
    return Categories(list(positions), np.array([positions[value] for value in values])[encoded.indices.to_numpy()])


def read_groups(sheet: Sheet, name: str) -> np.ndarray:
    """The number of each row's group. Every row must have one."""
    groups = read_categories(sheet, name)
    sheet.require(name, ~groups.among([""]), "{} is no group. Fill it in, or remove the row")
    return groups.codes
