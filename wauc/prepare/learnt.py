"""Notes which rows a study was given, so that its model can later tell new rows from those."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from ..data.table.row_ids import read_distinct_ids, read_ids
from ..data.table.sheet import Sheet
from ..data.table.spellings import are_personal
from ..data.writer import DatasetWriter
from ..errors import InputError
from ..settings.datasets import TableSettings
from .ids import is_named_like_an_id
from .rows import Rows
from .timeline import Timeline


class IdCollector:
    """Hashes the ids of a table's rows as they are read, so that those which a sample leaves out are known too.

    With no `id` in the settings it takes a column that looks like one, in case a later command names it.
    """

    def __init__(self, settings: TableSettings) -> None:
        self.settings, self.column = settings, ""
        self._batches: list[np.ndarray] = []

    def watching(self, sheets: Iterator[Sheet]) -> Iterator[Sheet]:
        for number, sheet in enumerate(sheets):
            if number == 0:
                self.column = sheet.find(self.settings.id) if self.settings.id else self._likely_column(sheet)
            if self.column:
                self._add(sheet)
            yield sheet

    def ids(self) -> np.ndarray | None:
        """The ids of all rows, sorted. None if the table has none."""
        if not self.column:
            return None
        ids = np.unique(np.concatenate(self._batches))
        if repeats := sum(map(len, self._batches)) - len(ids):
            if self.settings.id:
                raise InputError(f"{repeats:,} rows repeat the id of another in {self.column!r}. Remove the repeats")
            return None
        return ids

    def _add(self, sheet: Sheet) -> None:
        try:
            self._batches.append(read_distinct_ids(sheet, self.column))
        except InputError:
            if self.settings.id:
                raise
            self.column, self._batches = "", []

    def _likely_column(self, sheet: Sheet) -> str:
        protected = {*map(sheet.key, self.settings.protected)}
        for name in sheet.headers:
            if is_named_like_an_id(name) and name not in {*protected, *sheet.index}:
                cells = sheet.sample(name).to_pylist()
                if len({*cells}) == len(cells) and not are_personal(cells):
                    return name
        return ""


def note_learnt_rows(
    writer: DatasetWriter,
    collector: IdCollector,
    awaiting_labels: Sheet,
    rows: Rows,
    timeline: Timeline | None,
    is_test: np.ndarray,
) -> None:
    """Gives the writer the ids and the last times of the rows: of those before the test rows, and of the test rows."""
    settings, roles = collector.settings, writer.roles
    if timeline:
        last_ticks = [float(timeline.ticks[~is_test].max()), float(timeline.ticks.max())]
        roles = replace(roles, delay=asdict(timeline.delay), last_ticks=last_ticks)
    if settings.weight or settings.true_share:
        roles = replace(roles, sampled_by="user")
    elif rows.sheet.stands_for is not None:
        roles = replace(roles, sampled_by="wauc")
    if (ids := collector.ids()) is not None:
        column = collector.column
        tested = read_ids(rows.sheet.filter(is_test & ~rows.from_test_file), column)
        if settings.id:
            of_test_file = rows.sheet.filter(rows.from_test_file)
            is_apart = ~np.isin(read_ids(of_test_file, column), ids)
            of_test_file.require(column, is_apart, "{} is the id of a training row too. Remove one of the two")
        # A test file need not have the column.
        young = read_ids(awaiting_labels.filter(awaiting_labels.text(column).is_valid().to_numpy(False)), column)
        writer.ids = {"before_test": np.setdiff1d(ids, np.concatenate([tested, young])), "test": np.unique(tested)}
        roles = replace(roles, id=column) if settings.id else replace(roles, likely_id=column)
    writer.roles = roles
