"""Takes in a table to learn from, batch by batch: whole, or as a weighted sample if it is very large."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from ..common.memory import free_memory
from ..data.splitting.assignment import given_label_weights
from ..data.splitting.sampling import draws, kept_by_class
from ..data.table.categories import YES, normal_value, read_categories
from ..data.table.labels import BLANK_LABELS, MOST_CLASSES
from ..data.table.reader import joined, read_log_batches
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import Dialect, TableSettings
from ..settings.schema import StudySection

# However wide the table, a sample has this many rows.
LEAST_ROWS = 250_000
# A sample is thinned out again once it has grown by this factor.
_SLACK = 1.25
_THREE_FOLDS_FROM, _TWO_FOLDS_FROM = 100_000, 500_000
# One for each class and each kind of blank. A label with more values is refused later.
_CLASSES = MOST_CLASSES + 3
# Explored rows have strata of their own, and the last is that of the stopped rows.
_STRATA = 2 * _CLASSES + 1
# What preparing a table takes at its peak, beside the table as it was read: for a cell, a row, and a row of a history.
_CELL_BYTES, _ROW_BYTES, _HISTORY_BYTES = 20, 150, 400


def batches(table: Path | Sheet, dialect: Dialect, expected: list[str]) -> Iterator[Sheet]:
    """The rows of a file or folder in batches, or a sheet as its one batch. The header has the `expected` names."""
    return read_log_batches(table, dialect, expected) if isinstance(table, Path) else iter([table])


def default_folds(table: Path | Sheet, settings: TableSettings) -> int:
    """How many folds suit a table's length before any sampling. With many rows, more folds only cost time."""
    rows = 0
    for sheet in batches(table, settings, [settings.label, *settings.drop]):
        rows += len(sheet)
        if rows >= _TWO_FOLDS_FROM:
            return 2
    return 3 if rows >= _THREE_FOLDS_FROM else 5


def take_in(sheets: Iterator[Sheet], settings: TableSettings, study: StudySection) -> Sheet:
    """The rows that a comparison uses. Refuses a table that there is not the memory to prepare."""
    first, free = next(sheets), free_memory()
    # A history needs every row.
    is_sampled = study.sample and not settings.entity
    most_rows = max(study.sample_cells // len(first.headers), LEAST_ROWS) if is_sampled else None
    reservoir, rows, for_all_rows, needed = _Reservoir(settings, most_rows), 0, 0, 0.0
    for sheet in chain([first], sheets):
        rows, for_all_rows = rows + len(sheet), for_all_rows + _bytes_to_prepare(sheet, settings)
        needed = max(needed, for_all_rows * min((most_rows or rows) / rows, 1))
        # Once it is clear that the table will not fit, the other batches are only measured.
        if needed <= free:
            reservoir.add(sheet)
    if needed > free:
        fix = "Set study.sample to true" if not study.sample else "Lower study.sample_cells, drop columns"
        fix = "A history needs every row, so give a shorter log" if settings.entity else fix
        raise InputError(
            f"{first.path} has {rows:,} rows, and preparing it needs about {needed / 1e9:,.1f} GB of memory, where "
            f"{free / 1e9:,.1f} GB is free. {fix}, or use a larger machine"
        )
    return reservoir.sheet()


def _bytes_to_prepare(sheet: Sheet, settings: TableSettings) -> int:
    each_row = _CELL_BYTES * len(sheet.headers) + _ROW_BYTES + _HISTORY_BYTES * len(settings.entity)
    return sheet.table.nbytes + each_row * len(sheet)


class _Reservoir:
    """Every row draws a number, and each class keeps its lowest. So how the rows come in batches changes nothing."""

    def __init__(self, settings: TableSettings, size: int | None) -> None:
        self.settings, self.size, self.random = settings, size, draws(settings.seed, 1)
        self.sheets: list[Sheet] = []
        self.strata: list[np.ndarray] = []
        self.drawn: list[np.ndarray] = []
        # By label, its stratum.
        self.numbers: dict[str, int] = {}
        # For each stratum: how many rows it has had, and the highest draw that may still be kept.
        self.counts, self.highest = np.zeros(_STRATA, int), np.ones(_STRATA)
        self.held = 0

    def add(self, sheet: Sheet) -> None:
        if self.size is None:
            self.sheets.append(sheet)
            return
        strata, drawn = self._strata(sheet), self.random.random(len(sheet))
        self.counts += np.bincount(strata, minlength=_STRATA)
        self._hold(sheet, strata, drawn)
        if self.held > _SLACK * self.size:
            self._thin_out(self.size)

    def sheet(self) -> Sheet:
        if self.size is None or self.counts.sum() <= self.size:
            return joined(self.sheets)
        self._thin_out(self.size)
        sheet, strata = joined(self.sheets), np.concatenate(self.strata)
        weights = (self.counts / np.bincount(strata, minlength=_STRATA).clip(1))[strata]
        sheet.notes.append(
            f"{sheet.path.name} has {self.counts.sum():,} rows. A random {len(sheet):,} of them are used, rare labels "
            "first, with weights that make them stand for all."
        )
        return replace(sheet, stands_for=weights)

    def _strata(self, sheet: Sheet) -> np.ndarray:
        """Each row's class, by a number that holds in all batches. Blank labels are a class too."""
        found, positive = read_categories(sheet, self.settings.label), {*map(normal_value, self.settings.positive)}
        numbers = []
        for name in found.names:
            # Where the positives are named, the other labels are one class, though a yes may spell a named one.
            if positive and name not in {*positive, *YES, *BLANK_LABELS}:
                name = "no"
            numbers.append(self.numbers.setdefault(name, min(len(self.numbers), _CLASSES - 1)))
        strata, label_weights = np.array(numbers, np.uint8)[found.codes], given_label_weights(sheet)
        strata[label_weights > 1] += _CLASSES
        strata[label_weights == 0] = _STRATA - 1
        return strata

    def _hold(self, sheet: Sheet, strata: np.ndarray, drawn: np.ndarray) -> None:
        kept = drawn <= self.highest[strata]
        self.sheets.append(sheet if kept.all() else sheet.filter(kept))
        self.strata.append(strata[kept])
        self.drawn.append(drawn[kept])
        self.held += len(self.strata[-1])

    def _thin_out(self, size: int) -> None:
        strata, drawn = np.concatenate(self.strata), np.concatenate(self.drawn)
        for stratum, kept in enumerate(kept_by_class(self.counts, size)):
            if kept < len(of_stratum := drawn[strata == stratum]):
                self.highest[stratum] = np.partition(of_stratum, kept - 1)[kept - 1]
        held = list(zip(self.sheets, self.strata, self.drawn, strict=True))[::-1]
        self.sheets, self.strata, self.drawn, self.held = [], [], [], 0
        while held:
            self._hold(*held.pop())
