"""Columns of words."""

import re
from dataclasses import dataclass

import numpy as np

from .sheet import Sheet, normal_name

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


def read_categories(sheet: Sheet, name: str) -> Categories:
    encoded = sheet.text(name).fill_null("").dictionary_encode()
    values = [normal_value(text) for text in encoded.dictionary.to_pylist()]
    positions = {value: at for at, value in enumerate(sorted(set(values)))}
    return Categories(list(positions), np.array([positions[value] for value in values])[encoded.indices.to_numpy()])
