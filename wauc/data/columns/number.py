"""A column of numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from ...common.messages import counted
from ..encoding import Step, Style
from ..precision import as_float32, decimal_places, restored, rounding_span, were_float32
from ..splitting.folds import FoldRows
from ..table import numbers
from ..table.number_text import OTHER_MARK
from ..table.sheet import Sheet
from .base import (
    ENTITY_NAME,
    HOW_TO_FIX_A_CELL,
    LEAST_ENTITIES,
    MANY_ENTITIES,
    UNREADABLE,
    Bin,
    Column,
    Problems,
    weighted_share,
    without_blanks,
)
from .number_steps import number_steps, outliers
from .special_values import find_codes

# The shares of the rows above and below each of these quantiles are watched for drift.
_DRIFT_QUANTILES = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
# Ids that were counted off fill at least one in this many of the whole numbers in their range.
_SPARSEST_IDS = 5
# Other ids are long: the smallest is at least this.
_SMALLEST_LONG_ID = 10_000
# If the counts of neighbouring values correlate more than this, the values are amounts.
_MOST_CORRELATION_OF_IDS = 0.2


def are_smooth(counts: np.ndarray) -> bool:
    """Whether sorted values are each about as common as their neighbours, as amounts are and ids need not be."""
    deviations = np.log(counts) - np.log(counts).mean()
    covariance_of_neighbours = deviations[1:] @ deviations[:-1]
    return bool(covariance_of_neighbours > _MOST_CORRELATION_OF_IDS * (deviations @ deviations))


@dataclass(frozen=True)
class Number(Column):
    """A column whose values are its numbers."""

    kind = "number"

    # The decimal mark, or None where the training file left it open.
    decimal: str | None = field(default=None, compare=False)
    # 1 if the score may only rise with the number, -1 if it may only fall, and else 0.
    direction: int = 0
    # The values, such as -9, that stand for something other than an amount, and have a risk of their own.
    codes: Sequence[float] = field(default=(), compare=False, kw_only=True)
    # Whether training's values had been float32. If not, how many decimal places they had, where those were few.
    is_float32: bool = field(default=False, compare=False, kw_only=True)
    places: int | None = field(default=None, compare=False, kw_only=True)

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        is_declared_category = sheet.headers[name] in sheet.declared
        if is_declared_category or not numbers.looks_numeric(sheet, name):
            return False
        if numbers.are_bands(sheet, name) or numbers.are_long_codes(sheet, name):
            return False
        if numbers.has_leading_zeros(sheet, name):
            sheet.notes.append(f"{name}: some values have leading zeros, so they are codes, not numbers.")
            return False
        return True

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        currencies = sorted(numbers.currencies(sheet, name))
        if len(currencies) > 1:
            warnings.append(f"the column {name!r} mixes {' and '.join(currencies)}, which were not converted")
        column = cls(name, numbers.decimal_mark(sheet, name))
        values = numbers.read_numbers(sheet, name, HOW_TO_FIX_A_CELL)
        if pa.types.is_float32(sheet.column(name).type) or were_float32(values):
            return replace(column, is_float32=True), values
        return replace(column, places=decimal_places(values)), values

    @classmethod
    def settle(cls, columns: list[Self]) -> list[Self]:
        """The columns, all with one decimal mark if those that show a mark agree."""
        marks = {column.decimal for column in columns if column.decimal is not None}
        if len(marks) != 1:
            return columns
        (mark,) = marks
        return [replace(column, decimal=mark) for column in columns]

    def warnings(self, values: np.ndarray) -> Iterator[str]:
        far_out = values[outliers(values)]
        if len(far_out):
            which = f"{counted(len(far_out), 'value')} far beyond all others, such as {far_out[0]:g}"
            yield f"the column {self.name!r} has {which}. If that is a code, list it under `missing`"

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        present = without_blanks(values)
        if (present != np.round(present)).any():
            return False
        distinct, counts = np.unique(present, return_counts=True)
        repeats_often = len(distinct) <= len(present) / 2
        if len(distinct) < LEAST_ENTITIES or not repeats_often:
            return False
        if ENTITY_NAME.search(self.name):
            return True
        if len(distinct) < MANY_ENTITIES:
            return False
        are_counted_off = np.ptp(distinct) <= _SPARSEST_IDS * len(distinct)
        are_long = distinct[0] >= _SMALLEST_LONG_ID
        if not are_counted_off and not are_long:
            return False
        return not are_smooth(counts)

    def without_trend(self) -> None:
        return None

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        """The column with its special codes. All folds share them, so that their scorecards have the same bands."""
        known = ~folds.test
        known_weights = None if weights is None else weights[known]
        codes = find_codes(values[known], labels[known], known_weights, is_monotone=bool(self.direction))
        return replace(self, codes=codes), values

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        return number_steps(at, values, labels, style, columns, weights, self.codes)

    @classmethod
    def as_spelt_in(cls, columns: list[Self], sheet: Sheet, training_delimiter: str) -> list[Self]:
        """The columns with the training file's decimal marks, unless the user or the new rows show another."""
        if sheet.dialect.decimal:
            return [replace(column, decimal=None) for column in columns]
        training_marks = {column.name: column.decimal for column in columns if column.decimal}
        shown_marks = {}
        for name in training_marks:
            mark = numbers.mark_of_column(sheet, name)
            if mark:
                shown_marks[name] = mark

        likely_marks = training_marks
        if shown_marks:
            # If every column that shows a mark has changed it, then so have the others.
            if all(mark != training_marks[name] for name, mark in shown_marks.items()):
                likely_marks = {name: OTHER_MARK[mark] for name, mark in training_marks.items()}
        elif sheet.delimiter == ";" and training_delimiter != ";":
            # Semicolons suggest another country's numbers, so a dot can no longer be taken for granted.
            likely_marks = {name: mark for name, mark in training_marks.items() if mark == ","}
        marks = likely_marks | shown_marks
        return [replace(column, decimal=marks.get(column.name)) for column in columns]

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        mark = self.decimal or numbers.decimal_mark(sheet, self.name)
        parsed = numbers.parse_numbers(sheet, self.name, mark)
        return self._in_training_precision(parsed.values), {f"{UNREADABLE} number, taken as blank": parsed.unreadable}

    def _in_training_precision(self, values: np.ndarray) -> np.ndarray:
        """New values as training would have had them, whether or not they have been float32."""
        if self.is_float32:
            return as_float32(values)
        # Float32 leaves a whole number whole.
        return restored(values, self.places) if self.places else values

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        bins = super().bins(values, weights)
        edges = np.unique(np.nanquantile(values, _DRIFT_QUANTILES, method="lower"))
        for edge, lowest, highest in zip(edges.tolist(), *rounding_span(edges), strict=True):
            bins.append(Bin(edge, None, weighted_share(values > highest, weights)))
            bins.append(Bin(None, edge, weighted_share(values < lowest, weights)))
        # A feed that dies gives 0, or some other default that is often the commonest value too.
        defaults = {0.0}
        distinct, counts = np.unique(without_blanks(values), return_counts=True)
        if len(distinct):
            defaults.add(float(distinct[counts.argmax()]))
        for default in defaults:
            lowest, highest = rounding_span(np.array(default))
            bins.append(Bin(default, default, weighted_share((values >= lowest) & (values <= highest), weights)))
        return bins
