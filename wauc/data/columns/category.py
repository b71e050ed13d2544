"""A column of words or codes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from ...common.messages import counted
from ...common.names import cased_name, normal_name
from ...errors import InputError
from ..encoding import Step, Style
from ..table.categories import read_categories, read_codes, without_zero_decimals
from ..table.letter_case import case_matters, namesakes_in
from ..table.sheet import Sheet
from ..table.spellings import Spellings, are_personal, digests_of, key_for
from .base import ENTITY_NAME, LEAST_ENTITIES, MANY_ENTITIES, NEW_BLANK, Bin, Column, Problems
from .category_steps import MOST_ONE_HOT, category_steps

MAX_CATEGORIES = 1_000_000
# The shares of this many of the commonest categories are watched for drift.
_WATCHED_FOR_DRIFT = 10
# A column holds ids, and no categories, if at most this share of its cells repeat an earlier one.
_REPEATS_AMONG_IDS = 0.02
# A table of fewer rows is too small to show that; of a table of more, a sample of this size is looked at.
_LEAST_ROWS_FOR_IDS = 20
_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Category(Column):
    """A column whose value is the position of a row's category, or NaN for a category that training never saw."""

    kind = "category"
    is_ordered = False

    # The sorted names. A blank is the category with the empty name.
    categories: list[str] = field(default_factory=list)
    # The key of the digests that stand in for the names, or empty if the names themselves are kept.
    key: str = ""
    # Whether names that differ in letter case are different categories.
    keeps_case: bool = False

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        """Whether the column's values repeat."""
        rows = len(sheet)
        cells = sheet.column(name)
        if rows > _SAMPLE_ROWS:
            sampled = np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False)
            cells = cells.take(np.sort(sampled))
        repeats = len(cells) - len(sheet.text(name, cells).unique())
        # A sample shows the table's share of repeats times its own share of the rows.
        most_repeats_of_ids = _REPEATS_AMONG_IDS * len(cells) ** 2 / rows
        return rows < _LEAST_ROWS_FOR_IDS or repeats > most_repeats_of_ids

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        keeps_case = _keeps_case(sheet, name)
        categories = read_categories(sheet, name, cased_name if keeps_case else normal_name)
        values = [without_zero_decimals(category) for category in categories.names]
        has_zero_decimals = values != categories.names
        if has_zero_decimals and not _zero_decimals_matter(sheet, values):
            categories = read_codes(sheet, name, keeps_case)
        if len(categories.names) > MAX_CATEGORIES:
            problem = f"has {len(categories.names):,} categories, over {MAX_CATEGORIES:,}; drop it"
            raise InputError(f"{sheet.path}: the column {name!r} {problem}")
        return cls(name, categories.names, keeps_case=keeps_case), categories.codes.astype(float)

    def digested(self, is_entity: bool) -> Self:
        """The column as it is stored: with keyed digests in place of names that may be people's."""
        if not (is_entity or self._has_many_categories or are_personal(self.categories)):
            return self
        key = key_for(self.categories)
        return replace(self, categories=digests_of(self.categories, key), key=key)

    def describe(self, values: np.ndarray) -> str:
        return f"{self.name} ({len(self.categories):,} values)"

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        return self._has_many_categories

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
            # A scorecard's points for values that have no names would explain nothing.
            return []
        return category_steps(at, values, labels, style, weights)

    @property
    def features(self) -> int:
        return min(len(self.categories), MOST_ONE_HOT) + 1

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        given = read_categories(sheet, self.name, cased_name if self.keeps_case else normal_name)
        was_float = pa.types.is_floating(sheet.column(self.name).type)
        positions = np.array([self._spellings.find(name, rounded=was_float) for name in given.names], float)
        values = positions[given.codes]
        is_new_blank = np.isnan(values) & given.among([""])
        is_unseen = np.isnan(values) & ~is_new_blank
        return values, {"of a rare or unseen category": is_unseen, NEW_BLANK: is_new_blank}

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        """A mask of the blank cells, unless a blank is one of the column's categories."""
        is_unknown = np.isnan(values)
        if not is_unknown.any():
            return is_unknown
        return is_unknown & read_categories(sheet, self.name).among([""])

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        codes = values.astype(int)
        shares = np.bincount(codes, weights / weights.sum())
        watched = np.argsort(-shares, kind="stable")[:_WATCHED_FOR_DRIFT].tolist()
        if self.categories[0] == "":
            # The blank, which sorts first, is watched however rare it is.
            watched = [0] + [code for code in watched if code != 0]
        # Good and Turing: new categories come as often as those seen once did.
        seen_once = np.bincount(codes) == 1
        bins = [Bin(None, None, float(shares[seen_once].sum()))]
        bins += [Bin(code, code, float(shares[code])) for code in watched]
        return bins

    def describe_bin(self, low: float | None, high: float | None) -> str:
        if low is None:
            return "have a new category"
        name = self.as_cell(low)
        if not name:
            return "are blank"
        return "have one and the same value" if self.key else f"are {name!r}"

    def typical(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        """The position of the commonest category."""
        return float(np.bincount(values.astype(int), weights).argmax())

    def as_cell(self, value: float) -> str:
        name = self.categories[int(value)] if self.categories else ""
        is_digest = bool(name and self.key)
        return "some value" if is_digest else name

    @property
    def _has_many_categories(self) -> bool:
        """Whether the column has enough categories to be one of entities, given its name."""
        least = LEAST_ENTITIES if ENTITY_NAME.search(self.name) else MANY_ENTITIES
        return len(self.categories) >= least

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.categories, self.key)


def _keeps_case(sheet: Sheet, name: str) -> bool:
    """Whether letter case matters in a column. Where values differ only in that, a note says how they were read."""
    namesakes = namesakes_in(sheet, name)
    keeps_case = case_matters(namesakes)
    if keeps_case:
        sheet.notes.append(f"{name}: codes that differ only in letter case were kept apart.")
    elif namesakes:
        values = counted(len(namesakes), "value")
        sheet.notes.append(f"{name}: {values} came in more than one letter case, which was ignored.")
    return keeps_case


def _zero_decimals_matter(sheet: Sheet, values: list[str]) -> bool:
    """Whether 611 and 611.0 both occur, and are different codes. `values` has each name without zero decimals."""
    both_occur = len(set(values)) < len(values)
    if not both_occur:
        return False
    # Two files may merely spell one code in two ways, unless there are codes such as 611.5 too.
    files = {path for path, _ in sheet.origins}
    return len(files) == 1 or any("." in value for value in values)
