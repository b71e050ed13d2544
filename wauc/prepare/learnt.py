"""Notes which rows a study was given, so that its model can later tell new rows from those."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from ..data.table.row_ids import read_distinct_ids, read_ids
from ..data.table.sheet import Sheet, flags
from ..data.table.spellings import are_personal
from ..data.writer import DatasetWriter
from ..errors import InputError
from ..settings.datasets import TableSettings
from .ids import is_named_like_an_id
from .rows import Split, TrainingTable


class IdCollector:
    """Hashes the ids of a table's rows as they are read, so that the rows which a sample leaves out are known too.

    With no `id` in the settings it takes a column that looks like one, in case a later command names that column.

    Attributes:
        column: The column of ids. Empty if there is none.
    """

    def __init__(self, settings: TableSettings) -> None:
        self.column = ""
        self._settings = settings
        self._batches: list[np.ndarray] = []

    def watching(self, sheets: Iterator[Sheet]) -> Iterator[Sheet]:
        """The same batches, whose ids are collected as they pass."""
        for number, sheet in enumerate(sheets):
            if number == 0:
                self.column = self._id_column(sheet)
            if self.column:
                self._add(sheet)
            yield sheet

    def ids(self) -> np.ndarray | None:
        """The hashes of all rows' ids, sorted. None if the table has no ids."""
        if not self.column:
            return None
        all_ids = np.concatenate(self._batches)
        distinct = np.unique(all_ids)
        repeats = len(all_ids) - len(distinct)
        if not repeats:
            return distinct
        if self._settings.id:
            raise InputError(f"{repeats:,} rows repeat the id of another in {self.column!r}. Remove the repeats")
        return None

    def _add(self, sheet: Sheet) -> None:
        try:
            self._batches.append(read_distinct_ids(sheet, self.column))
        except InputError:
            if self._settings.id:
                raise
            # The column only looked like one of ids.
            self.column = ""
            self._batches = []

    def _id_column(self, sheet: Sheet) -> str:
        """The column that the settings name, or else the first that looks like an id and names no people."""
        if self._settings.id:
            return sheet.find(self._settings.id)
        ruled_out = {*map(sheet.key, self._settings.protected), *sheet.index}
        for name in sheet.headers:
            if is_named_like_an_id(name) and name not in ruled_out:
                cells = sheet.sample(name).to_pylist()
                if len(set(cells)) == len(cells) and not are_personal(cells):
                    return name
        return ""


def note_learnt_rows(table: TrainingTable, split: Split, collector: IdCollector, writer: DatasetWriter) -> None:
    """Gives the writer the ids and the last times, of the rows before the test rows and of the test rows.

    It also says who left rows out of the table, if anyone did.
    """
    settings = table.settings
    roles = writer.roles
    if table.timeline:
        ticks = table.timeline.ticks
        last_ticks = [float(ticks[~split.is_test].max()), float(ticks.max())]
        roles = replace(roles, delay=asdict(table.timeline.delay), last_ticks=last_ticks)

    if settings.weight or settings.true_share:
        roles = replace(roles, sampled_by="user")
    elif table.sheet.stands_for is not None:
        roles = replace(roles, sampled_by="wauc")

    ids = collector.ids()
    if ids is not None:
        writer.ids = _ids_by_part(table, split, collector.column, ids)
        if settings.id:
            _require_other_ids_in_test_file(table, collector.column, ids)
            roles = replace(roles, id=collector.column)
        else:
            roles = replace(roles, likely_id=collector.column)
    writer.roles = roles


def _ids_by_part(table: TrainingTable, split: Split, column: str, ids: np.ndarray) -> dict[str, np.ndarray]:
    """The table's `ids`, as those `before_test` and those of the `test` rows. Rows that await labels are in neither."""
    test_rows = table.sheet.filter(split.is_test & ~table.rows.from_test_file)
    test_ids = read_ids(test_rows, column)
    unripe_rows = table.whole.filter(~table.is_ripe)
    # A test file need not have the column.
    has_id = flags(unripe_rows.text(column).is_valid())
    unripe_ids = read_ids(unripe_rows.filter(has_id), column)
    return {"before_test": np.setdiff1d(ids, np.concatenate([test_ids, unripe_ids])), "test": np.unique(test_ids)}


def _require_other_ids_in_test_file(table: TrainingTable, column: str, ids: np.ndarray) -> None:
    test_file = table.sheet.filter(table.rows.from_test_file)
    is_apart = ~np.isin(read_ids(test_file, column), ids)
    test_file.require(column, is_apart, "{} is the id of a training row too. Remove one of the two")
