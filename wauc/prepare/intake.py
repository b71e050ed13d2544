"""Takes in a table to learn from, batch by batch: whole, or as a weighted sample if it is very large."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..common.memory import free_memory
from ..data.splitting.assignment import given_label_weights
from ..data.splitting.sampling import kept_by_class, sample_generator
from ..data.table.categories import YES, normal_value
from ..data.table.label_cells import BLANK_LIKE, label_categories
from ..data.table.labels import MOST_CLASSES
from ..data.table.reader import joined, read_log_batches
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import Dialect, TableSettings
from ..settings.schema import StudySection
from .token_memory import TokenMemory

# However wide the table, a sample has this many rows.
LEAST_ROWS = 250_000
# A sample is thinned out again once it has grown by this factor.
_SLACK = 1.25
# The stream of random draws that samples rows as they are read. Other samples of the same seed have other streams.
_STREAM = 1

# With many rows, more folds only cost time. So a table has five by default, and fewer from these lengths on.
_THREE_FOLDS_FROM = 100_000
_TWO_FOLDS_FROM = 500_000

# A stratum for each class, and for each kind of blank label. A label with more values is refused later.
_CLASS_STRATA = MOST_CLASSES + len(BLANK_LIKE) + 2
# The explored rows of each class have as many again, and after those comes the stratum of the stopped rows.
_STOPPED_STRATUM = 2 * _CLASS_STRATA
_STRATA = _STOPPED_STRATUM + 1

# What preparing a table takes at its peak, beside the table as it was read: for each cell,
_CELL_BYTES = 20
# for each row,
_ROW_BYTES = 150
# and for each row and entity of a history.
_HISTORY_BYTES = 400


def batches(table: Path | Sheet, dialect: Dialect, expected: list[str]) -> Iterator[Sheet]:
    """The rows of a file or folder in batches, or a sheet as its one batch. The header has the `expected` names."""
    if isinstance(table, Path):
        return read_log_batches(table, dialect, expected)
    return iter([table])


def default_folds(table: Path | Sheet, settings: TableSettings) -> int:
    """How many folds suit a table's length before any sampling."""
    row_count = 0
    for sheet in batches(table, settings, [settings.label, *settings.drop]):
        row_count += len(sheet)
        if row_count >= _TWO_FOLDS_FROM:
            return 2
    return 3 if row_count >= _THREE_FOLDS_FROM else 5


def take_in(sheets: Iterator[Sheet], settings: TableSettings, study: StudySection) -> Sheet:
    """The rows that a comparison uses. Refuses a table that there is not the memory to prepare."""
    first = next(sheets)
    free_bytes = free_memory()
    sample_size = None
    # A history needs every row.
    if study.sample and not settings.entity:
        sample_size = max(study.sample_cells // len(first.headers), LEAST_ROWS)

    reservoir = _Reservoir(settings, sample_size)
    tokens = TokenMemory.for_table(first, settings)
    row_count = 0
    bytes_for_all_rows = 0
    needed_bytes = 0.0
    for sheet in chain([first], sheets):
        row_count += len(sheet)
        bytes_for_all_rows += _bytes_to_prepare(sheet, settings)
        tokens.add(sheet)
        kept_rows = min(sample_size or row_count, row_count)
        needed_bytes = max(needed_bytes, bytes_for_all_rows * kept_rows / row_count + tokens.bytes_for(kept_rows))
        # Once it is clear that the table will not fit, the other batches are only measured.
        if needed_bytes <= free_bytes:
            reservoir.add(sheet)
    if needed_bytes > free_bytes:
        fix = _way_to_save_memory(settings, study)
        if 2 * tokens.bytes_for(kept_rows) > needed_bytes:
            names = ", ".join(first.headers[name] for name in tokens.sizes)
            fix = f"Most of that is for the text or lists in {names}. Shorten or drop those columns, give fewer rows"
        raise InputError(
            f"{first.path} has {row_count:,} rows, and preparing it needs about {needed_bytes / 1e9:,.1f} GB of "
            f"memory, where {free_bytes / 1e9:,.1f} GB is free. {fix}, or use a larger machine"
        )
    return reservoir.sheet()


def _bytes_to_prepare(sheet: Sheet, settings: TableSettings) -> int:
    each_row = _CELL_BYTES * len(sheet.headers) + _ROW_BYTES + _HISTORY_BYTES * len(settings.entity)
    return sheet.table.nbytes + each_row * len(sheet)


def _way_to_save_memory(settings: TableSettings, study: StudySection) -> str:
    if settings.entity:
        return "A history needs every row, so give a shorter log"
    if study.sample:
        return "Lower study.sample_cells, drop columns"
    return "Set study.sample to true"


class _Batch(NamedTuple):
    """Some rows, with the stratum of each and the number that it drew."""

    sheet: Sheet
    strata: np.ndarray
    drawn: np.ndarray


class _Reservoir:
    """A stratified sample of rows that come in batches, or all of the rows if it has no size.

    Every row draws a number, and each stratum keeps its lowest. So how the rows come in batches changes nothing.
    """

    def __init__(self, settings: TableSettings, size: int | None) -> None:
        self._settings = settings
        self._size = size
        self._random = sample_generator(settings.seed, _STREAM)
        # Without a size, the sheets are only collected.
        self._unsampled: list[Sheet] = []
        self._batches: deque[_Batch] = deque()
        self._held_rows = 0
        self._stratum_of_label: dict[str, int] = {}
        # For each stratum: how many rows it has had, and the highest draw that may still be kept.
        self._seen_counts = np.zeros(_STRATA, int)
        self._highest_draws = np.ones(_STRATA)

    def add(self, sheet: Sheet) -> None:
        """Takes the next batch."""
        if self._size is None:
            self._unsampled.append(sheet)
            return
        strata = self._strata(sheet)
        self._seen_counts += np.bincount(strata, minlength=_STRATA)
        self._hold(_Batch(sheet, strata, self._random.random(len(sheet))))
        if self._held_rows > _SLACK * self._size:
            self._thin_out(self._size)

    def sheet(self) -> Sheet:
        """The rows that are kept, with how many each stands for if any were left out."""
        if self._size is None:
            return joined(self._unsampled)
        seen_count = self._seen_counts.sum()
        if seen_count <= self._size:
            return joined([batch.sheet for batch in self._batches])

        self._thin_out(self._size)
        sheet = joined([batch.sheet for batch in self._batches])
        strata = np.concatenate([batch.strata for batch in self._batches])
        kept_counts = np.bincount(strata, minlength=_STRATA)
        weight_of_stratum = self._seen_counts / kept_counts.clip(1)
        sheet.notes.append(
            f"{sheet.path.name} has {seen_count:,} rows. A random {len(sheet):,} of them are used, rare labels first, "
            "with weights that make them stand for all."
        )
        return replace(sheet, stands_for=weight_of_stratum[strata])

    def _strata(self, sheet: Sheet) -> np.ndarray:
        """Each row's stratum, by a number that holds in all batches."""
        labels = label_categories(sheet, self._settings.label, BLANK_LIKE)
        stratum_of_code = np.array([self._class_stratum(name) for name in labels.names], np.uint8)
        strata = stratum_of_code[labels.codes]
        label_weights = given_label_weights(sheet)
        strata[label_weights > 1] += _CLASS_STRATA
        strata[label_weights == 0] = _STOPPED_STRATUM
        return strata

    def _class_stratum(self, label: str) -> int:
        """The stratum of a label's class. Blank labels are a class too."""
        positives = {normal_value(name) for name in self._settings.positive}
        # Where the positives are named, the other labels are one class, though a yes may spell a named one.
        if positives and not (label in positives or label in YES or label in ("", *BLANK_LIKE)):
            label = "no"
        next_stratum = min(len(self._stratum_of_label), _CLASS_STRATA - 1)
        return self._stratum_of_label.setdefault(label, next_stratum)

    def _hold(self, batch: _Batch) -> None:
        """Keeps the rows of a batch whose draws are low enough."""
        is_kept = batch.drawn <= self._highest_draws[batch.strata]
        if not is_kept.all():
            batch = _Batch(batch.sheet.filter(is_kept), batch.strata[is_kept], batch.drawn[is_kept])
        self._batches.append(batch)
        self._held_rows += len(batch.sheet)

    def _thin_out(self, size: int) -> None:
        """Lowers each stratum's highest draw so that `size` rows are left, and lets the other rows go."""
        strata = np.concatenate([batch.strata for batch in self._batches])
        drawn = np.concatenate([batch.drawn for batch in self._batches])
        for stratum, kept_count in enumerate(kept_by_class(self._seen_counts, size)):
            of_stratum = drawn[strata == stratum]
            if kept_count < len(of_stratum):
                self._highest_draws[stratum] = np.partition(of_stratum, kept_count - 1)[kept_count - 1]
        # One batch at a time, so that the rows are never held twice.
        self._held_rows = 0
        for _ in range(len(self._batches)):
            self._hold(self._batches.popleft())
