"""The groups of rows that figures are given for, and the features that give a protected column away."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from .columns import Number, Typed
from .precision import as_written, rounding_span
from .table.categories import read_categories
from .table.sheet import Sheet

# More groups would not fit in a table.
_MOST_GROUPS = 20
# The names of the group of empty cells, and of the group of all rarer values.
_EMPTY_GROUP = "(blank)"
_OTHER_GROUP = "(other)"
# The Cramér's V from which a feature stands in for a protected column.
_LEAST_ASSOCIATION = 0.2
# How many such features are named.
_MOST_NAMED = 5
# Associations are measured on at most this many rows,
_MOST_ROWS = 20_000
# with numbers cut into this many bins.
_BINS = 10


@dataclass(frozen=True)
class Segment:
    """A column cut into groups: its commonest values or, for many numbers, its quarters. A last group has the rest."""

    # The column's normal name, and its name as the file spelt it.
    name: str
    header: str
    protected: bool = False
    # The values that have a group of their own.
    values: list[str] = field(default_factory=list)
    # For many numbers, in place of `values`: the quartiles, and the column's decimal mark.
    edges: list[float] = field(default_factory=list)
    decimal: str | None = None

    @classmethod
    def learn(cls, sheet: Sheet, name: str, protected: bool) -> "Segment":
        """The groups of one of the sheet's columns."""
        header = sheet.headers[name]
        sizes = read_categories(sheet, name).counts()
        if len(sizes) > _MOST_GROUPS and Number.recognises(sheet, name):
            column, numbers = Number.learn(sheet, name, [])
            quartiles = np.nanquantile(numbers, [0.25, 0.5, 0.75], method="lower")
            return cls(name, header, protected, edges=np.unique(as_written(quartiles)).tolist(), decimal=column.decimal)
        commonest = sorted(sizes, key=lambda value: sizes[value], reverse=True)[:_MOST_GROUPS]
        return cls(name, header, protected, values=sorted(commonest))

    @property
    def stored_as(self) -> str:
        """The name of the column of the rows' group numbers, among a Dataset's `amounts`."""
        return f"the group of {self.name}"

    @property
    def groups(self) -> list[str]:
        """The names of the groups, in the order of their numbers."""
        if self.edges:
            return [*band_names(self.edges), _EMPTY_GROUP]
        return [*(value or _EMPTY_GROUP for value in self.values), _OTHER_GROUP]

    def read(self, sheet: Sheet) -> np.ndarray:
        """Each row's index into `groups`."""
        last_group = len(self.groups) - 1
        if self.edges:
            numbers = Number(self.name, self.decimal).read(sheet)[0]
            edges = np.array(self.edges)
            _, highest = rounding_span(edges)
            # Long whole numbers that float32 would confuse are often neighbours, such as two days.
            tops = np.where(edges == edges.round(), edges, highest)
            return np.where(np.isnan(numbers), last_group, np.searchsorted(tops, numbers))
        categories = read_categories(sheet, self.name)
        group_of_value = {value: group for group, value in enumerate(self.values)}
        group_of_code = np.array([group_of_value.get(value, last_group) for value in categories.names])
        return group_of_code[categories.codes]


def band_names(edges: list[float]) -> list[str]:
    """The ranges into which one edge or more cut the numbers, in words."""
    between = [f"over {low:.10g} to {high:.10g}" for low, high in pairwise(edges)]
    return [f"up to {edges[0]:.10g}", *between, f"over {edges[-1]:.10g}"]


def segments_of(stored: list[dict[str, Any]]) -> list[Segment]:
    """The segments that `Roles.segments` stores."""
    return [Segment(**arguments) for arguments in stored]


def stand_ins(groups: np.ndarray, typed: list[Typed]) -> dict[str, float]:
    """The features that go most with these groups, strongest first, each with its Cramér's V."""
    stride = len(groups) // _MOST_ROWS + 1
    associations = {}
    for column, values in typed:
        cells = column.measure(values[::stride])
        if column.is_ordered and len(np.unique(cells)) > _BINS:
            cells = _binned(cells)
        associations[column.name] = _cramers_v(groups[::stride], cells)
    strongest = sorted(associations, key=lambda name: associations[name], reverse=True)[:_MOST_NAMED]
    return {name: associations[name] for name in strongest if associations[name] >= _LEAST_ASSOCIATION}


def _binned(numbers: np.ndarray) -> np.ndarray:
    """Each number's bin, of equally full ones. Blanks have a bin of their own, after the last."""
    edges = np.nanquantile(numbers, np.arange(1, _BINS) / _BINS)
    return np.where(np.isnan(numbers), _BINS, np.searchsorted(edges, numbers))


def _cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """The association of two columns of categories, with Bergsma's (2013) correction for chance."""
    _, first_codes = np.unique(first, return_inverse=True)
    _, second_codes = np.unique(second, return_inverse=True)
    counts = np.zeros((first_codes.max() + 1, second_codes.max() + 1))
    np.add.at(counts, (first_codes, second_codes), 1)
    margin_products = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    phi_squared = np.square(counts / np.sqrt(margin_products)).sum() - 1

    degrees_of_freedom = np.array(counts.shape) - 1
    rows_less_one = len(first) - 1
    beyond_chance = phi_squared - degrees_of_freedom.prod() / rows_less_one
    most_possible = (degrees_of_freedom - degrees_of_freedom**2 / rows_less_one).min()
    if most_possible > 0:
        return float(np.sqrt(max(beyond_chance, 0) / most_possible))
    return 0.0
