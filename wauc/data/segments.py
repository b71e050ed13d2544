"""The groups of rows that figures are given for, and the features that give a protected column away."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from .columns import Number, Typed
from .table.categories import read_categories
from .table.sheet import Sheet

_MOST_GROUPS = 20
_BLANK, _OTHER = "(blank)", "(other)"
# Cramér's V from which a feature is named; and how many are.
_STANDS_IN, _NAMED = 0.2, 5
_SAMPLE, _BINS = 20_000, 10


@dataclass(frozen=True)
class Segment:
    """A column's commonest values or, for many numbers, its quarters. The last group has all other rows."""

    name: str
    header: str
    protected: bool = False
    values: list[str] = field(default_factory=list)
    edges: list[float] = field(default_factory=list)
    decimal: str | None = None

    @classmethod
    def learn(cls, sheet: Sheet, name: str, protected: bool) -> "Segment":
        sizes = read_categories(sheet, name).counts()
        if len(sizes) > _MOST_GROUPS and Number.recognises(sheet, name):
            column, numbers = Number.learn(sheet, name, [])
            edges = np.unique(np.nanquantile(numbers, [0.25, 0.5, 0.75], method="lower")).tolist()
            return cls(name, sheet.headers[name], protected, edges=edges, decimal=column.decimal)
        commonest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_GROUPS]
        return cls(name, sheet.headers[name], protected, sorted(commonest))

    @property
    def stored_as(self) -> str:
        """The name of its groups' numbers, among a Dataset's `amounts`."""
        return f"the group of {self.name}"

    @property
    def groups(self) -> list[str]:
        if not self.edges:
            return [*(value or _BLANK for value in self.values), _OTHER]
        return [*band_names(self.edges), _BLANK]

    def read(self, sheet: Sheet) -> np.ndarray:
        """Each row's index into `groups`."""
        if self.edges:
            numbers = Number(self.name, self.decimal).read(sheet)[0]
            return np.where(np.isnan(numbers), len(self.edges) + 1, np.searchsorted(self.edges, numbers))
        found, places = read_categories(sheet, self.name), {value: at for at, value in enumerate(self.values)}
        return np.array([places.get(value, len(places)) for value in found.names])[found.codes]


def band_names(edges: list[float]) -> list[str]:
    """The ranges into which one edge or more cut the numbers, in words."""
    between = [f"over {low:.10g} to {high:.10g}" for low, high in pairwise(edges)]
    return [f"up to {edges[0]:.10g}", *between, f"over {edges[-1]:.10g}"]


def segments_of(stored: list[dict[str, Any]]) -> list[Segment]:
    """From the form in which `Roles` has them."""
    return [Segment(**own) for own in stored]


def stand_ins(groups: np.ndarray, typed: list[Typed]) -> dict[str, float]:
    """The features that go most with these groups, by Cramér's V with Bergsma's (2013) correction for chance."""
    some, found = slice(None, None, len(groups) // _SAMPLE + 1), {}
    for column, values in typed:
        cells = column.measure(values[some])
        if column.is_ordered and len(np.unique(cells)) > _BINS:
            cells = np.searchsorted(np.nanquantile(cells, np.arange(1, _BINS) / _BINS), cells) + np.isnan(cells)
        found[column.name] = _association(groups[some], cells)
    strongest = sorted(found, key=found.__getitem__, reverse=True)[:_NAMED]
    return {name: found[name] for name in strongest if found[name] >= _STANDS_IN}


def _association(first: np.ndarray, second: np.ndarray) -> float:
    rows, columns = (np.unique(cells, return_inverse=True)[1] for cells in (first, second))
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    freedoms, others = np.array(counts.shape) - 1, len(rows) - 1
    beyond_chance = (
        np.square(counts / np.sqrt(np.outer(counts.sum(1), counts.sum(0)))).sum() - 1 - freedoms.prod() / others
    )
    most = (freedoms - freedoms**2 / others).min()
    return float(np.sqrt(max(beyond_chance, 0) / most)) if most > 0 else 0.0
