"""A table of the report, before it takes a format."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..words.numbers import Show, amounts_like, percent
from .frames import SHARE_COLUMNS

# The label of a row that is quoted from a paper.
PUBLISHED = "published"
# The place of a column's best figure, which every format makes bold.
BEST = 1
# The place of its second best, which every format underlines.
SECOND_BEST = 2
# A further table is cut to this many rows, unless it must be shown whole.
_MOST_ROWS = 30
# How a cell with a figure begins: "12.5%", "0.3 (0.2 to 0.4)", "3 of 4", "2, and 6 on 2 of 5 folds" or "n/a".
_FIGURE = re.compile(r"[-+]?[\d,.]+(e[-+]?\d+)?%?($|,? \(| of |, and )|n/a")


@dataclass(frozen=True)
class Entry:
    """One cell of a grid."""

    text: str
    # `BEST`, `SECOND_BEST`, or 0 for any other.
    place: int = 0
    # The standard deviation over the seeds, which follows the text.
    spread: str = ""
    # A sign before the text, which the table's note explains.
    mark: str = ""
    # Whether the cell is quoted from a paper.
    is_published: bool = False


@dataclass(frozen=True)
class Grid:
    """A table of text, which the page, Markdown, LaTeX and the terminal can all show."""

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
        """A grid of plain cells, row by row."""
        return cls(title, header, [[Entry(text) for text in row] for row in rows], note)

    @classmethod
    def of_columns(cls, title: str, columns: dict[str, list[str]]) -> "Grid":
        """A grid of plain cells, from each column's texts by its heading."""
        return cls.of_text(title, list(columns), zip(*columns.values(), strict=True))

    @property
    def label_columns(self) -> int:
        """How many of the first columns say what each row is."""
        return 2 if self.is_grouped else 1

    @property
    def has_spreads(self) -> bool:
        """Whether any figure has its standard deviation beside it."""
        return any(entry.spread for row in self.rows for entry in row)

    @property
    def word_columns(self) -> set[int]:
        """The columns that hold labels or other words and no figure, counted from 0."""
        words = set()
        for index in range(len(self.header)):
            has_figure = any(_FIGURE.match(row[index].text) for row in self.rows)
            if index < self.label_columns or not has_figure:
                words.add(index)
        return words

    def joined_header(self, separator: str) -> list[str]:
        """Each column's name after that of its span, for formats that have no spans."""
        if not self.spans:
            return list(self.header)
        span_of_column = [text for text, width in self.spans for _ in range(width)]
        pairs = zip(span_of_column, self.header, strict=True)
        return [f"{span}{separator}{name}" if span else name for span, name in pairs]


def detail_grid(frame: pd.DataFrame) -> Grid:
    """One of the further tables as a grid, with one format for each column."""
    shown = frame if frame.attrs.get("whole") else frame[:_MOST_ROWS]
    columns = {name: _column_texts(name, shown[name].tolist()) for name in shown.columns}
    return Grid.of_columns(frame.attrs["title"], columns)


def _column_texts(name: str, values: list[Any]) -> list[str]:
    show = percent if name in SHARE_COLUMNS else amounts_like(value for value in values if isinstance(value, float))
    return [_cell_text(value, show) for value in values]


def _cell_text(value: float | int | str, show: Show) -> str:
    if isinstance(value, float):
        return show(value)
    if isinstance(value, int):
        return f"{value:,}"
    return value
