"""A column of words or codes. A value is the index of its category, and NaN for one that training never saw."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.special import logit

from ...common.names import normal_name
from ...errors import InputError
from ..encoding import Lookup, OneHot, Step, Style
from ..splitting.folds import against_rest
from ..table.categories import normal_value, read_categories
from ..table.sheet import Sheet
from ..table.spellings import Spellings, are_personal, digests_of, key_for
from ..weights import relative_weights
from .base import ENTITY_NAME, LEAST_ENTITIES, MANY_ENTITIES, NEW_BLANK, Bin, Column, Problems

MAX_CATEGORIES = 1_000_000
# Under `one-hot`, the categories beyond this many share one feature.
_OWN_FEATURES = 255
# With more categories than this, a column is better told by each one's rate of positives.
_FEW = 32
# A category's rate is shrunk towards the overall one, as if it had this many more rows.
_PRIOR_ROWS = 5
_CROSS_FITS = 10
_IN_A_SCORECARD = 12
_WATCHED_FOR_DRIFT = 10
_LEAST_IDS, _ID_REPEATS, _ID_SAMPLE = 20, 0.02, 100_000


@dataclass(frozen=True)
class Category(Column):
    kind = "category"
    is_ordered = False
    # Sorted. A blank is the category with the empty name.
    categories: list[str] = field(default_factory=list)
    # Set if keyed digests stand in for the categories' names.
    key: str = ""

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        """Any column whose values repeat. A sample shows the share of repeats times its own share of the rows."""
        rows, cells = len(sheet), sheet.column(name)
        if rows > _ID_SAMPLE:
            cells = cells.take(np.sort(np.random.default_rng(0).choice(rows, _ID_SAMPLE, replace=False)))
        repeats = len(cells) - len(sheet.text(name, cells).unique())
        return rows < _LEAST_IDS or repeats > _ID_REPEATS * len(cells) ** 2 / rows

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        found = read_categories(sheet, name, normal_name)
        if not _zeros_matter(sheet, found.names):
            found = found if found.names == list(map(normal_value, found.names)) else read_categories(sheet, name)
        if len(found.names) > MAX_CATEGORIES:
            problem = f"has {len(found.names):,} categories, over {MAX_CATEGORIES:,}; drop it"
            raise InputError(f"{sheet.path}: the column {name!r} {problem}")
        return cls(name, found.names), found.codes.astype(float)

    def digested(self, is_entity: bool) -> Self:
        """The column as it is stored: with keyed digests in place of names that may be people's."""
        if not (is_entity or self._has_many or are_personal(self.categories)):
            return self
        key = key_for(self.categories)
        return replace(self, categories=digests_of(self.categories, key), key=key)

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        found = read_categories(sheet, self.name, normal_name)
        was_float = pa.types.is_floating(sheet.column(self.name).type)
        values = np.array([self._spellings.find(name, was_float) for name in found.names], float)[found.codes]
        blank = self.blanks(sheet, values)
        return values, {"of a rare or unseen category": np.isnan(values) & ~blank, NEW_BLANK: blank}

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        """True for the blank cells, unless a blank is one of its categories."""
        unknown = np.isnan(values)
        return unknown & read_categories(sheet, self.name).among([""]) if unknown.any() else unknown

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        if style == "bands" and self.key:
            # Points for values that have no names would explain nothing.
            return []
        codes, cells, counts = np.unique(values.astype(int), return_inverse=True, return_counts=True)
        weights = relative_weights(weights, labels)
        totals = np.bincount(cells, weights)
        if style == "native" and weights is not None:
            # CatBoost's own rates of a category count every row once.
            style = "native-or-rates"
        if style in ("one-hot", "bands"):
            return [_one_hot(at, codes, counts, totals, _OWN_FEATURES if style == "one-hot" else _IN_A_SCORECARD)]
        if style == "native" or (style == "native-or-rates" and len(codes) <= _FEW):
            return [Codes(at, codes.tolist(), [[code] for code in (*range(len(codes)), -1)])]
        steps: list[Step] = [_one_hot(at, codes, counts, totals, _FEW)] if style == "splines" else []
        for label, positive in against_rest(labels).items():
            log_odds = _log_odds(cells, positive, weights, len(codes) + 1, float(np.average(positive, weights=weights)))
            if len(codes) > _FEW:
                commonness = np.log1p(np.append(counts, 0)) - np.log(counts[cells]).mean()
                rates = at, codes.tolist(), np.column_stack([log_odds, commonness]).tolist()
                steps.append(Rates(*rates) if positive is labels else ClassRates(*rates, label))
            elif style == "rates":
                # The order of the rates is that in which a tree would split the categories.
                ranks = np.argsort(np.argsort(log_odds, kind="stable"))
                steps.append(Lookup(at, codes.tolist(), ranks[:, None].tolist()))
        return steps

    @property
    def features(self) -> int:
        return min(len(self.categories), _OWN_FEATURES) + 1

    def describe(self, values: np.ndarray) -> str:
        return f"{self.name} ({len(self.categories):,} values)"

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        return self._has_many

    @property
    def _has_many(self) -> bool:
        return len(self.categories) >= (LEAST_ENTITIES if ENTITY_NAME.search(self.name) else MANY_ENTITIES)

    def typical(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.bincount(values.astype(int), weights).argmax())

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        counts, shares = np.bincount(values.astype(int)), np.bincount(values.astype(int), weights / weights.sum())
        watched = np.argsort(-shares, kind="stable")[:_WATCHED_FOR_DRIFT].tolist()
        if self.categories[0] == "":
            watched = list(dict.fromkeys([0, *watched]))
        # Good and Turing: new categories come as often as those seen once did.
        new: Bin = None, None, float(shares[counts == 1].sum())
        return [new, *((code, code, float(shares[code])) for code in watched)]

    def describe_bin(self, low: float | None, high: float | None) -> str:
        if low is None:
            return "have a new category"
        if not self.as_cell(low):
            return "are blank"
        return "have one and the same value" if self.key else f"are {self.as_cell(low)!r}"

    def as_cell(self, value: Any) -> str:
        name = self.categories[int(value)] if self.categories else ""
        return "some value" if name and self.key else name

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.categories, self.key)


class Codes(Lookup):
    """Numbers the categories for trees that split on them."""

    is_categorical = True


class Rates(Lookup):
    """Target encoding, and how common the category is."""

    def training_features(
        self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's rate among the other rows, so that its own label cannot leak."""
        positive, weights = self._positive(labels), relative_weights(weights, labels)
        weights = np.ones(len(values)) if weights is None else weights
        cells, rates = self.positions(values), np.empty(len(values))
        overall = float(np.average(positive, weights=weights))
        parts = np.random.default_rng(0).permutation(len(cells)) % _CROSS_FITS
        for part in range(_CROSS_FITS):
            held = parts == part
            of_others = _log_odds(cells[~held], positive[~held], weights[~held], len(self.table), overall)
            rates[held] = of_others[cells[held]]
        commonness = np.log(np.bincount(cells)[cells])
        return np.column_stack([rates, commonness - commonness.mean()])

    def _positive(self, labels: np.ndarray) -> np.ndarray:
        return labels


@dataclass(frozen=True)
class ClassRates(Rates):
    """The rates of one of more than two classes."""

    label: int

    def _positive(self, labels: np.ndarray) -> np.ndarray:
        return labels == self.label


def _zeros_matter(sheet: Sheet, names: list[str]) -> bool:
    """Whether 611 and 611.0 both occur, and are different codes. Two files may merely spell one code in two ways."""
    values = {*map(normal_value, names)}
    is_one_file = len({path for path, _ in sheet.origins}) == 1
    return len(values) < len(names) and (is_one_file or any("." in value for value in values))


def _one_hot(at: int, codes: np.ndarray, counts: np.ndarray, totals: np.ndarray, most: int) -> OneHot:
    """A feature for each of the categories of most total weight, among those that have more than one row."""
    totals = np.where(counts > 1, totals, 0)
    commonest = np.argsort(-totals, kind="stable")[: min(most, np.count_nonzero(totals))]
    return OneHot(at, np.sort(codes[commonest]).tolist())


def _log_odds(
    cells: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, size: int, overall: float
) -> np.ndarray:
    """The log-odds of a positive in each cell, less the overall ones."""
    positives = np.bincount(cells, labels if weights is None else labels * weights, size)
    rates = (positives + _PRIOR_ROWS * overall) / (np.bincount(cells, weights, size) + _PRIOR_ROWS)
    return logit(rates) - logit(overall)
