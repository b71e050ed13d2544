"""Estimates the memory that preparing a table's columns of text and of lists takes, beyond that of other columns."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..data.columns import Embedding, ItemList, Text
from ..data.columns.cross_fitting import MOST_ROWS
from ..data.columns.text import LONGEST_TEXT
from ..data.table.dates import looks_like_dates
from ..data.table.sheet import Sheet
from ..settings.datasets import TableSettings

# A column is told by this many of the table's first rows.
_FIRST_ROWS = 20_000
# What a column's features take for each row.
_ROW_BYTES = 1000


class _Rates(NamedTuple):
    """The bytes of memory that each byte of a column takes."""

    to_read: int
    # In the rows that the column's linear models learn from.
    to_learn: int


_TEXT = _Rates(to_read=3, to_learn=8)
_LIST = _Rates(to_read=15, to_learn=1)


@dataclass
class TokenMemory:
    """Measures a table's columns of text and of lists, batch by batch."""

    rates: dict[str, _Rates]
    # Each column's bytes so far.
    sizes: dict[str, int]
    row_count: int = 0

    @classmethod
    def for_table(cls, first: Sheet, settings: TableSettings) -> Self:
        """Finds the columns in a table's first batch, and measures nothing yet."""
        head = first.filter(np.arange(len(first)) < _FIRST_ROWS)
        roles = [settings.label, settings.id, settings.group, settings.time, *settings.entity, *settings.protected]
        others = {head.key(name) for name in (*roles, *settings.drop, *settings.categories) if name}
        given_texts = {head.key(name) for name in settings.text}
        rates = {}
        for name in head.headers:
            if name in given_texts:
                rates[name] = _TEXT
            elif name in others or Embedding.recognises(head, name) or looks_like_dates(head, name):
                continue
            elif ItemList.recognises(head, name):
                rates[name] = _LIST
            elif Text.recognises(head, name):
                rates[name] = _TEXT
        return cls(rates, dict.fromkeys(rates, 0))

    def add(self, sheet: Sheet) -> None:
        """Measures the next batch."""
        self.row_count += len(sheet)
        for name in self.sizes.keys() & sheet.headers.keys():
            self.sizes[name] += sheet.table[sheet.headers[name]].nbytes

    def bytes_for(self, kept_rows: int) -> float:
        """The estimate for so many of the rows that were measured."""
        # The refit learns from a fifth as many test rows too.
        learnt_rows = min(kept_rows, 1.2 * MOST_ROWS)
        held = 0.0
        # The columns learn one after another.
        most_to_learn = 0.0
        for name, rates in self.rates.items():
            cell_bytes = self.sizes[name] / self.row_count
            held += kept_rows * (_ROW_BYTES + rates.to_read * cell_bytes)
            most_to_learn = max(most_to_learn, learnt_rows * rates.to_learn * min(cell_bytes, LONGEST_TEXT))
        return held + most_to_learn
