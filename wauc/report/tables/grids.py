"""A table of the report, before it takes a format."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..words.numbers import amounts_like, percent
from .frames import SHARE_COLUMNS

# The label of a row that is quoted from a paper.
PUBLISHED = "published"
_LONGEST = 30
_FIGURE = re.compile(r"[-+]?[\d,.]+(e[-+]?\d+)?%?($|,? \(| of |, and )|n/a")


@dataclass(frozen=True)
class Entry:
    text: str
    # 1 for the best figure of its column, which every format makes bold; 2 for the second best, which is underlined.
    place: int = 0
    spread: str = ""
    # A sign before the text, which the table's note explains.
    mark: str = ""
    # Whether it is quoted from a paper.
    is_published: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[Entry]]
    # The caption's further sentences.
    note: str = ""
    # A line above the header: each text, with the number of columns that it spans.
    spans: list[tuple[str, int]] = field(default_factory=list)
    # Whether the first column names a group in that group's first row. The rows' labels are then in the second.
    is_grouped: bool = False

    @classmethod
    def of_text(cls, title: str, header: list[str], rows: Iterable[Iterable[str]], note: str = "") -> "Grid":
        return cls(title, header, [[Entry(text) for text in row] for row in rows], note)

    @property
    def label_columns(self) -> int:
        return 2 if self.is_grouped else 1

    @property
    def has_spreads(self) -> bool:
        return any(entry.spread for row in self.rows for entry in row)

    @property
    def word_columns(self) -> set[int]:
        """The columns that hold labels or other words and no figure, counted from 0."""
        columns = enumerate(zip(*self.rows, strict=True))
        with_figures = {index for index, column in columns if any(_FIGURE.match(entry.text) for entry in column)}
        return {index for index in range(len(self.header)) if index < self.label_columns or index not in with_figures}

    def joined_header(self, separator: str) -> list[str]:
        """Each column's name after that of its span, for formats that have no spans."""
        above = [text for text, width in self.spans for _ in range(width)] or [""] * len(self.header)
        return [f"{span}{separator}{name}" if span else name for span, name in zip(above, self.header, strict=True)]


def detail_grid(frame: pd.DataFrame) -> Grid:
    shown = frame[: None if frame.attrs.get("whole") else _LONGEST]
    columns = [_texts(name, values.tolist()) for name, values in shown.items()]
    return Grid.of_text(frame.attrs["title"], list(frame.columns), zip(*columns, strict=True))


def _texts(name: Any, values: list[Any]) -> list[str]:
    show = percent if name in SHARE_COLUMNS else amounts_like(value for value in values if isinstance(value, float))
    texts = []
    for value in values:
        if isinstance(value, float):
            texts.append(show(value))
        else:
            texts.append(f"{value:,}" if isinstance(value, int) else value)
    return texts
